"""The packed model with the CPU's kernels in place of torch's."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from mad_eval.backends.local import sampler
from mad_eval.backends.local.cpu import attention, rows, system
from mad_eval.backends.local.cpu.lanes import LANES
from mad_eval.backends.local.cpu.layers import streamline
from mad_eval.backends.local.cpu.system import as_array
from mad_eval.backends.local.packed import Layout, PackedModel
from mad_eval.backends.local.pages import PAGE
from mad_eval.backends.local.sequence import Pick
from mad_eval.backends.local.transcript import Drawn


class CpuModel(PackedModel):
    spare_rows = 12

    def __init__(self, model: Any, int8: bool = False) -> None:
        system.share_threads()
        system.keep_freed_memory()
        streamline(model, int8)
        super().__init__(model)

    def allocate(self, pages: int) -> None:
        size = (pages, self.shape.layers, self.shape.heads, 2, _whole(self.shape.width) * PAGE)
        self.pool = system.lazy_zeros(int(np.prod(size)), self.model.dtype).view(size)
        self.capacity = pages

    def copy_page(self, source: int, target: int) -> None:
        if source != target:
            self.pool[target] = self.pool[source]

    def sample(self, logits: Tensor, picks: list[Pick]) -> list[Drawn]:
        return sampler.sample(logits, picks, sampler.draw if logits.shape[1] % LANES else _draw)

    def _attention(self, layout: Layout) -> Any:
        system.share_threads()  # Their number may have changed since the last step.
        return KernelAttention(self.pool, layout)


class KernelAttention:
    def __init__(self, pool: Tensor, layout: Layout) -> None:
        self._dtype = pool.dtype
        self._pool = as_array(pool)
        self._spans = np.stack([layout.offsets, layout.starts, layout.counts], axis=1)
        self._tables = layout.tables
        self._threads = system.threads()
        self._turns = np.empty((0, 2, 0), np.float32)

    def __call__(
        self, layer: int, q: Tensor, k: Tensor, v: Tensor, scale: float, window: int, cap: float
    ) -> Tensor:
        qkv = torch.cat([q, k, v], dim=1).contiguous()
        return self.attend(layer, as_array(qkv), (float(scale), window, float(cap)))

    def attend(
        self, layer: int, qkv: np.ndarray, rules: tuple[float, int, float], rotation: Any = None
    ) -> Tensor:
        """`rotation` is the model's cosines and sines, if they are still to be applied."""
        if rotation and not len(self._turns):
            self._turns = torch.stack(rotation, dim=2)[0].float().numpy()
        tokens, heads, width = qkv.shape
        queries = heads - 2 * self._pool.shape[2]
        out = torch.empty(tokens, queries, _whole(width), dtype=self._dtype)
        where = (self._pool, layer, self._spans, self._tables)
        turns = self._turns if rotation else self._turns[:0]
        attention.attend(qkv, turns, *where, rules, as_array(out), self._threads)
        return out if width % LANES == 0 else out[..., :width].contiguous()


def _whole(width: int) -> int:
    return -(-width // LANES) * LANES


def _draw(*inputs: Tensor) -> Tensor:
    out = torch.empty(len(inputs[0]), len(Drawn._fields), dtype=torch.float32)
    rows.draw(*(tensor.contiguous().numpy() for tensor in inputs), out.numpy())
    return out

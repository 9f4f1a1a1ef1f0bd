"""Linear layers in whichever form this CPU multiplies fastest."""

from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from mad_eval.backends.local.cpu import integers, multiplies, narrow, products, system
from mad_eval.backends.local.cpu.lanes import LANES, WIDE
from mad_eval.backends.local.cpu.system import as_array


def linear(*parts: Any, int8: bool) -> Linear:
    """One layer for `parts`, which read the same input. It uses up their weights."""
    weights = [part.weight.data for part in parts]
    bias = None if parts[0].bias is None else torch.cat([part.bias for part in parts])
    kind = _fastest(weights, int8)
    is_ragged = issubclass(kind, PanelLinear) and any(len(weight) % LANES for weight in weights)
    made = PaddedLinear(kind, weights, bias) if is_ragged else kind(weights, bias)
    if kind is not Linear or len(parts) > 1:
        for weight in weights:
            system.discard(weight)
    return made


def tied_head(head: Any, embedding: Any, int8: bool) -> Linear:
    """An output layer whose weights the `embedding` reads too, in one copy where that can be."""
    kind = _fastest([head.weight.data], int8)
    if not issubclass(kind, PanelLinear):
        return kind([head.weight.data], head.bias)
    if type(embedding) is not nn.Embedding:
        return linear(SimpleNamespace(weight=head.weight.clone(), bias=head.bias), int8=int8)
    made = linear(head, int8=int8)
    embedding.forward = made.rows  # type: ignore[assignment]
    return made


def _fastest(weights: list[Tensor], int8: bool) -> type[Linear]:
    has = torch.cpu.get_capabilities()
    short = weights[0].dtype == torch.bfloat16
    whole = all(multiplies(weight.shape) for weight in weights)
    if int8 and whole and weights[0].shape[1] % integers.group(4) == 0:
        return Int8Linear
    # These operators are private to torch, so they may be missing.
    operators = ("_reorder_linear_weight", "_linear_pointwise")
    if short and has.get("amx_bf16") and all(hasattr(torch.ops.mkldnn, name) for name in operators):
        return AmxLinear
    if whole and WIDE and (has.get("avx512_bf16") or not short):
        return PanelLinear
    if whole and has.get("avx2"):
        return Int16Linear if short else NarrowLinear
    return Linear


class Linear(nn.Module):
    def __init__(self, weights: list[Tensor], bias: Tensor | None) -> None:
        super().__init__()
        self._weight = weights[0] if len(weights) == 1 else torch.cat(weights)
        self._bias = bias

    def forward(self, x: Tensor) -> Tensor:
        return nn.functional.linear(x, self._weight, self._bias)

    def silu(self, x: Tensor) -> Tensor:
        return nn.functional.silu(self.forward(x), inplace=True)

    def times(self, x: Tensor, other: Tensor) -> Tensor:
        """May overwrite `other`."""
        return other.mul_(self.forward(x))


class AmxLinear(Linear):
    """Only oneDNN reaches Intel's matrix units. It would reorder the weights at every call."""

    def __init__(self, weights: list[Tensor], bias: Tensor | None) -> None:
        super().__init__(weights, bias)
        self._weight = torch.ops.mkldnn._reorder_linear_weight(self._weight, 64)

    def forward(self, x: Tensor) -> Tensor:
        if not x.numel():
            return x.new_empty(*x.shape[:-1], self._weight.shape[0])
        return torch.ops.mkldnn._linear_pointwise(x, self._weight, self._bias, "none", [], "")


class PaddedLinear(Linear):
    """For outputs that fill no whole panels, as with a vocabulary that has had tokens added."""

    def __init__(self, kind: Any, weights: list[Tensor], bias: Tensor | None) -> None:
        nn.Module.__init__(self)
        self._outputs = sum(map(len, weights))
        spare = -self._outputs % LANES
        weight = torch.cat([*weights, weights[0].new_zeros(spare, weights[0].shape[1])])
        self._whole = kind([weight], None if bias is None else nn.functional.pad(bias, (0, spare)))
        self.rows = self._whole.rows

    def forward(self, x: Tensor) -> Tensor:
        return self._whole.forward(x)[..., : self._outputs].contiguous()


class PanelLinear(Linear):
    kept: Any = None
    """The type that the weights are kept in, if not their own."""

    def __init__(self, weights: list[Tensor], bias: Tensor | None) -> None:
        nn.Module.__init__(self)
        self._kept = self.kept or weights[0].dtype
        self._outputs = sum(map(len, weights))
        flat = system.lazy_zeros(sum(weight.numel() for weight in weights), self._kept)
        self._words = flat.view(torch.int32).view(self._outputs // LANES, -1, LANES).numpy()
        self._panels = as_array(flat)
        first = 0
        for weight in weights:
            self._arrange(weight.contiguous(), slice(first, first := first + len(weight) // LANES))
        self._start = np.zeros(self._outputs, np.float32) if bias is None else bias.float().numpy()

    def forward(self, x: Tensor) -> Tensor:
        return self._product(x, x.new_empty(*x.shape[:-1], self._outputs), products.SET)

    def silu(self, x: Tensor) -> Tensor:
        return self._product(x, x.new_empty(*x.shape[:-1], self._outputs), products.SILU)

    def times(self, x: Tensor, other: Tensor) -> Tensor:
        return self._product(x, other, products.TIMES)

    def rows(self, tokens: Tensor) -> Tensor:
        """The weights of these outputs, as an embedding would give them."""
        panel, lane = np.divmod(tokens.numpy(), LANES)
        return torch.from_numpy(np.ascontiguousarray(self._words[panel, :, lane])).view(self._kept)

    def _arrange(self, weight: Tensor, panels: slice) -> None:
        products.arrange(weight.view(torch.int32).numpy(), self._words[panels])

    def _product(self, x: Tensor, out: Tensor, ending: int) -> Tensor:
        rows = as_array(x.contiguous()).reshape(-1, x.shape[-1])
        if len(rows):
            self._multiply(rows, as_array(out).reshape(len(rows), -1), ending)
        return out

    def _multiply(self, x: np.ndarray, out: np.ndarray, ending: int) -> None:
        products.product(x, self._panels, self._start, out, ending, system.threads())


class NarrowLinear(PanelLinear):
    def _multiply(self, x: np.ndarray, out: np.ndarray, ending: int) -> None:
        narrow.product(x, self._panels, None, self._start, out, ending, system.threads())


class Int16Linear(PanelLinear):
    """bfloat16 weights, kept as scaled integers."""

    kept = torch.int16

    def __init__(self, weights: list[Tensor], bias: Tensor | None) -> None:
        pack = 4 // self.kept.itemsize
        groups = -(-weights[0].shape[1] // integers.group(pack))
        shape = (sum(map(len, weights)) // LANES, groups, pack // 2, LANES)
        self._scales = torch.empty(shape, dtype=torch.float32).numpy()
        super().__init__(weights, bias)

    def rows(self, tokens: Tensor) -> Tensor:
        kept = super().rows(tokens)
        panel, lane = np.divmod(tokens.numpy(), LANES)
        scales = self._scales[panel, :, 0, lane].repeat(integers.group(4 // kept.itemsize), axis=-1)
        return (kept * torch.from_numpy(scales[..., : kept.shape[-1]])).bfloat16()

    def _arrange(self, weight: Tensor, panels: slice) -> None:
        integers.arrange(as_array(weight), self._panels, self._words[panels], self._scales[panels])

    def _multiply(self, x: np.ndarray, out: np.ndarray, ending: int) -> None:
        narrow.product(x, self._panels, self._scales, self._start, out, ending, system.threads())


class Int8Linear(Int16Linear):
    kept = torch.int8

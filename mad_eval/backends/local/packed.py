"""One step of transformers' own model over many sequences, packed into one row with no padding.

Attention is ours: it keeps keys and values in pages. This form of it runs on any device.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AttentionInterface

from mad_eval.backends.local import sampler
from mad_eval.backends.local.pages import PAGE, pages_for
from mad_eval.backends.local.sequence import Pick
from mad_eval.backends.local.transcript import Drawn


@dataclass(frozen=True, slots=True)
class Span:
    """The tokens that one sequence adds in a step."""

    tokens: list[int]
    start: int
    pages: list[int]
    wanted: int
    """How many of the last tokens need logits."""


@dataclass(frozen=True, slots=True)
class CacheShape:
    layers: int
    heads: int
    width: int

    @classmethod
    def of(cls, config: Any) -> CacheShape:
        heads = config.num_attention_heads
        return cls(
            config.num_hidden_layers,
            getattr(config, "num_key_value_heads", None) or heads,
            getattr(config, "head_dim", None) or config.hidden_size // heads,
        )

    def page_bytes(self, dtype: torch.dtype) -> int:
        return self.layers * 2 * self.heads * self.width * PAGE * dtype.itemsize


class Layout:
    """A step's spans as arrays."""

    def __init__(self, spans: list[Span]) -> None:
        self.tokens = np.array([token for span in spans for token in span.tokens])
        self.starts = np.array([span.start for span in spans])
        self.counts = np.array([len(span.tokens) for span in spans])
        self.offsets = self.counts.cumsum() - self.counts
        self.owners = np.arange(len(spans)).repeat(self.counts)
        within = np.arange(len(self.tokens)) - self.offsets[self.owners]
        self.positions = self.starts[self.owners] + within
        unwanted = self.counts - np.array([span.wanted for span in spans])
        self.wanted = np.flatnonzero(within >= unwanted[self.owners])
        longest = max(len(span.pages) for span in spans)
        self.tables = np.array([s.pages + s.pages[-1:] * (longest - len(s.pages)) for s in spans])


class PackedModel:
    spare_rows = 0
    """Rows that a step can carry at next to no cost, and so spend on guesses."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.shape = CacheShape.of(model.config)
        self.capacity = 0
        """The most pages."""
        self._layers: list[Tensor] = []
        model.config._attn_implementation = "mad_paged"
        last = model.base_model.layers[-1]
        self._last_mlp = _WantedOnly(getattr(last, mlp_name(last)))
        setattr(last, mlp_name(last), self._last_mlp)

    def logits(self, spans: list[Span]) -> Tensor:
        """One row for each wanted token, in order."""
        layout = Layout(spans)
        device = self.model.device
        wanted = self._last_mlp.wanted = _send(layout.wanted, device)
        return self.model(
            input_ids=_send(layout.tokens, device)[None],
            position_ids=_send(layout.positions, device)[None],
            use_cache=False,
            logits_to_keep=wanted,
            paged=self._attention(layout),
        ).logits[0]

    def sample(self, logits: Tensor, picks: list[Pick]) -> list[Drawn]:
        return sampler.sample(logits, picks)

    def copy_page(self, source: int, target: int) -> None:
        self._reach(target)
        for layer in self._layers if source != target else ():
            layer[:, target] = layer[:, source]

    def allocate(self, pages: int) -> None:
        """Memory is taken only as pages come into use."""
        self.capacity = pages
        size = (2, 0, PAGE, self.shape.heads, self.shape.width)
        empty = torch.zeros(size, dtype=self.model.dtype, device=self.model.device)
        self._layers = [empty] * self.shape.layers

    def _reach(self, page: int) -> None:
        """Grows a layer at a time, so that the cache is never held twice."""
        for place, layer in enumerate(self._layers):
            if page >= (held := layer.shape[1]):
                more = min(max(page + 1, held * 3 // 2), self.capacity) - held
                # Masked places still meet a weight of zero, so they must hold finite numbers.
                self._layers[place] = nn.functional.pad(layer, (0, 0, 0, 0, 0, 0, 0, more))

    def _attention(self, layout: Layout) -> Any:
        self._reach(int(layout.tables.max()))
        return TorchAttention(self._layers, layout)


class TorchAttention:
    """Single tokens attend in a few calls; each longer span, part of a prompt, in its own.

    A call gathers its sequences' pages, padded to the longest, so only like lengths share one.
    """

    def __init__(self, layers: list[Tensor], layout: Layout) -> None:
        self._layers = layers
        device = layers[0].device
        self._pages = _send(layout.tables[layout.owners, layout.positions // PAGE], device)
        self._slots = _send(layout.positions % PAGE, device)
        single = np.flatnonzero(layout.counts == 1)
        sizes = np.log2(layout.starts[single] // (4 * PAGE) + 1).astype(int)
        groups = [single[sizes == size] for size in np.unique(sizes)]
        groups += list(np.flatnonzero(layout.counts > 1)[:, None])
        self._groups = []
        for spans in groups:
            rows = layout.offsets[spans, None] + np.arange(layout.counts[spans[0]])
            positions = layout.positions[rows]
            table = layout.tables[spans, : pages_for(positions.max() + 1)]
            keys = torch.arange(table.shape[1] * PAGE, device=device)
            behind = _send(positions, device)[:, None, :, None] - keys
            self._groups.append((_send(rows, device), _send(table, device), behind))

    def __call__(
        self, layer: int, q: Tensor, k: Tensor, v: Tensor, scale: float, window: int, cap: float
    ) -> Tensor:
        """`q`, `k`, `v` and the result are [token, head, width]."""
        keys, values = self._layers[layer]
        keys[self._pages, self._slots] = k
        values[self._pages, self._slots] = v
        out = torch.empty(q.shape, dtype=q.dtype, device=q.device)
        sharing = q.shape[1] // k.shape[1]
        for rows, table, behind in self._groups:
            # Heads that share keys go in as further queries, so the keys are not repeated.
            queries = q[rows].transpose(1, 2).unflatten(1, (-1, sharing)).flatten(2, 3)
            seen = (behind >= 0) & (behind < window) if window else behind >= 0
            seen = seen.repeat(1, 1, sharing, 1)
            ks, vs = (held[table].flatten(1, 2).transpose(1, 2) for held in (keys, values))
            if cap:
                scores = torch.tanh(queries @ ks.mT * (scale / cap)) * cap
                weights = scores.masked_fill(~seen, -torch.inf).softmax(-1, dtype=torch.float32)
                mixed = weights.to(vs.dtype) @ vs
            else:
                mixed = nn.functional.scaled_dot_product_attention(
                    queries, ks, vs, attn_mask=seen, scale=scale
                )
            out[rows] = mixed.unflatten(2, (sharing, -1)).flatten(1, 2).transpose(1, 2)
        return out


class _WantedOnly(nn.Module):
    """What the last layer makes of a token feeds only that token's logits."""

    def __init__(self, mlp: nn.Module) -> None:
        super().__init__()
        self.mlp = mlp
        self.wanted = torch.empty(0)

    def forward(self, hidden: Tensor) -> Tensor:
        if len(self.wanted) == hidden.shape[1]:
            return self.mlp(hidden)
        out = torch.zeros_like(hidden)
        if len(self.wanted):
            out[:, self.wanted] = self.mlp(hidden[:, self.wanted])
        return out


def mlp_name(layer: nn.Module) -> str:
    """Granite 4 names it for its place beside the experts, even where it has none."""
    return "shared_mlp" if hasattr(layer, "shared_mlp") else "mlp"


def _send(array: np.ndarray, device: torch.device) -> Tensor:
    return torch.from_numpy(array).to(device, non_blocking=device.type == "cuda")


def _paged_attention(
    module: Any, q: Tensor, k: Tensor, v: Tensor, mask: None, *, paged: Any, **options: Any
) -> tuple[Tensor, None]:
    q, k, v = (states[0].transpose(0, 1) for states in (q, k, v))
    scale = options.get("scaling") or q.shape[-1] ** -0.5
    window, cap = options.get("sliding_window") or 0, options.get("softcap") or 0.0
    return paged(module.layer_idx, q, k, v, scale, window, cap)[None], None


AttentionInterface.register("mad_paged", _paged_attention)

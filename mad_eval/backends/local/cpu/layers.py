"""Quicker stand-ins for some of a model's modules, which compute the same with fewer passes."""

from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from mad_eval.backends.local.cpu import rows
from mad_eval.backends.local.cpu.linear import linear, tied_head
from mad_eval.backends.local.cpu.system import as_array
from mad_eval.backends.local.packed import mlp_name

_FUSED_TYPES = (
    "granite",
    "granitemoehybrid",
    "llama",
    "mistral",
    "olmo2",
    "qwen2",
    "qwen3",
    "smollm3",
)
"""Their attention, MLP and norm modules are the ones written out below."""


def streamline(model: Any, int8: bool) -> None:
    if model.config.model_type in _FUSED_TYPES:
        for layer in model.base_model.layers:
            layer.self_attn = Attention(layer.self_attn, int8)
            if model.config.hidden_act == "silu":
                _fuse_mlp(layer, int8)
            for name, module in layer.named_children():
                if name.endswith("layernorm"):
                    setattr(layer, name, RmsNorm(module))
    embedding = model.get_input_embeddings()
    for parent in list(model.modules()):
        for name, module in parent.named_children():
            if type(module) is nn.Linear:
                tied = module.weight.data_ptr() == embedding.weight.data_ptr()
                made = tied_head(module, embedding, int8) if tied else linear(module, int8=int8)
                setattr(parent, name, made)


def _fuse_mlp(layer: Any, int8: bool) -> None:
    mlp = getattr(layer, mlp_name(layer))
    if hasattr(mlp, "input_linear"):
        # Both input projections are in one matrix.
        gate, up = (SimpleNamespace(weight=w, bias=None) for w in mlp.input_linear.weight.chunk(2))
        fused = GatedMlp(gate, up, mlp.output_linear, int8)
    else:
        fused = GatedMlp(mlp.gate_proj, mlp.up_proj, mlp.down_proj, int8)
    setattr(layer, mlp_name(layer), fused)


class GatedMlp(nn.Module):
    def __init__(self, gate: Any, up: Any, down: Any, int8: bool) -> None:
        super().__init__()
        self._gate, self._up, self._down = (linear(part, int8=int8) for part in (gate, up, down))

    def forward(self, x: Tensor) -> Tensor:
        return self._down.forward(self._up.times(x, self._gate.silu(x)))


class RmsNorm(nn.Module):
    def __init__(self, norm: Any) -> None:
        super().__init__()
        self._weight = as_array(norm.weight.detach().clone())
        self._epsilon = float(norm.variance_epsilon)

    def forward(self, x: Tensor) -> Tensor:
        out = torch.empty_like(x)
        self.into(as_array(x)[0], 0, x.shape[-1], as_array(out)[0])
        return out

    def into(self, x: np.ndarray, start: int, stop: int, out: np.ndarray) -> None:
        rows.rms_norm(x, start, stop, self._weight, self._epsilon, out)


class Attention(nn.Module):
    """One product for queries, keys and values; the attention kernel does the rotation."""

    def __init__(self, attention: Any, int8: bool) -> None:
        super().__init__()
        config = attention.config
        self._layer, self._width = attention.layer_idx, attention.head_dim
        self._scale, self._rotates = attention.scaling, getattr(attention, "use_rope", True)
        window = getattr(config, "sliding_window", 0) if config.model_type == "mistral" else 0
        self._window = getattr(attention, "sliding_window", window) or 0
        queries, keys = attention.q_proj.out_features, attention.k_proj.out_features
        columns = {"q_norm": (0, queries), "k_norm": (queries, queries + keys)}
        self._norms = [
            (RmsNorm(getattr(attention, name)), *span)
            for name, span in columns.items()
            if hasattr(attention, name)
        ]
        self._qkv = linear(attention.q_proj, attention.k_proj, attention.v_proj, int8=int8)
        self._out = linear(attention.o_proj, int8=int8)

    def forward(
        self, hidden_states: Tensor, position_embeddings: Any, paged: Any, **_: Any
    ) -> tuple[Tensor, None]:
        qkv = as_array(self._qkv.forward(hidden_states))[0]
        for norm, start, stop in self._norms:
            norm.into(qkv, start, stop, qkv)
        heads = qkv.reshape(len(qkv), -1, self._width)
        rules = (self._scale, self._window, 0.0)
        mixed = paged.attend(self._layer, heads, rules, self._rotates and position_embeddings)
        return self._out.forward(mixed.reshape(1, len(qkv), -1)), None

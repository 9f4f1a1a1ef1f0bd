"""Everything that only a CPU needs. The rest of the engine knows it by these functions."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch

from mad_eval.backends.local.packed import PackedModel
lazy from mad_eval.backends.local.cpu.model import CpuModel

LANES = 64
"""The numbers in a kernel's vector."""


def multiplies(shape: Sequence[int]) -> bool:
    """Whether the kernels take a weight of this shape. Stacked experts have three dimensions."""
    return len(shape) == 2 and shape[1] % 2 == 0


def model_class(dtype: torch.dtype) -> Callable[[Any], PackedModel]:
    if dtype == torch.float16:
        return PackedModel
    return partial(CpuModel, int8=dtype == torch.int8)

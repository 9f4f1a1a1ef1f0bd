"""Threads and memory for the kernels. None of it changes a result."""

import ctypes
import mmap
import sys
from contextlib import suppress
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

_LIBC = ctypes.CDLL(None) if sys.platform == "linux" else None
_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3
"""From glibc's malloc.h."""


def threads() -> int:
    """As many as torch uses."""
    return min(torch.get_num_threads(), numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


def share_threads() -> None:
    """Numba and torch share OpenMP's threads, and starting Numba resets their number."""
    torchs, wanted = torch.get_num_threads(), threads()
    numba.set_num_threads(wanted)
    if torch.get_num_threads() != torchs:
        torch.set_num_threads(torchs)


def as_array(tensor: Tensor) -> np.ndarray:
    return (tensor.view(torch.uint16) if tensor.dtype == torch.bfloat16 else tensor).numpy()


def keep_freed_memory() -> None:
    """By default glibc hands each large activation back, and the next one faults it in again."""
    if mallopt := getattr(_LIBC, "mallopt", None):
        mallopt(_MMAP_THRESHOLD, 32 * 2**20)
        mallopt(_TRIM_THRESHOLD, 128 * 2**20)
        mallopt(_TOP_PAD, 32 * 2**20)


def lazy_zeros(count: int, dtype: torch.dtype) -> Tensor:
    """Zeros that take up memory only once they are written to."""
    private: dict[str, Any] = {"flags": mmap.MAP_PRIVATE} if hasattr(mmap, "MAP_PRIVATE") else {}
    try:
        memory = mmap.mmap(-1, count * dtype.itemsize, **private)
    except OSError as error:
        raise MemoryError from error
    with suppress(AttributeError, OSError):
        memory.madvise(mmap.MADV_HUGEPAGE)
    return torch.frombuffer(memory, dtype=dtype)


def discard(tensor: Tensor) -> None:
    """Free a tensor that is never read again, though the file that it is mapped from stays open."""
    start = -(-tensor.data_ptr() // mmap.PAGESIZE) * mmap.PAGESIZE
    length = (tensor.data_ptr() + tensor.nbytes - start) // mmap.PAGESIZE * mmap.PAGESIZE
    if _LIBC and length > 0 and tensor.is_contiguous():
        _LIBC.madvise(ctypes.c_void_p(start), ctypes.c_size_t(length), mmap.MADV_DONTNEED)

"""Matrix products on AVX2, over the same panels as `products`.

One row's 64 sums fill half the registers, so the rows take turns over a block of weights that stays
in the first-level cache. AVX2 has no bfloat16, but multiplies int16 faster than float32, and int8
faster again.
"""

from typing import Any

import numpy as np
from numba import prange

from mad_eval.backends.local.cpu.integers import OFFSET, group, round_rows
from mad_eval.backends.local.cpu.lanes import (
    LANES,
    VNNI,
    dot,
    integer_dot,
    kernel,
    load,
    parallel_kernel,
    per_word,
    prefetch,
    splat,
    store,
    to_floats,
)
from mad_eval.backends.local.cpu.products import finish, share

_WORDS = 64
"""The inputs in a block, whose weights then take 16 KiB."""


@parallel_kernel
def product(
    x: Any, panels: Any, scales: Any, bias: Any, out: Any, ending: int, threads: int
) -> None:
    """`scales` are those of `integers.arrange`, or `None` for float32."""
    rows = len(x)
    if scales is None:
        for thread in prange(threads):
            _share(x, None, panels, None, bias, out, ending, np.intp(thread), threads)
    else:
        rounded = np.empty(x.shape, panels.dtype)
        sizes = np.empty((scales.shape[1], 1, rows), np.float32)
        offset = OFFSET if panels.itemsize == 1 else 0
        for thread in prange(threads):
            first, last = rows * np.intp(thread) // threads, rows * np.intp(thread + 1) // threads
            round_rows(x, first, last, offset, rounded, sizes)
        for thread in prange(threads):
            if VNNI and offset:
                share(rounded, sizes, panels, scales, bias, out, ending, np.intp(thread), threads)
            else:
                _share(rounded, sizes, panels, scales, bias, out, ending, np.intp(thread), threads)


@kernel
def _share(
    x: Any,
    sizes: Any,
    panels: Any,
    scales: Any,
    bias: Any,
    out: Any,
    ending: int,
    thread: int,
    threads: int,
) -> None:
    """One thread's run of the rows, panel by panel."""
    (rows, inputs), outputs, pack = x.shape, out.shape[1], per_word(x)
    work = rows * (outputs // LANES)
    low, high = work * thread // threads, work * (thread + 1) // threads
    sums = np.empty(rows * LANES, np.float32)
    for panel in range(low // rows, -(-high // rows) if high > low else 0):
        first, last = max(0, low - panel * rows), min(rows, high - panel * rows)
        for row in range(first, last):
            store(sums, row * LANES, load(bias, panel * LANES))
        # Each row fetches its part of the next block.
        pace = -(-_WORDS // (last - first))
        weights = panel * inputs * LANES
        for start in range(0, inputs, _WORDS * pack):
            stop = min(inputs, start + _WORDS * pack)
            for row in range(first, last):
                for word in range((row - first) * pace, min(_WORDS, (row - first + 1) * pace)):
                    prefetch(panels, weights + (stop + word * pack) * LANES)
                own = row * inputs
                prefetch(x, own + inputs + start)
                if scales is None:
                    y = load(sums, row * LANES)
                    for k in range(start, stop):
                        y = dot(y, x, own + k, panels, weights + k * LANES)
                    store(sums, row * LANES, y)
                    continue
                size = group(pack)
                for index in range(start // size, -(-stop // size)):
                    at = (panel * len(sizes) + index) * (pack // 2) * LANES
                    y = load(scales, at + LANES) if pack == 4 else splat(0)
                    # Only int16 may end in a short group. A fixed count lets the loop unroll.
                    count = size if pack == 4 else min(size, stop - index * size)
                    for word in range(count // pack):
                        k = index * size + word * pack
                        y = integer_dot(y, x, own + k, panels, weights + k * LANES)
                    y = to_floats(y, panels) * (load(scales, at) * sizes[index, 0, row])
                    store(sums, row * LANES, y + load(sums, row * LANES))
        for row in range(first, last):
            finish(sums, row * LANES, ending, out, row * outputs + panel * LANES)

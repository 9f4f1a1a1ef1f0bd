"""Matrix products for the batches of a decode step.

With a few dozen rows, fetching the weights takes about as long as multiplying by them. oneDNN does
one and then the other; this kernel fetches the next block while it multiplies by the last.
Weights lie in panels of 64 outputs: [output / 64, input / pack, 64, pack].
"""

from typing import Any

import numpy as np
from numba import prange

from mad_eval.backends.local.cpu.lanes import (
    LANES,
    dot,
    exp,
    get,
    integer_dot,
    kernel,
    load,
    maximum,
    move,
    parallel_kernel,
    per_word,
    prefetch,
    splat,
    store,
    to_floats,
)

SET, SILU, TIMES = range(3)
"""What becomes of `out`: the product, SiLU of the product, or itself times the product."""
BYTE_GROUP = 64
"""The int8 numbers that share a scale."""
_TILE = 6
"""Rows that share one pass over a block. Their sums fill 24 of AVX-512's 32 registers."""
_BLOCK = 1024
"""Inputs in a block, so that this one and the next stay in a core's own cache. int8 is
multiplied so fast that it gains from half as many, which fit the first level."""


@parallel_kernel
def arrange(words: Any, panels: Any) -> None:
    """From [output, word] to [output / 64, word, 64]."""
    for panel in prange(len(panels)):
        transpose(words[panel * LANES : (panel + 1) * LANES], panels[panel])


@kernel
def transpose(source: Any, target: Any) -> None:
    """Eight rows at a time, since many rows of one stride evict each other from the cache."""
    length = source.shape[1]
    for first in range(0, LANES, 8):
        for word in range(length):
            for lane in range(first, first + 8):
                move(target, word * LANES + lane, source, lane * length + word)


@parallel_kernel
def product(x: Any, panels: Any, bias: Any, out: Any, ending: int, threads: int) -> None:
    for thread in prange(threads):
        share(x, None, panels, None, bias, out, ending, np.intp(thread), threads)


@kernel
def share(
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
    """One thread's run of the tiles, panel by panel. Only int8 has `sizes` and `scales`."""
    (rows, inputs), outputs = x.shape, out.shape[1]
    tiles, size = -(-rows // _TILE), _BLOCK if scales is None else _BLOCK // 2
    work = tiles * (outputs // LANES)
    low, high = work * thread // threads, work * (thread + 1) // threads
    room = np.empty(tiles * _TILE * LANES + 16, np.float32)
    sums = room[16 - np.intp(room.ctypes.data) % 64 // 4 :]  # On a cache line's edge.
    for panel in range(low // tiles, -(-high // tiles) if high > low else 0):
        first, last = max(0, low - panel * tiles), min(tiles, high - panel * tiles)
        for row in range(first * _TILE, last * _TILE):
            store(sums, row * LANES, load(bias, panel * LANES))
        for start in range(0, inputs, size):
            length = min(size, inputs - start)
            block = (panel * inputs + start) * LANES
            following = min(size, inputs - start - length or inputs) * LANES
            # Each tile fetches its part of the next block, at an even pace.
            pace = -(-following // ((last - first) * length))
            for tile in range(first, last):
                ahead = block + length * LANES + (tile - first) * length * pace
                where = (x, tile * _TILE, start, length, panels, block, ahead, pace, sums)
                if scales is None:
                    _tile(*where)
                else:
                    _byte_tile(*where, sizes, scales[panel])
        for row in range(first * _TILE, min(rows, last * _TILE)):
            finish(sums, row * LANES, ending, out, row * outputs + panel * LANES)


@kernel
def finish(sums: Any, start: int, ending: int, out: Any, at: int) -> None:
    y = load(sums, start)
    if ending == SILU:
        y = y / (exp(maximum(splat(-80), y) * -1) + 1)
    elif ending == TIMES:
        y = y * load(out, at)
    store(out, at, y)


@kernel
def _tile(
    x: Any,
    row: int,
    start: int,
    length: int,
    panels: Any,
    block: int,
    ahead: int,
    pace: int,
    sums: Any,
) -> None:
    at = row * LANES
    x0, x1, x2, x3, x4, x5 = _places(x, row, start)
    a, b, c = load(sums, at), load(sums, at + LANES), load(sums, at + 2 * LANES)
    d, e, f = load(sums, at + 3 * LANES), load(sums, at + 4 * LANES), load(sums, at + 5 * LANES)
    for k in range(0, length, per_word(x)):
        prefetch(panels, ahead + k * pace)
        w = block + k * LANES
        a, b = dot(a, x, x0 + k, panels, w), dot(b, x, x1 + k, panels, w)
        c, d = dot(c, x, x2 + k, panels, w), dot(d, x, x3 + k, panels, w)
        e, f = dot(e, x, x4 + k, panels, w), dot(f, x, x5 + k, panels, w)
    store(sums, at, a)
    store(sums, at + LANES, b)
    store(sums, at + 2 * LANES, c)
    store(sums, at + 3 * LANES, d)
    store(sums, at + 4 * LANES, e)
    store(sums, at + 5 * LANES, f)


@kernel
def _byte_tile(
    x: Any,
    row: int,
    start: int,
    length: int,
    panels: Any,
    block: int,
    ahead: int,
    pace: int,
    sums: Any,
    sizes: Any,
    scales: Any,
) -> None:
    """`_tile` for int8. The registers hold one group's sums, as integers."""
    x0, x1, x2, x3, x4, x5 = _places(x, row, start)
    for first in range(0, length, BYTE_GROUP):
        index = (start + first) // BYTE_GROUP
        a = b = c = d = e = f = load(scales, (2 * index + 1) * LANES)
        for k in range(first, first + BYTE_GROUP, 4):
            prefetch(panels, ahead + k * pace)
            w = block + k * LANES
            a, b = integer_dot(a, x, x0 + k, panels, w), integer_dot(b, x, x1 + k, panels, w)
            c, d = integer_dot(c, x, x2 + k, panels, w), integer_dot(d, x, x3 + k, panels, w)
            e, f = integer_dot(e, x, x4 + k, panels, w), integer_dot(f, x, x5 + k, panels, w)
        scale = load(scales, 2 * index * LANES)
        _add(sums, row, to_floats(a, panels) * scale, sizes, index)
        _add(sums, row + 1, to_floats(b, panels) * scale, sizes, index)
        _add(sums, row + 2, to_floats(c, panels) * scale, sizes, index)
        _add(sums, row + 3, to_floats(d, panels) * scale, sizes, index)
        _add(sums, row + 4, to_floats(e, panels) * scale, sizes, index)
        _add(sums, row + 5, to_floats(f, panels) * scale, sizes, index)


@kernel
def _add(sums: Any, row: int, y: Any, sizes: Any, index: int) -> None:
    """A short tile's repeated rows all go to the first spare row of `sums`."""
    rows = sizes.shape[2]
    at, size = min(row, rows) * LANES, get(sizes, index * rows + min(row, rows - 1))
    store(sums, at, y * size + load(sums, at))


@kernel
def _places(x: Any, row: int, start: int) -> tuple[int, ...]:
    """Where each of a tile's rows has input `start`. A short tile repeats its last row."""
    step = x.shape[1]
    end, x0 = (len(x) - 1) * step + start, row * step + start
    x1, x2, x3 = min(end, x0 + step), min(end, x0 + 2 * step), min(end, x0 + 3 * step)
    return x0, x1, x2, x3, min(end, x0 + 4 * step), min(end, x0 + 5 * step)

"""Rounding bfloat16 to integers, a group of a row's numbers at a time, each with its own scale.

A group is scaled by its Euclidean length, which bounds every dot product (Cauchy-Schwarz), so no
sum can overflow. Against a typical number in the group, int16 errs by 1e-4, a tenth of what
rounding a result to bfloat16 does, and int8 by 1e-2.
"""

import math
from typing import Any

import numpy as np
from numba import prange

from mad_eval.backends.local.cpu.lanes import LANES, VNNI, get, kernel, parallel_kernel, per_word
from mad_eval.backends.local.cpu.products import BYTE_GROUP, transpose

_SHORTS_LENGTH = 32000
_BYTES_LENGTH = 178
"""Of each half of a group, whose products meet in one int16. Rounding adds less than 3."""
_BYTES_PAIR = 127
"""The most for two neighbours' sizes together: the instruction saturates at 255 times 128."""
OFFSET = 128
"""Added to an input's bytes, since the instruction takes one side unsigned."""


@kernel
def group(pack: int) -> int:
    """The numbers in a group, given those in a word."""
    return 128 if pack == 2 else BYTE_GROUP


@parallel_kernel
def arrange(weight: Any, like: Any, panels: Any, scales: Any) -> None:
    """`products.arrange`, into integers of the type of `like`.

    scales: [output / 64, group, 1 or 2, 64]. For int8, the second is the word that a sum starts
    from, to cancel the inputs' `OFFSET`.
    """
    for panel in prange(len(panels)):
        _arrange(weight[panel * LANES : (panel + 1) * LANES], like, panels[panel], scales[panel])


@kernel
def _arrange(weight: Any, like: Any, panel: Any, scales: Any) -> None:
    rounded = np.empty(weight.shape, like.dtype)
    round_rows(weight, 0, LANES, 0, rounded, scales)
    transpose(rounded.view(np.int32), panel)
    if per_word(like) == 4:
        numbers, words = panel.view(np.int8), group(4) // 4
        for index in range(len(scales)):
            starts = np.zeros(2 * LANES, np.int32)
            for word in range(index * words, (index + 1) * words):
                for i in range(2 * LANES):
                    starts[i] -= OFFSET * (numbers[word, 2 * i] + numbers[word, 2 * i + 1])
            if VNNI:
                scales[index].view(np.int32)[1] = starts[::2] + starts[1::2]
            else:
                scales[index].view(np.int16)[1] = starts


@kernel
def round_rows(x: Any, first: int, last: int, offset: int, rounded: Any, scales: Any) -> None:
    """Fill some rows of `rounded`, and their columns of `scales`: [group, 1 or more, row]."""
    size = group(per_word(rounded))
    for row in range(first, last):
        for index in range(len(scales)):
            at, target = row * x.shape[1] + index * size, rounded[row, index * size :][:size]
            if per_word(rounded) == 2:
                scale = _shorts_scale(x, at, len(target))
            else:
                scale = _bytes_scale(x, at, len(target))
            scales[index, 0, row] = scale
            factor = np.float32(1 / scale)
            for i in range(len(target)):
                target[i] = np.int32(np.rint(get(x, at + i) * factor)) + offset


@kernel
def _shorts_scale(x: Any, at: int, count: int) -> float:
    squares = np.float32(1e-36)
    for i in range(count):
        squares += get(x, at + i) * get(x, at + i)
    return math.sqrt(squares) / _SHORTS_LENGTH


@kernel
def _bytes_scale(x: Any, at: int, count: int) -> Any:
    front = back = np.float32(1e-36)
    pair = np.float32(0)
    for word in range(count // 4):
        i = at + 4 * word
        a, b, c, d = get(x, i), get(x, i + 1), get(x, i + 2), get(x, i + 3)
        front += a * a + b * b
        back += c * c + d * d
        pair = max(pair, max(abs(a) + abs(b), abs(c) + abs(d)))
    return max(math.sqrt(max(front, back)) / _BYTES_LENGTH, pair / _BYTES_PAIR)

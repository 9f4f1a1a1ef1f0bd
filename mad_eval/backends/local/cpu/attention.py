"""Attention straight from the pages, for prompts and replies alike.

A page holds, for each layer and head, a block of keys and a block of values, laid out so that both
of attention's products are runs of `dot`, with `pack` numbers to a word:

    keys    [width / pack, token, pack]
    values  [width / 64, token / pack, 64, pack]
"""

from typing import Any

import numpy as np
from numba import prange

from mad_eval.backends.local.cpu.blocks import MOST_ROWS, add_product
from mad_eval.backends.local.cpu.lanes import (
    LANES,
    WIDE,
    between,
    dot,
    exp,
    get,
    highest,
    kernel,
    load,
    maximum,
    move,
    parallel_kernel,
    per_word,
    prefetch,
    put,
    splat,
    store,
    total,
)
from mad_eval.backends.local.pages import PAGE

assert PAGE == LANES
_TILE = 4 if WIDE else MOST_ROWS
"""Queries that share one pass over the keys. Four's sums fill half of AVX-512's registers."""
_COLD = 3
"""How many tiles' time it takes to bring a sequence's pages from memory."""


@parallel_kernel
def attend(
    qkv: Any,
    turns: Any,
    pool: Any,
    layer: int,
    spans: Any,
    tables: Any,
    rules: Any,
    out: Any,
    threads: int,
) -> None:
    """Rotate and store the new keys and values, then fill `out`.

    qkv: [token, query heads + key heads + value heads, width]
    turns: [token, cosine or sine, width], or no tokens if the model has rotated already
    pool: [page, layer, head, keys or values, block]
    spans: [span, first row or first position or count]
    rules: the scale, the sliding window and the soft cap; 0 for none
    out: [token, query head, width rounded up to whole lanes]
    """
    for thread in prange(threads):
        _write(qkv, turns, pool, layer, spans, tables, np.intp(thread), threads)
    for thread in prange(threads):
        _read(qkv, pool, layer, spans, tables, rules, out, np.intp(thread), threads)


@kernel
def _block(pool: Any, page: int, layer: int, head: int) -> int:
    return ((page * pool.shape[1] + layer) * pool.shape[2] + head) * 2 * pool.shape[4]


@kernel
def _write(
    qkv: Any, turns: Any, pool: Any, layer: int, spans: Any, tables: Any, thread: int, threads: int
) -> None:
    tokens, all_heads, width = qkv.shape
    heads, pack, half = pool.shape[2], per_word(qkv), width // 2
    low, high = tokens * thread // threads, tokens * (thread + 1) // threads
    for span in range(len(spans)):
        first, start, count = spans[span, 0], spans[span, 1], spans[span, 2]
        for token in range(max(low, first), min(high, first + count)):
            for head in range(all_heads - heads if len(turns) else 0):
                at, cos = (token * all_heads + head) * width, token * 2 * width
                for d in range(half):
                    a, b = get(qkv, at + d), get(qkv, at + half + d)
                    c, s = get(turns, cos + d), get(turns, cos + width + d)
                    put(qkv, at + d, a * c - b * s)
                    put(qkv, at + half + d, b * c + a * s)
            page, slot = divmod(start + token - first, PAGE)
            for head in range(heads):
                keys = _block(pool, tables[span, page], layer, head)
                values = keys + pool.shape[4] + slot // pack * pack * LANES + slot % pack
                key = (token * all_heads + all_heads - 2 * heads + head) * width
                for d in range(0, width, pack):
                    move(pool, keys + d * PAGE + slot * pack, qkv, key + d)
                for chunk in range(0, width, LANES):
                    for d in range(min(LANES, width - chunk)):
                        value = get(qkv, key + heads * width + chunk + d)
                        put(pool, values + chunk * PAGE + d * pack, value)


@kernel
def _read(
    qkv: Any,
    pool: Any,
    layer: int,
    spans: Any,
    tables: Any,
    rules: Any,
    out: Any,
    thread: int,
    threads: int,
) -> None:
    """Do this thread's share of the tiles: a run of them, so shared pages stay in its cache."""
    heads = pool.shape[2]
    sharing = out.shape[1] // heads
    # A narrow tile works in the end of each row.
    length = tables.shape[1] * PAGE + (0 if WIDE else out.shape[2] + 16)
    scores, weights = np.empty((_TILE, length), np.float32), np.zeros((_TILE, length), qkv.dtype)
    tile = np.empty((_TILE, 3), np.intp)
    cost = 0
    for span in range(len(spans)):
        tiles = -(-spans[span, 2] * sharing // _TILE)
        cost += heads * (tiles + _COLD) * (spans[span, 1] + spans[span, 2])
    spent = 0
    for head in range(heads):
        for span in range(len(spans)):
            first, start, count = spans[span, 0], spans[span, 1], spans[span, 2]
            for query in range(0, count * sharing, _TILE):
                if spent * threads // cost == thread:
                    for row in range(_TILE):
                        # A short tile repeats its last query.
                        token, member = divmod(min(query + row, count * sharing - 1), sharing)
                        own = head * sharing + member
                        tile[row, 0] = start + token
                        tile[row, 1] = ((first + token) * qkv.shape[1] + own) * qkv.shape[2]
                        tile[row, 2] = ((first + token) * out.shape[1] + own) * out.shape[2]
                    _tile(
                        qkv,
                        pool,
                        layer,
                        head,
                        tables[span],
                        tile,
                        rules,
                        scores,
                        weights,
                        out,
                    )
                spent += (start + count) * (1 if query else 1 + _COLD)


@kernel
def _wide_tile(
    qkv: Any,
    pool: Any,
    layer: int,
    head: int,
    table: Any,
    tile: Any,
    rules: Any,
    scores: Any,
    weights: Any,
    out: Any,
) -> None:
    """tile: [query, its position or its place in `qkv` or its place in `out`]"""
    pack, values, row = per_word(qkv), pool.shape[4], scores.shape[1]
    length, window, first, last = _reach(tile, rules)

    w0, w1, w2, w3 = 0, row, 2 * row, 3 * row
    q0, q1, q2, q3 = tile[0, 1], tile[1, 1], tile[2, 1], tile[3, 1]
    for page in range(first, last + 1):
        keys = _block(pool, table[page], layer, head)
        a = b = c = d = splat(0)
        for k in range(0, qkv.shape[2], pack):
            at = keys + k * PAGE
            prefetch(pool, at + values)
            a, b = dot(a, qkv, q0 + k, pool, at), dot(b, qkv, q1 + k, pool, at)
            c, d = dot(c, qkv, q2 + k, pool, at), dot(d, qkv, q3 + k, pool, at)
        store(scores, w0 + page * PAGE, a)
        store(scores, w1 + page * PAGE, b)
        store(scores, w2 + page * PAGE, c)
        store(scores, w3 + page * PAGE, d)

    for query in range(_TILE):
        if not query or tile[query, 1] != tile[query - 1, 1]:
            seen = (tile[query, 0] - window + 1, tile[query, 0])
            scores[query, 0] = 1 / _softmax(scores, weights, query * row, first, last, seen, rules)

    for chunk in range(0, out.shape[2], LANES):
        a = b = c = d = splat(0)
        for page in range(first, last + 1):
            block = _block(pool, table[page], layer, head) + values + chunk * PAGE
            for slot in range(0, min(PAGE, length - page * PAGE), pack):
                at, k = block + slot * LANES, page * PAGE + slot
                a, b = dot(a, weights, w0 + k, pool, at), dot(b, weights, w1 + k, pool, at)
                c, d = dot(c, weights, w2 + k, pool, at), dot(d, weights, w3 + k, pool, at)
        # Last to first, so that a repeated query's unfinished row is overwritten.
        store(out, tile[3, 2] + chunk, d * scores[3, 0])
        store(out, tile[2, 2] + chunk, c * scores[2, 0])
        store(out, tile[1, 2] + chunk, b * scores[1, 0])
        store(out, tile[0, 2] + chunk, a * scores[0, 0])


@kernel
def _narrow_tile(
    qkv: Any,
    pool: Any,
    layer: int,
    head: int,
    table: Any,
    tile: Any,
    rules: Any,
    scores: Any,
    weights: Any,
    out: Any,
) -> None:
    """`_wide_tile` through `add_product`. Past its scores, a row holds its query, then its sums."""
    pack, values, row, width = per_word(qkv), pool.shape[4], scores.shape[1], qkv.shape[2]
    length, window, first, last = _reach(tile, rules)
    rows, spare = 1, len(table) * PAGE
    while rows < _TILE and tile[rows, 1] != tile[rows - 1, 1]:
        rows += 1

    for query in range(rows):
        for d in range(width):
            scores[query, spare + d] = get(qkv, tile[query, 1] + d)
    for page in range(first, last + 1):
        keys = _block(pool, table[page], layer, head)
        ahead = _block(pool, table[page + 1 if page < last else first], layer, head)
        ahead += 0 if page < last else values
        for query in range(rows):
            store(scores, query * row + page * PAGE, splat(0))
        add_product(scores, page * PAGE, scores, spare, row, rows, pool, keys, width // pack, ahead)

    for query in range(rows):
        seen = (tile[query, 0] - window + 1, tile[query, 0])
        scores[query, -1] = 1 / _softmax(scores, weights, query * row, first, last, seen, rules)
        for at in range(query * row + first * PAGE, query * row + (last + 1) * PAGE, PAGE):
            store(scores, at, load(weights, at))
        for chunk in range(0, out.shape[2], LANES):
            store(scores, query * row + spare + chunk, splat(0))

    for page in range(first, last + 1):
        block = _block(pool, table[page], layer, head) + values
        ahead = _block(pool, table[min(page + 1, last)], layer, head) + values
        words = -(-min(PAGE, length - page * PAGE) // pack)
        for chunk in range(0, out.shape[2], LANES):
            at, later = block + chunk * PAGE, ahead + chunk * PAGE
            add_product(
                scores, spare + chunk, scores, page * PAGE, row, rows, pool, at, words, later
            )
    for query in range(rows):
        for chunk in range(0, out.shape[2], LANES):
            mixed = load(scores, query * row + spare + chunk)
            store(out, tile[query, 2] + chunk, mixed * scores[query, -1])


_tile = _wide_tile if WIDE else _narrow_tile


@kernel
def _reach(tile: Any, rules: Any) -> tuple[int, int, int, int]:
    """The tokens that the tile sees, its window, and its first and last page."""
    length = tile[-1, 0] + 1
    window = rules[1] or length
    return length, window, max(0, tile[0, 0] - window + 1) // PAGE, (length - 1) // PAGE


@kernel
def _softmax(
    scores: Any, weights: Any, row: int, first: int, last: int, seen: Any, rules: Any
) -> float:
    """Fill a row of `weights` over pages `first` to `last`, and give its sum."""
    (oldest, newest), (scale, _, cap) = seen, rules
    top = splat(-np.inf)
    for start in range(first * PAGE, (last + 1) * PAGE, PAGE):
        x = load(scores, row + start) * scale
        if cap:
            x = splat(2 * cap) / (exp(maximum(x * (2 / cap), splat(-80)) * -1) + 1) - cap
        x = between(x, oldest - start, newest - start)
        store(scores, row + start, x)
        top = maximum(top, x)
    peak, mass = highest(top), splat(0)
    for start in range(first * PAGE, (last + 1) * PAGE, PAGE):
        x = exp(load(scores, row + start) - peak)
        store(weights, row + start, x)
        mass = mass + x
    return total(mass)

"""Choosing the rows of a task or group that a sweep asks."""

import heapq
from collections.abc import Iterator, Mapping, Sequence

from more_itertools import map_reduce

from mad_eval.records import digest

Rows = dict[str, list[int]]
"""Each task's rows in ascending order, as lm-eval's `--samples` takes them."""
LEAST_BATCH = 64
"""Enough questions to fill a model's batch."""


def usable(sizes: Mapping[str, int], hold_outs: Sequence[slice]) -> Rows:
    """Every row outside the `hold_outs`, which count within each task of a group."""
    return {
        task: sorted(set(range(size)).difference(*(range(size)[held] for held in hold_outs)))
        for task, size in sizes.items()
    }


def sample(rows: Rows, size: int, seed: int) -> Rows:
    """`size` rows, shared among the tasks in proportion, and at least one from each.

    Places are dealt one at a time by the Sainte-Laguë rule, so a larger sample holds the smaller.
    """
    claims = []
    for task, listed in rows.items():
        shuffled = sorted(listed, key=lambda row: digest(seed, task, row))
        claims += [
            (place and (place + 0.5) / len(listed), digest(seed, task), task, row)
            for place, row in enumerate(shuffled)
        ]
    chosen: Rows = {task: [] for task in rows}
    for *_, task, row in heapq.nsmallest(max(size, len(rows)), claims):
        chosen[task].append(row)
    return {task: sorted(listed) for task, listed in chosen.items()}


def batches(rows: Rows, seed: int) -> Iterator[Rows]:
    """All the rows in a random order, each batch a quarter of those before it.

    They are not stratified, since a test that may stop anywhere needs each to be a fair draw.
    """
    order = [(task, row) for task, listed in rows.items() for row in listed]
    order.sort(key=lambda place: digest("order", seed, *place))
    start = 0
    while batch := order[start : (start := start + max(LEAST_BATCH, start // 4))]:
        dealt = map_reduce(batch, lambda place: place[0], lambda place: place[1], sorted)
        yield {task: dealt[task] for task in rows if task in dealt}


def pilot(rows: Rows, size: int) -> Rows:
    """The first rows of tasks spread through a group.

    Few-shot examples are drawn in order of row, so only the first rows get the prompts that
    they will have in the whole sweep.
    """
    names = list(rows)
    count = min(size, len(names))
    spread = [names[place * len(names) // count] for place in range(count)]
    return {task: rows[task][: size // count] for task in spread}

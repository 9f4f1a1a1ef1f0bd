"""The harness's results table for a run joined from shards.

The store does not hold the harness's aggregation functions. So a figure is pooled only by a rule
that gives every shard's own figure from its questions; any other, such as BLEU, is left out.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Any, Self

from more_itertools import collapse

from mad_eval.store.rows import TaskRow
from mad_eval.store.store import Store


@dataclass(frozen=True)
class Part:
    results: dict[str, Any]
    tasks: Sequence[TaskRow]
    metrics: Mapping[str, list[dict[str, Any]]]
    """For each task, every `metric,filter` of each question."""

    @classmethod
    def of(cls, store: Store, run: str) -> Self:
        metrics = defaultdict(list)
        for debate, values in store.verdict_metrics(run).items():
            if not debate.repeat:
                metrics[debate.task].append(values)
        return cls(store.results(run) or {}, store.tasks(run), metrics)


def _over_questions(tasks: Sequence[list]) -> float:
    # IFEval gives a list for each question, and pools the lists.
    return fmean(collapse(tasks))


def _over_tasks(tasks: Sequence[list]) -> float:
    return fmean(fmean(collapse(values)) for values in tasks)


_Rule = Callable[[Sequence[list]], float]


def pooled_results(parts: Sequence[Part]) -> dict[str, Any]:
    pooled: dict[str, Any] = {}
    for part in parts:
        for key, value in part.results.items():
            pooled[key] = pooled.get(key, {}) | value if isinstance(value, dict) else value
    for table in pooled.keys() & {"results", "groups"}:
        pooled[table] = {name: _line(parts, name, line) for name, line in pooled[table].items()}
    if "n-samples" in pooled:
        pooled["n-samples"] = {
            task: counts | {"effective": sum(len(part.metrics.get(task, ())) for part in parts)}
            for task, counts in pooled["n-samples"].items()
        }
    return pooled


def _line(parts: Sequence[Part], name: str, example: dict[str, Any]) -> dict[str, Any]:
    line: dict[str, Any] = {key: example[key] for key in ("name", "alias") if key in example}
    line["sample_len"] = sum(map(len, _values(parts, name, "")))
    holders = [part for part in parts if name in part.results["results"]]
    for key in (key for key in example if "," in key and "_stderr," not in key):
        rules: list[_Rule] = [_over_questions, _over_tasks]
        if rule := next((r for r in rules if all(_gives(r, p, name, key) for p in holders)), None):
            values = _values(parts, name, key)
            plain = len(values) == 1 < len(values[0]) and not isinstance(values[0][0], list)
            error = stdev(map(float, values[0])) / len(values[0]) ** 0.5 if plain else "N/A"
            line |= {key: rule(values), key.replace(",", "_stderr,", 1): error}
    return line


def _values(parts: Sequence[Part], name: str, key: str) -> list[list]:
    """Each question's value, for each of the tasks that `name` stands for."""
    tasks = {t.name for part in parts for t in part.tasks if name in (t.name, *t.groups)}
    return [
        [metrics.get(key) for part in parts for metrics in part.metrics.get(task, ())]
        for task in sorted(tasks)
    ]


def _gives(rule: _Rule, part: Part, name: str, key: str) -> bool:
    try:
        ours = rule(_values([part], name, key))
        return math.isclose(ours, part.results["results"][name].get(key), abs_tol=1e-9)
    except TypeError, ValueError:
        return False

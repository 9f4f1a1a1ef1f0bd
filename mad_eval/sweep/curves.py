"""Score against a setting, and the cells that no cheaper one beats."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from mad_eval.analysis.comparison import Standing
from mad_eval.analysis.intervals import Estimate
from mad_eval.analysis.loaded import LoadedRun
from mad_eval.analysis.rounds import dynamics
from mad_eval.analysis.votes import vote_curve
from mad_eval.cost import Unit
from mad_eval.methods import DEBATE, MAJORITY, METHODS, REFLECTION
from mad_eval.sweep.cells import Cell, Point, details_text, shown_value
from mad_eval.sweep.plan import EQUAL_VOTE, LABELS, MEMBERS

POOL = "pool"
"""Stands for the method of votes held among the first answers of one run."""


@dataclass(frozen=True)
class Line:
    cell: Cell
    standing: Standing
    questions: int


@dataclass(frozen=True)
class Curve:
    axis: str
    method: str
    label: str
    scores: dict[str, Estimate]
    """By the axis's value."""


def curves(
    section: str, lines: Sequence[Line], runs: Mapping[str, Sequence[LoadedRun]]
) -> Iterator[Curve]:
    """Against agents and rounds even if neither is an axis, since the stored turns tell both."""
    axes = dict.fromkeys(axis for line in lines for p in line.cell.points for axis in p.values)
    for axis in axes:
        yield from _along(axis, lines)
    pools = _pools(lines)
    for line in pools:
        votes = vote_curve(runs[line.standing.label], section)
        label = _label("Vote from one pool", line.cell.details if len(pools) > 1 else {})
        yield Curve("n_agents", POOL, label, {str(vote.agents): vote.score for vote in votes})
    for line in lines:
        cell, label = line.cell, line.standing.label
        if not cell.on_grid:
            continue
        if "n_agents" not in axes and cell.method == DEBATE and pools:
            scores = {str(len(cell.settings.agents)): line.standing.score}
            yield Curve("n_agents", cell.method, label, scores)
        if "rounds" not in axes and cell.method in (REFLECTION, DEBATE):
            rounds = dynamics(runs[label], section).rounds
            scores = {
                str(r.round): Estimate(r.score, r.low, r.high)
                for r in rounds
                if r.score is not None
            }
            yield Curve("rounds", cell.method, label, scores)


def pareto_front(lines: Sequence[Line], higher_is_better: bool) -> list[Line]:
    """From the cheapest up, each line that scores better than all before it."""
    unit = Unit.known_for(line.standing.cost for line in lines)
    sign = 1 if higher_is_better else -1

    def merit(line: Line) -> float:
        return sign * line.standing.score.value

    front, best = [], -math.inf
    for line in sorted(lines, key=lambda line: (line.standing.cost.amount(unit), -merit(line))):
        if merit(line) > best + 1e-12:
            front.append(line)
            best = merit(line)
    return front


def repeats(lines: Sequence[Line]) -> dict[str, str]:
    """Variations and votes that come to an earlier cell, as a debate of one round does."""
    firsts: dict[object, str] = {}
    found = {}
    for line in lines:
        standing = line.standing
        first = firsts.setdefault((standing.seed_scores, standing.cost), standing.label)
        if first != standing.label and (not line.cell.on_grid or line.cell.rival != DEBATE):
            found[standing.label] = first
    return found


def _along(axis: str, lines: Sequence[Line]) -> Iterator[Curve]:
    """A curve for each method that the axis changes, at each value of the other axes."""
    series: dict[tuple[object, ...], dict[str, Line]] = {}
    for line in lines:
        for point in line.cell.points:
            if point.varied in (None, axis) and line.cell.method != MEMBERS:
                rest = tuple(value for name, value in point.values.items() if name != axis)
                key = line.cell.method, line.cell.rival, rest
                series.setdefault(key, {})[_value(axis, line.cell, point)] = line
    distinct = {tuple(line.standing.label for line in s.values()): s for s in series.values()}
    for labels, along in distinct.items():
        if len(set(labels)) > 1:
            first, *others = (line.cell for line in along.values())
            shared = {
                name: value
                for name, value in first.details.items()
                if all(other.details.get(name, value) == value for other in others) and name != axis
            }
            scores = {value: along[value].standing.score for value in _in_order(list(along))}
            yield Curve(
                axis,
                first.method,
                _label(first.kind if axis != "protocol" else LABELS[DEBATE], shared),
                scores,
            )


def _value(axis: str, cell: Cell, point: Point) -> str:
    """Where the axis is not set, a method's own default may differ from the usual one."""
    method = METHODS[cell.settings.method]
    own = {*method.defaults, *dict(cell.settings.options), *["n_agents"] * bool(method.agents)}
    is_own = axis in own and cell.method != EQUAL_VOTE and point.varied is None
    return shown_value(axis, cell.settings, {}) if is_own else point.values[axis]


def _pools(lines: Sequence[Line]) -> list[Line]:
    """The votes whose agents are not just the first few of a larger vote's."""
    pools: list[Line] = []
    votes = [line for line in lines if line.cell.settings.method == MAJORITY]
    for line in sorted(votes, key=lambda line: -len(line.cell.settings.agents)):
        agents = line.cell.settings.agents
        if all(pool.cell.settings.agents[: len(agents)] != agents for pool in pools):
            pools.append(line)
    return pools


def _label(name: str, details: Mapping[str, str]) -> str:
    return f"{name} ({details_text(details)})" if details else name


def numbers(values: Sequence[str]) -> list[float] | None:
    """An axis's values, if all are numbers."""
    try:
        return list(map(float, values))
    except ValueError:
        return None


def _in_order(values: list[str]) -> list[str]:
    return sorted(values, key=float) if numbers(values) else values

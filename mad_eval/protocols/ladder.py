"""`mad_hetero`: a gate, then more answers, then a debate, each only if the answer is still open."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Literal

from more_itertools import unique_everseen

from mad_eval.config import Rules
from mad_eval.protocols.methods import gated, with_gate
from mad_eval.protocols.panel import Panel, together
from mad_eval.records import Route, Turn, Verdict


@dataclass(frozen=True)
class Effort:
    """Both are in votes of the weightiest model."""

    margin: float
    """The lead over the next answer that settles a question."""
    most: float
    """The independent answers that a question may get."""


EFFORTS = {"low": Effort(1.5, 4), "medium": Effort(2, 8), "high": Effort(3, 12)}
_CONFIRMED = 2
"""The votes that an open answer gains for each further model that reaches it alone. A model with
less than half of the most weight brings less."""
_CLOSE = 1
"""Answers still compete if one more vote could change which of them wins."""


async def hetero(
    panel: Panel, rules: Rules, *, effort: Literal["low", "medium", "high"] = "medium"
) -> Verdict:
    """The ladder; or under another `decide`, a whole debate behind the gate, as on the poster."""
    if rules.decide != "pooled":
        return await gated(panel, rules)
    return await with_gate(panel, rules, lambda: _climb(panel, rules, EFFORTS[effort]))


async def _climb(panel: Panel, rules: Rules, effort: Effort) -> Verdict:
    await _draw(panel, effort)
    route: Route = "voted"
    for _ in range(1, rules.rounds):
        if len(rivals := _rivals(panel)) < 2 or _margin(panel) >= _CLOSE:
            break
        await together(map(panel.dispute, rivals, rivals[::-1], strict=True))
        route = "debated"
    votes = _votes(panel)
    return replace(panel.vote(panel.answers, [votes[t.number] for t in panel.answers]), route=route)


async def _draw(panel: Panel, effort: Effort) -> None:
    """Independent answers, until one is far enough ahead or those that are left could not pass it.

    Models share the draws by the squares of their weights, so a weak one is seldom paid for.
    """
    weights = {seat: weight for seat in panel.voices if (weight := panel.weight(seat))}
    models = {panel.settings.agents[seat].source for seat in weights}
    mixed = panel.question.reader.is_open and len(models) > 1
    await together(panel.sample(1, seat) for seat in (weights if mixed else [0]))
    drawn = Counter(panel.voice_of(turn.seat) for turn in panel.answers if turn.round == 1)
    # Free text never settles, so every question takes all that it may.
    most = effort.most if panel.question.reader.votes else effort.most / 2

    def is_unsettled(margin: float) -> bool:
        left = most - sum(panel.weight(seat) * count for seat, count in drawn.items())
        return left > 0 and margin < effort.margin and margin <= left

    while is_unsettled(best := _margin(panel)):
        # As many are drawn at once as would be needed even if all agreed.
        while is_unsettled(best):
            seat = max(weights, key=lambda seat: weights[seat] ** 2 / (drawn[seat] + 1))
            drawn[seat] += 1
            best += weights[seat] + _CONFIRMED * mixed
        await together(panel.sample(count, seat) for seat, count in drawn.items())


def _votes(panel: Panel) -> dict[int, float]:
    """By each turn's number: its model's weight, and more if it confirms another model's answer.

    A model repeats its own mistakes, and so does one that has read a rival's.
    """
    votes = {turn.number: panel.weight(turn.seat) for turn in panel.answers}
    if not panel.question.reader.is_open:
        return votes
    for camp in panel.groups([turn for turn in panel.answers if turn.round == 1]):
        camp.sort(key=lambda turn: -votes[turn.number])
        _, *others = unique_everseen(camp, lambda turn: panel.settings.seats[turn.seat].source)
        for turn in others:
            votes[turn.number] += _CONFIRMED * min(2 * votes[turn.number], 1)
    return votes


def _standing(panel: Panel) -> list[tuple[float, list[Turn]]]:
    """Each answer's votes and turns, the most votes first."""
    votes, camps = _votes(panel), panel.groups(panel.answers)
    totals = [sum(votes[turn.number] for turn in camp) for camp in camps]
    return sorted(zip(totals, camps, strict=True), key=lambda pair: -pair[0])


def _margin(panel: Panel) -> float:
    first, second, *_ = *(votes for votes, _ in _standing(panel)), 0, 0
    return first - second


def _rivals(panel: Panel) -> list[Turn]:
    """The best case for each of the two leading answers."""

    def merit(turn: Turn) -> tuple[object, ...]:
        return turn.round, turn.finished, panel.weight(turn.seat), turn.confidence or 0

    return [max(camp, key=merit) for _, camp in _standing(panel)[:2]]

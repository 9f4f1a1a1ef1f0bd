"""`mad_hetero`: a gate, then more answers, then a debate, each only if the answer is still open."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Literal

from mad_eval.config import Rules
from mad_eval.protocols.methods import gated, with_gate
from mad_eval.protocols.panel import Panel, together
from mad_eval.records import Turn, Verdict


@dataclass(frozen=True)
class Effort:
    """Both are in votes of the weightiest model."""

    margin: float
    """The lead over the next answer that settles a question."""
    most: float
    """The independent answers that a question may get."""


EFFORTS = {"low": Effort(1.5, 4), "medium": Effort(2, 8), "high": Effort(3, 12)}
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
    await panel.answer([0])
    await _draw(panel, effort)
    verdict = replace(await panel.decide(panel.answers), route="voted")
    for _ in range(1, rules.rounds):
        if len(rivals := _rivals(panel)) < 2 or _margin(panel) >= _CLOSE:
            break
        await together(map(panel.dispute, rivals, rivals[::-1]))
        verdict = replace(await panel.decide(panel.answers), route="debated")
    return verdict


async def _draw(panel: Panel, effort: Effort) -> None:
    """Independent answers, until one is far enough ahead or no more could overtake it.

    Models share the draws by the squares of their weights, so a weak one is seldom paid for.
    """
    weights = {seat: weight for seat in panel.voices if (weight := panel.weight(seat))}
    drawn = Counter(panel.voice_of(turn.seat) for turn in panel.answers)
    # Free text never settles, so every question would take all that it may.
    most = effort.most if panel.question.reader.votes else effort.most / 2

    def left() -> float:
        return most - sum(panel.weight(seat) * count for seat, count in drawn.items())

    while left() > 0 and (margin := _margin(panel)) < effort.margin and margin <= left():
        # No fewer could settle it, so they are drawn at once.
        while left() > 0 and margin < effort.margin and margin <= left():
            seat = max(weights, key=lambda seat: weights[seat] ** 2 / (drawn[seat] + 1))
            drawn[seat] += 1
            margin += weights[seat]
        await together(panel.sample(count, seat) for seat, count in drawn.items())


def _standing(panel: Panel) -> list[tuple[float, list[Turn]]]:
    """Each answer's votes and turns, the most votes first."""
    camps = panel.groups(panel.answers)
    votes = [sum(panel.weight(turn.seat) for turn in camp) for camp in camps]
    return sorted(zip(votes, camps, strict=True), key=lambda pair: -pair[0])


def _margin(panel: Panel) -> float:
    first, second, *_ = *(votes for votes, _ in _standing(panel)), 0, 0
    return first - second


def _rivals(panel: Panel) -> list[Turn]:
    """The best case for each of the two leading answers."""

    def merit(turn: Turn) -> tuple[object, ...]:
        return turn.round, turn.finished, panel.weight(turn.seat), turn.confidence or 0

    return [max(camp, key=merit) for _, camp in _standing(panel)[:2]]

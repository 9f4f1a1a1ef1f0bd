"""The protocols of Du et al., and the gate before them."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial

from mad_eval.config import Rules
from mad_eval.protocols.panel import Panel
from mad_eval.records import Turn, Verdict

Protocol = Callable[[Panel, Rules], Awaitable[Verdict]]
Round = Callable[[Sequence[int]], Awaitable[list[Turn]]]


def counts_answers[Function](protocol: Function) -> Function:
    """Marks a protocol that needs answers which can be counted, so that free text is refused."""
    protocol.counts_answers = True  # type: ignore[attr-defined]
    return protocol


async def single(panel: Panel, rules: Rules) -> Verdict:
    """The lead answers once."""
    [turn] = await panel.answer([0])
    return Verdict(turn)


async def reflect(panel: Panel, rules: Rules) -> Verdict:
    """The lead answers, then reviews its own answer in each further round."""
    [turn] = await panel.answer([0])
    for _ in range(1, rules.rounds):
        turn = await panel.reflect(turn)
    return Verdict(turn)


async def majority(panel: Panel, rules: Rules) -> Verdict:
    """Agents answer alone, then vote."""
    return await panel.decide(await _last_round(panel, rules, panel.answer))


async def debate(panel: Panel, rules: Rules) -> Verdict:
    """Agents answer alone, then revise after reading their peers, until they agree (Du et al.)."""
    next_round: Round = panel.answer
    for _ in range(1, rules.rounds):
        turns = await next_round(panel.seats)
        if rules.stop != "never" and panel.unanimous(turns):
            break
        next_round = partial(panel.revise, turns)
    else:
        turns = await _last_round(panel, rules, next_round)
    return replace(await panel.decide(turns), route="debated")


async def gated(panel: Panel, rules: Rules) -> Verdict:
    """The lead answers, and the panel debates only if the gate doubts that answer."""
    return await with_gate(panel, rules, partial(debate, panel, rules))


async def with_gate(
    panel: Panel, rules: Rules, doubted: Callable[[], Awaitable[Verdict]]
) -> Verdict:
    """The lead's first answer if the gate passes it, and otherwise the verdict of `doubted`."""
    if rules.gate == "none":
        return await doubted()
    [lead] = await panel.answer([0])
    value = await panel.gate(lead)
    if value > rules.threshold:
        return Verdict(lead, route="gated", gate_value=value)
    return replace(await doubted(), gate_value=value)


async def _last_round(panel: Panel, rules: Rules, speak: Round) -> list[Turn]:
    """Everyone speaks; or under `stop=decided`, only until the rest cannot change the vote."""
    if rules.stop != "decided":
        return await speak(panel.seats)
    turns: list[Turn] = []
    while needed := panel.votes_to_settle(turns):
        turns += await speak(panel.seats[len(turns) :][:needed])
    return turns

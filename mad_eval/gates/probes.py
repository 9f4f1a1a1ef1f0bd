"""Probes: further turns that test the lead's first answer. Each is taken once, and charged."""

from collections.abc import Awaitable, Callable, Iterable

from mad_eval.protocols import Panel, together
from mad_eval.records import Turn

_STOPS = (0, 2 / 3)
"""How far into its reply the lead is stopped for a snap answer."""


async def _resample(panel: Panel, lead: Turn) -> list[Turn]:
    if panel.settings.decide == "pooled":
        return (await panel.sample(2))[1:]  # As an answer, so that it also votes.
    return [await panel.resample()]


async def _second_agent(panel: Panel, lead: Turn) -> list[Turn]:
    return await panel.answer([1])


async def _cross_check(panel: Panel, lead: Turn) -> list[Turn]:
    """The other models in turn, until one agrees; or where that says little, the lead again."""
    reader, agents = panel.question.reader, panel.settings.agents
    others = [s for s in panel.voices if agents[s].source != agents[0].source]
    others = [seat for seat in others if agents[seat].weight != 0]
    if not others or not reader.is_open:
        await take(panel, ["resample"])
        return panel.probes["resample"]
    for seat in others:
        # It is the answer that the method would go on to ask for anyway.
        pooled = panel.settings.decide == "pooled"
        turns = await (panel.sample(1, seat) if pooled else panel.answer([seat]))
        if panel.unanimous([lead, *turns]):
            break
    return turns


async def _at_once(panel: Panel, lead: Turn) -> list[Turn]:
    return [await panel.snap(lead, 0)] if panel.question.reader.votes else []


async def _snap(panel: Panel, lead: Turn) -> list[Turn]:
    """Free text has no short answer."""
    stops = _STOPS if panel.question.reader.votes else ()
    return await together(panel.snap(lead, share) for share in stops)


async def _stated(panel: Panel, lead: Turn) -> list[Turn]:
    return [await panel.ask_confidence(lead)]


_PROBES: dict[str, Callable[[Panel, Turn], Awaitable[list[Turn]]]] = {
    "snap": _snap,
    "at_once": _at_once,
    "cross_check": _cross_check,
    "stated": _stated,
    "resample": _resample,
    "agreement": _second_agent,
}


async def take(panel: Panel, names: Iterable[str]) -> None:
    """Add to `panel.probes` those that it lacks."""
    for name in names:
        if name not in panel.probes:
            [lead] = await panel.answer([0])
            panel.probes[name] = await _PROBES[name](panel, lead)

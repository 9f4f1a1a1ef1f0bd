"""The cases played again: with a gate, with other vote weights, or as a plain vote."""

from collections.abc import Sequence

import numpy as np

from mad_eval.analysis.intervals import Floats
from mad_eval.calibration.cases import Case, Cases, Said
from mad_eval.gates import SignalGate
from mad_eval.replay import Outcome, Replay
from mad_eval.replay.gating import Gating, passing_all


def passed(cases: Cases, gate: SignalGate) -> list[Outcome | None]:
    """If the gate passed every answer. `None` where the stored turns lack what it needs."""
    new = [case for case in cases.listed if gate not in case.passed]
    outcomes = passing_all(cases.settings, gate).play(case.stored for case in new)
    for case, outcome in zip(new, outcomes, strict=True):
        case.passed[gate] = outcome if isinstance(outcome, Outcome) else None
    return [case.passed[gate] for case in cases.listed]


def gate_values(cases: Cases, gate: SignalGate) -> Floats:
    """NaN where there is none."""
    return np.array([one and one.gate_value for one in passed(cases, gate)], dtype=float)


def gating(cases: Cases, gate: SignalGate, debates: Sequence[Outcome]) -> Gating | None:
    """`None` unless the gate has a value for every question."""
    known = list(filter(None, passed(cases, gate)))
    return Gating(known, debates) if len(known) == len(debates) else None


def debated(cases: Cases, weights: Sequence[float]) -> list[Outcome]:
    """The stored debates under these vote weights and `stop=decided`."""
    seats = zip(cases.settings.agents, weights, strict=True)
    agents = tuple(agent.model_copy(update={"weight": weight}) for agent, weight in seats)
    changes = {"method": "mad", "agents": agents, "decide": "weighted", "stop": "decided"}
    outcomes = Replay(cases.settings.model_copy(update=changes)).play(
        c.stored for c in cases.listed
    )
    # A reader of the user's own may have ended a debate that equal strings would not end.
    return [
        outcome if isinstance(outcome, Outcome) else case.debate
        for case, outcome in zip(cases.listed, outcomes, strict=True)
        if case.debate
    ]


def votes(cases: Cases, voters: Sequence[Sequence[Said]]) -> list[float]:
    """For each case, what a plain vote among its `voters` would score."""
    replay = Replay(cases.settings.model_copy(update={"decide": "majority"}))

    def vote(case: Case, own: Sequence[Said]) -> float:
        # They may have sat in other runs' seats.
        return replay.vote(case.stored, [said.turn._replace(seat=0) for said in own]) or 0.0

    return list(map(vote, cases.listed, voters, strict=True))

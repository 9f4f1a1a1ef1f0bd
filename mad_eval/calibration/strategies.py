"""Strategies for the questions that have an ungated debate, each with its score and cost."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mad_eval import gates
from mad_eval.analysis.intervals import Estimate, estimate, paired_test
from mad_eval.calibration import replays
from mad_eval.calibration.cases import Cases
from mad_eval.calibration.fitting import Fit
from mad_eval.config import Rules
from mad_eval.cost import Cost
from mad_eval.gates import SIGNAL_GATES, SignalGate
from mad_eval.replay import Outcome
from mad_eval.replay.gating import Outcomes

_CURVE_POINTS = 41
_USUAL = Rules()


@dataclass(frozen=True)
class CurvePoint:
    threshold: float
    gated: float
    score: float
    cost: float
    """As a share of the ungated debate's."""


@dataclass(frozen=True)
class Strategy:
    name: str
    gated: float | None
    score: Estimate
    gap: Estimate | None
    """To the better of the lead alone and the ungated debate, question by question."""
    cost: float
    share: float
    """Of the ungated debate's cost."""


class Strategies:
    def __init__(self, cases: Cases) -> None:
        self._cases, listed, settings = cases, cases.listed, cases.settings
        self._lead = self._vote(1)
        self._whole = Outcomes.of(case.debate for case in listed if case.debate)
        better = max if listed[0].task.higher_is_better else min
        self._better = better(self._lead, self._whole, key=lambda one: one.scores.mean())
        by_lead = settings.model_copy(update={"decide": "lead"}).votes_on()[: len(settings.agents)]
        self._usual = replays.debated(cases, [weight or 0 for weight in by_lead])

    def baselines(self) -> list[Strategy]:
        return [
            self._strategy("Lead alone", self._lead),
            self._strategy("Ungated debate", self._whole),
        ]

    def gated(self, fitted: Fit | None) -> Iterator[Strategy]:
        usual = SIGNAL_GATES[_USUAL.gate]
        yield from self._with_rivals("Unfitted gate", usual, _USUAL.threshold, self._usual)
        if fitted:
            debates = replays.debated(self._cases, fitted.weights)
            yield from self._with_rivals("As fitted", fitted.signal_gate, fitted.threshold, debates)

    def curve(self, gate: SignalGate) -> list[CurvePoint]:
        if not (gating := replays.gating(self._cases, gate, self._usual)):
            return []
        thresholds = gating.thresholds()
        places = np.unique(np.linspace(0, len(thresholds) - 1, _CURVE_POINTS).round().astype(int))
        points = ((thresholds[place], gating.at(thresholds[place])) for place in places)
        return [
            CurvePoint(at, gating.share(at), float(own.scores.mean()), self._share(own.cost))
            for at, own in points
        ]

    def _with_rivals(
        self, name: str, gate: SignalGate, threshold: float, debates: Sequence[Outcome]
    ) -> Iterator[Strategy]:
        """They are a coin that passes as many, and the stored vote nearest in cost."""
        gating = replays.gating(self._cases, gate, debates)
        coin = replays.gating(self._cases, gates.NONE, debates)
        if not (gating and coin):
            return
        own, share = gating.at(threshold), gating.share(threshold)
        yield self._strategy(name, own, share)
        yield self._strategy("· random gate", coin.mixed(share), share)
        listed = self._cases.listed
        seats = zip(*(case.firsts for case in listed), strict=False)
        costs = [
            self._share(Cost.total(said.cost for said in seat) / len(listed)) for seat in seats
        ]
        size = 1 + int(np.argmin(abs(np.cumsum(costs) - self._share(own.cost))))
        yield self._strategy(f"· vote of {size}", self._vote(size))

    def _vote(self, size: int) -> Outcomes:
        voters = [case.firsts[:size] for case in self._cases.listed]
        costs = [Cost.total(said.cost for said in own) for own in voters]
        return Outcomes(np.array(replays.votes(self._cases, voters)), np.array(costs, dtype=float))

    def _share(self, cost: Cost) -> float:
        return cost.amount(self._cases.unit) / self._whole.cost.amount(self._cases.unit)

    def _strategy(self, name: str, own: Outcomes, gated: float | None = None) -> Strategy:
        better = self._better
        gap = None if own is better else paired_test(better.scores, own.scores).difference
        cost = own.cost.amount(self._cases.unit)
        return Strategy(name, gated, estimate(own.scores), gap, cost, self._share(own.cost))

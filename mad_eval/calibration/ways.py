"""Ways to answer the questions that have an ungated debate, each with its score and cost."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mad_eval.analysis.intervals import Estimate, Floats, estimate, paired_test
from mad_eval.calibration import replay
from mad_eval.calibration.cases import Case, Charges
from mad_eval.calibration.fitting import Fit
from mad_eval.calibration.replay import Gating, Outcomes
from mad_eval.config import Rules, Settings
from mad_eval.gates import SIGNAL_GATES, SignalGate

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
class Way:
    """One way to answer the questions that have an ungated debate."""

    name: str
    gated: float | None
    score: Estimate
    gap: Estimate | None
    """To the better of the lead alone and the ungated debate, question by question."""
    cost: float
    share: float
    """Of the ungated debate's cost."""


class Ways:
    def __init__(self, cases: Sequence[Case], settings: Settings) -> None:
        self._cases, self._rounds = cases, settings.rounds
        self._lead = Outcomes.of((case.lead.score, case.lead.charges) for case in cases)
        self._whole = Outcomes.of((c.debate.score, c.debate.charges) for c in cases if c.debate)
        better = max if cases[0].task.higher_is_better else min
        self._better = better(self._lead, self._whole, key=lambda way: way.scores.mean())
        by_lead = settings.model_copy(update={"decide": "lead"}).votes
        self._usual = self._debates([weight or 0 for weight in by_lead[: len(settings.agents)]])
        self._pool = min(len(case.firsts) for case in cases)

    def all(self, fitted: Fit | None) -> Iterator[Way]:
        yield self._way("Lead alone", self._lead)
        yield self._way("Ungated debate", self._whole)
        yield from self._gated(
            "Default gate", SIGNAL_GATES[_USUAL.gate], _USUAL.threshold, self._usual
        )
        if fitted:
            debates = self._debates(fitted.weights)
            yield from self._gated("As fitted", fitted.signal_gate, fitted.threshold, debates)

    def curve(self, gate: SignalGate) -> list[CurvePoint]:
        gating = Gating(self._cases, gate, self._usual)
        if np.isnan(gating.values).any():
            return []
        thresholds = gating.thresholds()
        places = np.unique(np.linspace(0, len(thresholds) - 1, _CURVE_POINTS).round().astype(int))
        points = ((thresholds[place], gating.at(thresholds[place])) for place in places)
        return [
            CurvePoint(at, gating.share(at), float(way.scores.mean()), self._share(way.costs))
            for at, way in points
        ]

    def _gated(
        self,
        name: str,
        gate: SignalGate,
        threshold: float,
        debates: Sequence[tuple[float, Charges]],
    ) -> Iterator[Way]:
        """With its rivals: a coin that passes as many, and the stored vote nearest in cost."""
        gating = Gating(self._cases, gate, debates)
        if np.isnan(gating.values).any():
            return
        own, share = gating.at(threshold), gating.share(threshold)
        yield self._way(name, own, share)
        coin = Gating(self._cases, SignalGate(lambda _: 0.0), debates).mixed(share)
        yield self._way("· random gate", coin, share)
        sizes = range(1, self._pool + 1)
        size = min(sizes, key=lambda count: abs(self._vote_cost(count) - own.costs.sum()))
        voters = [case.firsts[:size] for case in self._cases]
        votes = (replay.vote(*pair) for pair in zip(self._cases, voters, strict=True))
        outcomes = Outcomes.of(zip(votes, map(replay.charges, voters), strict=True))
        yield self._way(f"· vote of {size}", outcomes)

    def _vote_cost(self, size: int) -> float:
        return sum(sum(replay.charges(case.firsts[:size]).values()) for case in self._cases)

    def _debates(self, weights: Sequence[float]) -> list[tuple[float, Charges]]:
        return [replay.debated(case, weights, self._rounds) for case in self._cases]

    def _share(self, costs: Floats) -> float:
        return float(costs.sum() / self._whole.costs.sum())

    def _way(self, name: str, way: Outcomes, gated: float | None = None) -> Way:
        better = self._better
        gap = None if way is better else paired_test(better.scores, way.scores).difference
        cost, share = float(way.costs.mean()), self._share(way.costs)
        return Way(name, gated, estimate(way.scores), gap, cost, share)

"""What a run would have scored and cost with its gate at another threshold."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from mad_eval.analysis.intervals import Estimate, estimate_by_key
from mad_eval.analysis.loaded import LoadedRun
from mad_eval.config import Settings
from mad_eval.cost import FLAT, Cost
from mad_eval.errors import MadError
from mad_eval.gates import GATES, built_in
from mad_eval.replay import NotStored, Outcome
from mad_eval.replay.gating import Gating, passing_all


@dataclass(frozen=True)
class GatePoint:
    threshold: float
    gated: float
    """The share of questions on which the lead's answer stands."""
    score: float
    low: float | None
    """With `high`, the 95% interval of `score`."""
    high: float | None
    cost: Cost = field(metadata=FLAT)
    """For a question, on average."""


@dataclass(frozen=True)
class GateCurve:
    section: str
    gate: str
    highest: float
    """The highest threshold that the stored turns speak for: 1, or a gated run's own."""
    bounded: bool
    gating: Gating
    questions: Sequence[int] = field(repr=False)
    """A number for each debate, which those on one question share."""

    def at(self, threshold: float) -> GatePoint:
        """A threshold above `highest` is lowered to it."""
        return self.along([threshold])[0]

    def along(self, thresholds: Iterable[float]) -> list[GatePoint]:
        points = []
        by_share: dict[float, tuple[Estimate, Cost]] = {}
        for threshold in (min(threshold, self.highest) for threshold in thresholds):
            if (gated := self.gating.share(threshold)) not in by_share:
                outcomes = self.gating.at(threshold)
                found = estimate_by_key(self.questions, outcomes.scores.tolist())  # type: ignore[arg-type]
                assert found
                by_share[gated] = found, outcomes.cost
            score, cost = by_share[gated]
            points.append(GatePoint(threshold, gated, score.value, score.low, score.high, cost))
        return points


def gate_curve(run: LoadedRun, section: str | None = None) -> GateCurve:
    """`mean_prob` before an ungated run, or a gated run's own gate at lower thresholds.

    A threshold picked on this curve is tuned on these questions: report it on others.
    """
    name, settings = run.section(section), Settings.saved(run.row.settings)
    run.check_first_answers()
    problem = f"cannot move the gate on run {run.row.name}"
    ungated = all(debate.gate_value is None for debate in run.debates)
    gate = "mean_prob" if ungated else settings.gate
    if gate not in GATES:
        raise MadError(f"{problem}: code that a store names is never run, and its gate is your own")
    debates = [run.stored(debate) for debate in run.debates_in(name) if debate.score is not None]
    passed, debated, questions = [], [], []
    numbers: dict[str, int] = {}
    outcomes = passing_all(settings, built_in(settings)[gate]).play(debates)
    for debate, outcome in zip(debates, outcomes, strict=True):
        if isinstance(outcome, Outcome):
            passed.append(outcome)
            debated.append(run.outcome(debate.row))
            questions.append(numbers.setdefault(debate.row.key, len(numbers)))
        elif not isinstance(outcome, NotStored):
            raise MadError(f"{problem}: its lead gave no token probabilities")
    if not passed:
        raise MadError(f"{problem}: it has no scores, which a run gets when it ends")
    highest = 1.0 if ungated else settings.threshold
    return GateCurve(name, gate, highest, run.is_bounded(name), Gating(passed, debated), questions)

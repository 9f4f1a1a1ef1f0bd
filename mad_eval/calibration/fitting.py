"""Fitting a gate, its threshold and the agents' vote weights to scored questions."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
lazy from sklearn.linear_model import LogisticRegression

from mad_eval import gates
from mad_eval.calibration import replays
from mad_eval.calibration.cases import Case, Cases, player, rights
from mad_eval.config import Agent
from mad_eval.errors import MadError
from mad_eval.gates import SIGNAL_GATES, SignalGate
from mad_eval.replay.gating import Gating, Outcomes

COMBINED = ("resample", "mean_prob", "self_certainty", "content_prob")
"""Few, so that a hundred questions can fit them; and one probe at most, since each costs a turn."""
FEWEST = 10
"""Right answers, and wrong ones, to fit a combination."""
_LEAST_WEIGHT = 0.01


@dataclass(frozen=True)
class Fit:
    gate: str
    gate_weights: dict[str, float] | None
    threshold: float
    weights: Sequence[float]
    """Each seat's vote."""
    gated: float
    """On the questions fitted on, as is `spent`."""
    spent: float
    """As a share of the ungated debate's cost."""

    @property
    def signal_gate(self) -> SignalGate:
        return gates.fitted(self.gate_weights) if self.gate_weights else SIGNAL_GATES[self.gate]


def fit(cases: Cases, gate: str, budget: float) -> Fit:
    """The gate learns from every question; the threshold and weights, from those with a debate."""
    held, unit = cases.debated, cases.unit
    if not held.listed:
        raise MadError(
            "a threshold for a budget needs an ungated debate among the runs: add one made with "
            "`--model mad`, and not with stop=decided"
        )
    if gate != "fitted" and not _is_stored(held, gate):
        raise MadError(f"the runs lack what gate {gate} needs: run them with probe=true")
    weights = vote_weights(held.listed, cases.settings.agents)
    debates = replays.debated(held, weights)
    whole = Outcomes.of(case.debate for case in held.listed if case.debate).cost.amount(unit)
    # A probe may alone cost more than the budget.
    can_do_without = gate == "fitted" and _is_stored(cases, "mean_prob")
    for probing in (True, False) if can_do_without else (True,):
        combination = combine(cases, probing) if gate == "fitted" else None
        chosen = gates.fitted(combination) if combination else SIGNAL_GATES[gate]
        gating = replays.gating(held, chosen, debates)
        assert gating
        if (threshold := gating.threshold_for(budget * whole, unit)) is not None:
            threshold = _short(threshold, gating)
            spent = gating.at(threshold).cost.amount(unit) / whole
            return Fit(gate, combination, threshold, weights, gating.share(threshold), spent)
        least = gating.passed.cost.amount(unit) / whole
    raise MadError(
        f"--budget {budget:g}: the lead and gate {gate} cost {least:.2f} of the debate with no "
        "question debated; give a larger budget"
    )


def combine(cases: Cases, probing: bool = True) -> dict[str, float]:
    """A logistic regression of a right first answer on the stored gates, shrunk towards zero."""
    allowed = (name for name in COMBINED if probing or not SIGNAL_GATES[name].probes)
    if not (names := [name for name in allowed if _is_stored(cases, name)]):
        raise MadError("the runs hold no probabilities and no probes: run them with probe=true")
    right = rights(cases.listed, [case.lead.score for case in cases.listed])
    if min(right.sum(), (~right).sum()) < FEWEST:
        raise MadError(
            f"a fitted gate needs {FEWEST} right and {FEWEST} wrong first answers, and the runs "
            f"have {right.sum()} and {(~right).sum()}: add questions, or name another --gate"
        )
    values = np.array([replays.gate_values(cases, SIGNAL_GATES[name]) for name in names]).T
    centre, spread = values.mean(axis=0), np.maximum(values.std(axis=0), 1e-3)
    model = LogisticRegression().fit((values - centre) / spread, right)
    slopes = model.coef_[0] / spread
    found = {gates.BIAS: model.intercept_[0] - slopes @ centre} | dict(
        zip(names, slopes, strict=True)
    )
    return {name: round(float(weight), 4) for name, weight in found.items()}


def vote_weights(
    cases: Sequence[Case], agents: Sequence[Agent], first: bool = False
) -> list[float]:
    """The log odds that an agent's last or `first` answer is right, against a given wrong one.

    That is the best weighting for independent voters (Nitzan and Paroush). How many wrong answers
    there are to choose from is judged by how often two wrong agents say the same.
    """
    spoke: Counter[Agent] = Counter()
    right: Counter[Agent] = Counter()
    pairs = alike = 0
    heard = [(case, case.firsts if first else case.lasts) for case in cases]
    voters = [(case, said.score) for case, answers in heard for said in answers]
    marks = iter(rights([case for case, _ in voters], [score for _, score in voters]))
    for case, answers in heard:
        wrong = []
        for said in answers:
            spoke[said.agent] += 1
            if next(marks):
                right[said.agent] += 1
            else:
                wrong.append(said.turn.answer)
        for one, other in combinations(wrong, 2):
            pairs += 1
            alike += bool(one and other and case.stored.reader.same(one, other))
    chance = (alike + 1) / (pairs + 2)
    odds = [(right[a] + 1) / (spoke[a] - right[a] + 1) / chance for a in map(player, agents)]
    return [round(max(math.log(value), _LEAST_WEIGHT), 3) for value in odds]


def _is_stored(cases: Cases, gate: str) -> bool:
    return all(replays.passed(cases, SIGNAL_GATES[gate]))


def _short(threshold: float, gating: Gating) -> float:
    """With few digits, as long as it passes the same questions."""
    rounded = (round(threshold, places) for places in range(2, 18))
    return next(value for value in rounded if gating.share(value) == gating.share(threshold))

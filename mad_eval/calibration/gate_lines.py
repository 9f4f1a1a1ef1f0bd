"""Every gate, measured on one task's stored turns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from mad_eval.analysis.intervals import Estimate
from mad_eval.calibration import discrimination as tell
from mad_eval.calibration import replays
from mad_eval.calibration.cases import Cases
from mad_eval.calibration.strategies import CurvePoint, Strategies
from mad_eval.cost import Cost
from mad_eval.gates import SIGNAL_GATES, SignalGate


@dataclass(frozen=True)
class GateLine:
    name: str
    questions: int
    """Those whose stored turns give its value."""
    auroc: Estimate | None
    gain: Estimate | None
    """Its AUROC less that of `mean_prob` on the same questions."""
    calibration_error: float
    reliability: Sequence[tell.Bin]
    passes: float
    """The share above the usual threshold, or the fitted one."""
    cost: float
    """Of its probes, as a multiple of the lead's first answer."""
    curve: Sequence[CurvePoint]
    """Before a debate under `decide=lead`. Empty with no ungated debate."""


def gate_lines(
    cases: Cases,
    right: tell.Marks,
    gates: Mapping[str, tuple[SignalGate, float]],
    strategies: Strategies | None,
) -> Iterator[GateLine]:
    """`gates` come with their thresholds. One that no stored turn speaks for is left out."""
    usual = replays.gate_values(cases, SIGNAL_GATES["mean_prob"])
    for name, (gate, threshold) in gates.items():
        values = replays.gate_values(cases, gate)
        if not (known := ~np.isnan(values)).any():
            continue
        own = list(compress(cases.listed, known))
        values, marks, base = values[known], right[known], usual[known]
        bins = tell.reliability(values, marks)
        spent = Cost.total(outcome.cost for outcome in replays.passed(cases, gate) if outcome)
        lead = Cost.total(case.lead.cost for case in own).amount(cases.unit)
        comparable = name != "mean_prob" and not np.isnan(base).any()
        yield GateLine(
            name,
            questions=len(own),
            auroc=tell.auroc(values, marks),
            gain=tell.auroc_gain(values, base, marks) if comparable else None,
            calibration_error=tell.calibration_error(bins),
            reliability=bins,
            passes=float(np.mean(values > threshold)),
            cost=(spent.amount(cases.unit) - lead) / (lead or 1),
            curve=strategies.curve(gate) if strategies else (),
        )

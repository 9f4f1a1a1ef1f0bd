"""Gates: how sure the lead's first answer is, from 0 to 1."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from mad_eval.config import Rules
from mad_eval.errors import MadError, suggest
from mad_eval.gates import probes, signals
from mad_eval.gates.signals import Evidence
from mad_eval.protocols import Panel
from mad_eval.records import Turn

BIAS = "bias"


@dataclass(frozen=True)
class SignalGate:
    """A signal, and the probes that must be taken before it can be read."""

    signal: Callable[[Evidence], float | None]
    probes: tuple[str, ...] = ()

    async def __call__(self, panel: Panel, turn: Turn) -> float:
        await probes.take(panel, self.probes)
        value = self.signal(Evidence(turn, panel.probes, panel.question.reader))
        if value is None:
            settings = panel.settings
            needed = "whole distributions" if turn.confidence else "token probabilities"
            raise MadError(
                f"gate={settings.gate} needs {needed}, and {settings.agents[0].model} gave none: "
                "use gate=consistency, which works without"
            )
        return value


SIGNAL_GATES = {
    "cross_check": SignalGate(partial(signals.confirmed, "cross_check"), ("cross_check",)),
    "consistency": SignalGate(partial(signals.confirmed, "resample"), ("resample",)),
    "mean_prob": SignalGate(signals.mean_prob),
    "window": SignalGate(signals.window),
    "entropy": SignalGate(signals.entropy),
    "self_certainty": SignalGate(signals.self_certainty),
    "answer_prob": SignalGate(signals.answer_prob),
    "option_prob": SignalGate(signals.option_prob, ("at_once",)),
    "content_prob": SignalGate(signals.content_prob),
    "stated": SignalGate(signals.stated, ("stated",)),
    "snap": SignalGate(signals.snap, ("snap",)),
    "resample": SignalGate(partial(signals.agreeing, "resample"), ("resample",)),
    "agreement": SignalGate(partial(signals.agreeing, "agreement"), ("agreement",)),
}
NONE = SignalGate(lambda _: 0.0)
GATES = (*SIGNAL_GATES, "fitted", "none")


def fitted(weights: Mapping[str, float]) -> SignalGate:
    """A logistic combination of other gates' values."""
    for name in weights.keys() - {BIAS, *SIGNAL_GATES}:
        raise MadError(f"gate_weights: no gate {name}; {suggest(name, SIGNAL_GATES)}")
    parts = [(SIGNAL_GATES[name], weight) for name, weight in weights.items() if name != BIAS]

    def signal(evidence: Evidence) -> float | None:
        total = weights.get(BIAS, 0.0)
        for gate, weight in parts:
            if (value := gate.signal(evidence)) is None:
                return None
            total += weight * value
        return (1 + math.tanh(total / 2)) / 2

    return SignalGate(signal, tuple(probe for gate, _ in parts for probe in gate.probes))


def built_in(rules: Rules) -> dict[str, SignalGate]:
    """Every gate of `GATES`, as these rules set it up."""
    if rules.gate == "fitted" and not rules.gate_weights:
        raise MadError("gate=fitted needs gate_weights: `mad-eval calibrate` writes a panel file")
    others = {"fitted": fitted(dict(rules.gate_weights or ())), "none": NONE}
    return SIGNAL_GATES | others

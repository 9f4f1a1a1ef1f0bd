"""The panel file that a calibration writes."""

import io
from typing import Any

from ruamel.yaml import YAML

from mad_eval.calibration.cases import Cases
from mad_eval.calibration.fitting import Fit, vote_weights
from mad_eval.calibration.panels import rank
from mad_eval.config import Rules
from mad_eval.config.settings import MARK

_HEADING = """\
# Written by `mad-eval calibrate`, for `lm_eval --model mad_hetero --model_args panel=THIS_FILE`.
# A run refuses the questions marked under fitted_on, since its score on them would be too good.
"""
_DEBATE_RULES = Rules.model_fields.keys() - {"gate", "threshold", "gate_weights", "probe", "seed"}


def panel_text(cases: Cases, fitted: Fit | None, size: int) -> str | None:
    """`None` if there is neither a fit nor a choice of panels."""
    settings: dict[str, Any] = {}
    if fitted:
        agents, weights = cases.settings.agents, fitted.weights
        settings = cases.settings.model_dump(include=_DEBATE_RULES, exclude_defaults=True)
        settings |= {"decide": "weighted", "stop": "decided"}
        settings |= {"gate": fitted.gate, "threshold": fitted.threshold}
        if fitted.gate_weights:
            settings["gate_weights"] = fitted.gate_weights
    elif cases.debated.listed and cases.settings.rounds > 1:
        return None
    elif (ranking := rank(cases, size)) and ranking.panels:
        agents = tuple(cases.agents[player] for player in ranking.panels[0].agents)
        weights = vote_weights(cases.listed, agents, first=True)
    else:
        return None
    listed = [
        agent.model_dump(mode="json", exclude_defaults=True) | {"weight": weight}
        for agent, weight in zip(agents, weights, strict=True)
    ]
    marks = " ".join(sorted(key[:MARK] for key in cases.keys))
    text = io.StringIO()
    YAML().dump({"agents": listed, **settings, "fitted_on": marks}, text)
    return _HEADING + text.getvalue()

"""The slow reads. A child process can import these without Textual."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from mad_eval import analysis
from mad_eval.analysis.loaded import with_provisional
from mad_eval.analysis.persuasion import Sway, persuasion
from mad_eval.store import Store
lazy from mad_eval.analysis.comparison import Comparison
lazy from mad_eval.analysis.pairing import Disagreement
lazy from mad_eval.analysis.provisional import Provisional, provisional_scores
lazy from mad_eval.analysis.rounds import Dynamics
lazy from mad_eval.analysis.summary import Section, Summary
lazy from mad_eval.analysis.thresholds import GateCurve, GatePoint


def opened[Result](path: Path, reader: Callable[..., Result], *args: Any, **kwargs: Any) -> Result:
    with Store(path) as store:
        return reader(store, *args, **kwargs)


def comparison(store: Store, runs: Sequence[str], baseline: str | None) -> Comparison:
    return analysis.compare(store, runs, baseline)


def course(store: Store, run: str, section: str) -> tuple[Section, Dynamics]:
    """A run's routes and rounds."""
    loaded = analysis.load_run(store, run)
    [routes] = analysis.summarize(store, loaded, section).sections
    return routes, analysis.dynamics(loaded, section)


def differences(store: Store, first: str, second: str, section: str) -> list[Disagreement]:
    runs = analysis.load_run(store, first), analysis.load_run(store, second)
    return analysis.disagreements(*runs, section)


def curve(store: Store, run: str, section: str) -> tuple[GateCurve, list[GatePoint]]:
    """At each hundredth, and at the highest threshold."""
    found = analysis.gate_curve(analysis.load_run(store, run), section)
    thresholds = [step / 100 for step in range(100) if step / 100 < found.highest]
    return found, found.along([*thresholds, found.highest])


def summary(store: Store, run: str) -> Summary:
    return analysis.summarize(with_provisional(store), run)


def sways(store: Store, run: str) -> list[Sway]:
    return persuasion(analysis.load_run(with_provisional(store), run))


def so_far(store: Store, run: str) -> list[Provisional]:
    return provisional_scores(analysis.load_run(with_provisional(store), run))

"""How an unfinished run is doing, so that a poor one can be abandoned."""

from dataclasses import dataclass

from mad_eval.analysis.intervals import Estimate, estimate_by_key
from mad_eval.analysis.loaded import LoadedRun


@dataclass(frozen=True)
class Provisional:
    """Our reader's score over a section's ended debates."""

    section: str
    right: int
    wrong: int
    score: Estimate


def provisional_scores(run: LoadedRun) -> list[Provisional]:
    """For a run loaded `with_provisional`. A task with no single gold answer has none."""
    found = []
    for name, (task, *_) in run.sections.items() if run.row.status != "finished" else ():
        debates = [debate for debate in run.debates_in(name) if debate.gold is not None]
        scores = [debate.score for debate in debates]
        # A task that has its metric is being given its real scores.
        if not task.metric and (score := estimate_by_key([d.key for d in debates], scores)):
            found.append(Provisional(name, scores.count(1), scores.count(0), score))
    return found

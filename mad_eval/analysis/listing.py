"""Every run in a store, with its progress."""

from dataclasses import dataclass

from mad_eval.analysis.loaded import reported, seat_models, sections_of, share
from mad_eval.cost import total
from mad_eval.store import RunRow, Store
from mad_eval.store.tallies import open_answers, task_tallies


@dataclass(frozen=True)
class Headline:
    """A task's or a group's score: the harness's own, or else the mean over its questions."""

    section: str
    metric: str | None
    score: float | None
    bounded: bool


@dataclass(frozen=True)
class RunLine:
    run: RunRow
    models: tuple[str, ...]
    done: int
    """Debates that have ended, of `run.questions`."""
    under_way: int
    """Debates that have an answer, and have not ended."""
    share_done: float
    """An open debate counts by the answers that it has, since a batch of them ends together."""
    seconds_left: float | None
    """At the pace so far. Known only for a running run that has an answer and is not retrying."""
    tokens_per_second: float | None
    """Tokens written, leaving out the turns that came from the store."""
    gated: float | None
    """The share of ended debates that the gate let skip. `None` if the run has no gate."""
    headlines: tuple[Headline, ...]

    @property
    def share_ended(self) -> float:
        return share(self.done, self.run.questions) or 0.0


def list_runs(store: Store) -> list[RunLine]:
    """Newest first."""
    return [run_line(store, run) for run in store.runs()]


def run_line(store: Store, run: RunRow | str) -> RunLine:
    row = store.run(run) if isinstance(run, str) else run
    tallies = {tally.task: tally for tally in task_tallies(store, row.id)}
    done = sum(tally.ended for tally in tallies.values())
    has_gate = any(tally.gate_values for tally in tallies.values())
    results, headlines = store.results(row.id) or {}, []
    for name, tasks in sections_of(store.tasks(row.id)).items():
        score = reported(results, name, tasks[0])
        if score is None and (row.status == "finished" or store.provisional):
            own = [tallies[task.name] for task in tasks if task.name in tallies]
            score = share(sum(t.score for t in own), sum(t.scored for t in own))
        bounded = score is not None and store.scores_are_bounded(row.id, [t.name for t in tasks])
        headlines.append(Headline(name, tasks[0].metric, score, bounded))
    answers = [] if row.status == "finished" else open_answers(store, row.id)
    most = len(row.settings["agents"]) * row.settings["rounds"]
    # A protocol of the user's own may take more turns than the settings suggest.
    progress = done + sum(min(count / most, 1) for count in answers)
    speed = share(total(t.tokens_written for t in tallies.values()), row.seconds)
    left = share(row.seconds * (row.questions - progress), progress)
    return RunLine(
        row,
        seat_models(row),
        done,
        len(answers),
        share_done=share(progress, row.questions) or 0.0,
        seconds_left=left if row.state == "running" else None,
        tokens_per_second=None if row.state == "retrying" else speed,
        gated=share(sum(tally.gated for tally in tallies.values()), done) if has_gate else None,
        headlines=tuple(headlines),
    )

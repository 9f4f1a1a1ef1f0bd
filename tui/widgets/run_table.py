"""The rows of the list of runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from textual.content import Content

from mad_eval.analysis.listing import RunLine, run_line
from mad_eval.analysis.loaded import with_provisional
from mad_eval.store import Store
from mad_eval.text import duration, panel_text, percent, score_text
from mad_eval.tui.launching.launcher import Launch, Launcher, failure_in
from mad_eval.tui.themes import colour_of
from mad_eval.tui.widgets.run_details import when
from mad_eval.tui.widgets.table import Column
from mad_eval.tui.wording import line, muted, state

LETTERS = ascii_uppercase
"""What the runs of a comparison are called in tables and plots."""


@dataclass(frozen=True)
class Entry:
    """A run of the store, or a launch that has not reached it."""

    id: str
    name: str
    status: str
    started: float
    listed: RunLine | None = None
    launch: Launch | None = None
    failure: str = ""

    @property
    def is_live(self) -> bool:
        return self.status in ("starting", "running", "retrying", "scoring")

    @property
    def tasks(self) -> str:
        return ", ".join(h.section for h in self.listed.headlines) if self.listed else ""

    def mentions(self, words: str) -> bool:
        about = [self.id, self.name, self.status, self.tasks]
        about += [self.listed.run.method_name, *self.listed.models] if self.listed else []
        return all(word in " ".join(about).casefold() for word in words.casefold().split())


def read_entries(path: Path, launcher: Launcher, known: Sequence[Entry] = ()) -> list[Entry]:
    """Newest first. A run whose row is as it was in `known` is not counted again."""
    counted = {entry.id: entry.listed for entry in known if entry.listed}
    listing = []
    if path.exists():
        with Store(path) as store:
            with_provisional(store)
            for run in store.runs():
                old = counted.get(run.id)
                listing.append(old if old and old.run == run else run_line(store, run))
    entries = []
    for launch in launcher.pending(listed.run for listed in listing):
        failure = next((entry.failure for entry in known if entry.id == launch.id), "")
        if not failure and not launch.process():
            failure = failure_in(launcher.tail(launch.id))
        status = "failed" if failure else "starting"
        entries.append(
            Entry(launch.id, launch.title, status, launch.started, None, launch, failure)
        )
    return entries + [Entry(r.run.id, r.run.name, r.run.state, r.run.started, r) for r in listing]


def letter(place: int) -> Content:
    return Content.styled(LETTERS[place], f"bold {colour_of(place)}")


def run_columns(marks: Sequence[str], entries: Sequence[Entry]) -> list[Column[Entry]]:
    """`marks` holds the ids of the runs chosen for comparison, and may change later."""

    def of_run(cell: Callable[[RunLine], Content | str]) -> Callable[[Entry], Content | str]:
        return lambda entry: cell(entry.listed) if entry.listed else ""

    def widest(cell: Callable[[Entry], str], most: int) -> int:
        return min(max([6, *(len(cell(entry)) for entry in entries)]), most)

    def by(figure: Callable[[RunLine], Any]) -> Callable[[Entry], Any]:
        return lambda entry: figure(entry.listed) if entry.listed else None

    def column(title: str, path: str, cell: Callable[[Any], Content | str], **how: Any) -> Column:
        """Of the run's figure at `path`."""
        figure = attrgetter(path)
        return Column(title, of_run(lambda listed: cell(figure(listed))), order=by(figure), **how)

    name, tasks, status, started = map(attrgetter, ("name", "tasks", "status", "started"))
    score = by(lambda listed: next((h.score for h in listed.headlines), None))
    return [
        Column("", lambda e: letter(marks.index(e.id)) if e.id in marks else muted("·"), 1),
        Column("Run", lambda e: line(e.name, "bold"), widest(name, 24), grow=1, order=name),
        column("Method", "run.method_name", str, width=12, drop=1),
        column("Panel", "models", lambda m: muted(panel_text(m)), width=24, grow=5, drop=4),
        Column("Tasks", tasks, widest(tasks, 14), grow=2, order=tasks),
        Column("Score", _scores, widest(_scores, 13), grow=1, order=score),
        Column("Status", _status, 14, order=status),
        column("Questions", "run.questions", "{:,}".format, width=10, right=True, drop=3),
        column("Gated", "gated", percent, width=6, right=True, drop=6),
        column("Time", "run.seconds", duration, width=7, right=True, drop=5),
        Column("Started", lambda entry: muted(when(entry.started)), 12, drop=2, order=started),
    ]


def _scores(entry: Entry) -> str:
    """A tilde marks a provisional one."""
    rough = "" if entry.status == "finished" else "~"
    return " ".join(
        rough * (headline.score is not None) + score_text(headline.score, headline.bounded)
        for headline in (entry.listed.headlines if entry.listed else ())
    )


def _status(entry: Entry) -> Content:
    listed = entry.listed
    if listed and entry.status in ("running", "stopped"):
        return state(entry.status) + muted(f" {percent(listed.share_ended)}")
    return state(entry.status)

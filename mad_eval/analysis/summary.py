"""One run's totals, and the poster's table of routes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from mad_eval.analysis.debates import debate_name
from mad_eval.analysis.loaded import LoadedRun, load_run, mean, reported
from mad_eval.cost import FLAT, Cost, total
from mad_eval.store import DebateRow, RunRow, Store

_ROWS: dict[str | None, str] = {"direct": "debated"}
"""What a gate doubts counts as debated, though a protocol may then hold no debate."""
_IDLE: dict[float, Literal["all", "none"]] = {1: "all", 0: "none"}


@dataclass(frozen=True)
class Totals:
    """Over the debates that have ended, but a whole run's cost has all. `None` is unknown."""

    questions: int
    cost: Cost = field(metadata=FLAT)
    gated: float
    """The share of questions that the gate let skip the debate."""
    tokens_computed: int | None
    """What this run really computed: less stored turns and cached prefixes."""
    seconds: float
    abstentions: int
    """Verdicts with no answer."""
    guesses: int
    """Of those, the multiple-choice ones, for which the harness got a seeded guess."""
    abstained_turns: int
    forced_turns: int
    truncated_turns: int
    shortened_turns: int
    filtered_turns: int
    filtered: tuple[str, ...]
    """The debates in which a content filter stopped a turn, as `TASK:NUMBER`."""
    lead_alone: tuple[str, ...]
    """The tasks of free text that the lead answered alone, since the method counts answers."""


@dataclass(frozen=True)
class RouteLine:
    route: str
    questions: int
    share: float
    score: float | None
    reader_score: float | None
    lead_score: float | None
    """What the lead's first answers scored on the same questions."""
    cost: Cost = field(metadata={"flat": "mean_"})
    """For a question, on average."""


@dataclass(frozen=True)
class Section:
    """A task, or a group's tasks with their questions pooled."""

    name: str
    metric: str | None
    filter: str | None
    higher_is_better: bool
    bounded: bool
    """Its scores lie from 0 to 1."""
    routes: tuple[RouteLine, ...]
    """`gated` or `voted` if the run has such, and then `debated`; last, `overall`."""
    harness_score: float | None
    """The harness's own figure, where it is not the mean over the questions."""
    idle_gate: Literal["all", "none"] | None
    """Whether the gate passed all of two or more questions, or none, and so chose nothing."""


@dataclass(frozen=True)
class Summary:
    store: Path
    run: RunRow
    totals: Totals
    sections: tuple[Section, ...]


def summarize(store: Store, run: str | LoadedRun, section: str | None = None) -> Summary:
    """Of the whole run, or of one of its tasks or groups."""
    loaded = load_run(store, run) if isinstance(run, str) else run
    has_gate = any(debate.gate_value is not None for debate in loaded.debates)
    has_vote = any(debate.route == "voted" for debate in loaded.debates)
    early = ["gated"] * has_gate + ["voted"] * has_vote
    routes = [*early, "debated", "overall"] if early else ["overall"]
    sections = []
    chosen = {section: loaded.tasks_in(loaded.section(section))} if section else loaded.sections
    for name, (task, *_) in chosen.items():
        if debates := loaded.debates_in(name):
            lines = tuple(_route_line(loaded, route, debates) for route in routes)
            theirs = other_aggregate(loaded, name)
            idle = _IDLE.get(lines[0].share) if has_gate and len(debates) > 1 else None
            scoring = task.metric, task.filter, task.higher_is_better, loaded.is_bounded(name)
            sections.append(Section(name, *scoring, lines, theirs, idle))
    totals = totals_of(loaded, loaded.debates_in(section) if section else loaded.debates)
    if not section and loaded.row.status != "finished":
        # Open debates have been paid for too, and a cap counts them.
        tallies = loaded.tallies.values()
        computed = total(tally.tokens_computed for tally in tallies)
        totals = replace(
            totals,
            cost=Cost.total(tally.cost for tally in tallies),
            tokens_computed=None if computed is None else int(computed),
        )
    return Summary(store.path, loaded.row, totals, tuple(sections))


def other_aggregate(run: LoadedRun, section: str) -> float | None:
    """The harness's figure for a section, if it weighs tasks equally or is not a mean at all."""
    task = run.tasks_in(section)[0]
    theirs = reported(run.results, section, task)
    ours = mean(debate.score for debate in run.debates_in(section) if not debate.repeat)
    if theirs is None or ours is None or math.isclose(theirs, ours, abs_tol=1e-9):
        return None
    return theirs


def totals_of(run: LoadedRun, debates: Sequence[DebateRow]) -> Totals:
    """For some of a run's debates. The run's time is shared out by the tokens computed."""
    free_text = {task.name for task in run.tasks.values() if task.reader == "text"}
    tallies = [run.tallies[debate.id] for debate in debates]
    voted = [(d, t) for d, t in zip(debates, tallies, strict=True) if d.task not in free_text]
    computed = total(tally.tokens_computed for tally in tallies)
    part = 1.0
    if len(debates) < len(run.debates):
        whole = total(tally.tokens_computed for tally in run.tallies.values())
        part = (computed or 0) / whole if whole else len(debates) / len(run.debates)
    return Totals(
        questions=len(debates),
        cost=Cost.total(tally.cost for tally in tallies),
        gated=mean(debate.route == "gated" for debate in debates) or 0.0,
        tokens_computed=None if computed is None else int(computed),
        seconds=run.row.seconds * part,
        abstentions=sum(debate.answer is None for debate, _ in voted),
        guesses=sum(debate.guess is not None for debate in debates),
        abstained_turns=sum(tally.abstained for _, tally in voted),
        forced_turns=sum(tally.forced for tally in tallies),
        truncated_turns=sum(tally.truncated for tally in tallies),
        shortened_turns=sum(tally.shortened for tally in tallies),
        filtered_turns=sum(tally.filtered for tally in tallies),
        filtered=tuple(debate_name(d) for d, t in zip(debates, tallies, strict=True) if t.filtered),
        lead_alone=tuple(
            sorted({d.task for d in debates} & {*run.row.harness.get("lead_alone", ())})
        ),
    )


def _route_line(run: LoadedRun, route: str, debates: Sequence[DebateRow]) -> RouteLine:
    taken = [d for d in debates if route == "overall" or route == _ROWS.get(d.route, d.route)]
    tallies = [run.tallies[debate.id] for debate in taken]
    return RouteLine(
        route,
        questions=len(taken),
        share=len(taken) / len(debates),
        score=mean(debate.score for debate in taken),
        reader_score=mean(debate.reader_score for debate in taken),
        lead_score=mean(tally.lead_score for tally in tallies),
        cost=Cost.total(tally.cost for tally in tallies) / len(taken),
    )

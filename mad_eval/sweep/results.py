"""A sweep's finished cells, scored and tested by `analysis`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from more_itertools import map_reduce

from mad_eval.analysis.comparison import Difference, SectionComparison
from mad_eval.analysis.summary import RouteLine, summarize
from mad_eval.errors import MadError
from mad_eval.export.harness_results import harness_results
from mad_eval.export.scorecard import Scorecard
from mad_eval.methods import METHODS
from mad_eval.report.naming import model_names, panel_text
from mad_eval.store import Store
from mad_eval.sweep.cells import Cell, details_text
from mad_eval.sweep.curves import Curve, Line, curves
from mad_eval.sweep.journal import Journal
from mad_eval.sweep.plan import EQUAL_VOTE
from mad_eval.sweep.verdicts import FAMILIES, Field, in_order, tested

_UNEVEN = (
    "Each cell stopped once its comparisons were decided, so a score is on its own questions, "
    "and its interval does not allow for the stopping: judge by the gaps."
)


@dataclass(frozen=True)
class Routes:
    """The poster's table, for one run of a gated method."""

    label: str
    on_grid: bool
    seed: int
    lines: tuple[RouteLine, ...]


@dataclass(frozen=True)
class TaskResults:
    name: str
    metric: str | None
    filter: str | None
    higher_is_better: bool
    bounded: bool
    questions: int
    limited: bool
    """It has more questions than those, and its caveats say how many."""
    caveats: tuple[str, ...]
    lines: tuple[Line, ...]
    routes: tuple[Routes, ...]
    curves: tuple[Curve, ...]
    verdicts: tuple[Difference, ...] = ()
    """Each method against its rivals; see `pairs.verdict_pairs`."""
    variations: tuple[Difference, ...] = ()
    """Each `vary` setting against the grid's own. The two kinds are corrected apart."""


@dataclass(frozen=True)
class Results:
    folder: Path
    store: Path
    panels: tuple[str, ...]
    cells: tuple[Cell, ...]
    tasks: tuple[TaskResults, ...]
    notes: tuple[str, ...]


def read_results(folder: Path, moved: str | Path | None = None) -> Results:
    journal = Journal.read(folder)
    if not journal.cells:
        raise MadError(f"no cell of {folder} has finished: run the sweep first")
    cells = in_order(journal.cells)
    notes = [f"Left out: {reason}." for reason in dict.fromkeys(journal.left_out)]
    if len(cells) < journal.planned:
        notes.append(f"Unfinished: {len(cells)} of {journal.planned} cells have run.")
    tasks: dict[str, TaskResults] = {}
    with Store(moved or journal.store) as store:
        by_task = map_reduce(journal.cells, lambda cell: cell.task)
        fields = {task: Field(store, own) for task, own in by_task.items()}
        for task, field in fields.items():
            if not (sections := {section.name: section for section in _sections(field)}):
                notes.append(f"{task} is left out: it has no score for each question.")
            tasks |= sections
        for family in FAMILIES:
            tests = tested(list(fields.values()), family, journal.against, journal.margin)
            for name, pairs in map_reduce(
                tests, lambda t: t.section.name, lambda t: t.pair
            ).items():
                tasks[name] = replace(tasks[name], **{family: tuple(pairs)})  # type: ignore[arg-type]
    notes += [_UNEVEN] * (journal.margin is not None)
    listed = tuple(tasks.values())
    return Results(folder, store.path, _panels(cells), tuple(cells), listed, tuple(notes))


def _sections(field: Field) -> Iterator[TaskResults]:
    """One, unless a group's tasks have different metrics."""
    alone = [(label, section) for label in field.cells for section in field.compare(label)]
    fixed = details_text(next(iter(field.cells.values())).points[0].fixed)
    for name, own in map_reduce(alone, lambda pair: pair[1].name).items():
        lines = [Line(field.cells[label], s.standings[0], s.questions) for label, s in own]
        section: SectionComparison
        furthest, section = max(own, key=lambda pair: pair[1].questions)
        card = Scorecard.read(harness_results(field.store, field.runs[furthest][0].row.id))
        entries = [entry for entry in card.entries if entry.task == name]
        caveats = [caveat for entry in entries for caveat in entry.caveats]
        if (least := min(line.questions for line in lines)) < section.questions:
            caveats.append(f"some cells stopped sooner, the first after {least:,}")
        yield TaskResults(
            *(name, section.metric, section.filter, section.higher_is_better),
            bounded=all(one.bounded for _, one in own),
            questions=section.questions,
            limited=any(entry.is_limited for entry in entries),
            caveats=(*caveats, f"with {fixed}") if fixed else tuple(caveats),
            lines=tuple(lines),
            routes=tuple(_routes(field, name)),
            curves=tuple(curves(name, lines, field.runs)),
        )


def _routes(field: Field, name: str) -> Iterator[Routes]:
    for label, cell in field.cells.items():
        for run, loaded in zip(cell.runs, field.runs[label], strict=True):
            is_gated = cell.settings.gate != "none"
            for section in summarize(field.store, loaded).sections if is_gated else ():
                if section.name == name and len(section.routes) > 1:
                    yield Routes(label, cell.on_grid, run.seed, section.routes)


def _panels(cells: Sequence[Cell]) -> tuple[str, ...]:
    names = model_names((agent for cell in cells for agent in cell.settings.agents), short=True)
    listed = [cell.settings for cell in cells if cell.on_grid and cell.method != EQUAL_VOTE]
    # A method with a size of its own does not show the panel.
    seated = [own.agents for own in [s for s in listed if not METHODS[s.method].agents] or listed]
    panels = [agents for agents in seated if len(agents) > 1] or seated
    return tuple(dict.fromkeys(panel_text(agents, names) for agents in panels))

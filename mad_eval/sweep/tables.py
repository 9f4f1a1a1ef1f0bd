"""A sweep's tables, as people read them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from mad_eval.cost import Unit
from mad_eval.methods import DEBATE
from mad_eval.report.comparison import gap_table, score_table, tests_note
from mad_eval.report.summary import heading, route_columns
from mad_eval.report.table import Column, Table, stacked
from mad_eval.sweep.curves import POOL, Line, pareto_front, repeats
from mad_eval.sweep.plan import EQUAL_VOTE, LABELS
from mad_eval.sweep.results import Results, TaskResults
from mad_eval.text import counted, estimate_text

_LEFT_OUT_IN_BRIEF = ("By our reader", "Calls", "Dollars", "Truncated", "No answer")


def all_tables(results: Results) -> list[Table[Any]]:
    tables = [
        methods_table(results),
        tests_table(results, "verdicts", "Which method won?"),
        routes_table(results),
        *map(task_table, results.tasks),
        *(table for task in results.tasks for table in curve_tables(task)),
        tests_table(results, "variations", "Did a change of setting help?"),
    ]
    return [tables[0], *(table for table in tables[1:] if table.rows)]


def methods_table(results: Results) -> Table[str]:
    """The paper's table: a row for each method and a column for each task."""
    scores = {
        task.name: {
            line.standing.label: estimate_text(line.standing.score, task.bounded)
            for line in task.lines
            if line.cell.on_grid
        }
        for task in results.tasks
    }
    seeds = len(results.cells[0].runs)
    notes = [
        f"Panel: {'; '.join(results.panels)}.",
        "Scores from 0 to 1 are percentages. Brackets hold the 95% interval"
        + (f" of the mean over {seeds} seeds, clustered by question." if seeds > 1 else "."),
        *(f"{task.name}: {_about(task)}." for task in results.tasks),
        *results.notes,
    ]
    return replace(_crossed("Scores", "Method", scores), notes=notes)


def task_table(task: TaskResults, brief: bool = False) -> Table[Any]:
    """Every cell of a task with its cost. `brief` fits a terminal."""
    title = heading(task.name, task.metric, task.filter, task.higher_is_better)
    repeated = repeats(task.lines)
    standings = [line.standing for line in task.lines if line.standing.label not in repeated]
    # Which cell took the time is an accident of their order.
    table = score_table(title, standings, task.bounded).without("Time")
    if all(standing.cost.flops is None for standing in standings):
        table = table.without("FLOPs")
    if len(set((asked := {x.standing.label: x.questions for x in task.lines}).values())) > 1:
        counts: Column[Any] = Column("Questions", lambda standing: f"{asked[standing.label]:,}")
        table = replace(table, columns=[table.columns[0], counts, *table.columns[1:]])
    faults = [
        sum(getattr(line.standing, name) * len(line.cell.runs) for line in task.lines)
        for name in ("abstentions", "truncated_turns")
    ]
    front = [line.standing.label for line in pareto_front(task.lines, task.higher_is_better)]
    notes = [
        f"{_about(task)}. Costs are for one question.",
        f"On the Pareto front, from the cheapest: {'; '.join(front)}.",
        *(_vote_note(task, line) for line in task.lines if line.cell.method == EQUAL_VOTE),
        *(f"{label} has the score and cost of {first}." for label, first in repeated.items()),
        f"In all: {faults[0]:,.0f} verdicts with no answer, {faults[1]:,.0f} truncated turns."
        if brief
        else "No answer counts verdicts and Truncated counts turns, in one run.",
    ]
    return replace(table.without(*_LEFT_OUT_IN_BRIEF) if brief else table, notes=notes)


def tests_table(results: Results, kind: str, title: str) -> Table[Any]:
    parts = [
        ({"Task": task.name}, gap_table(title, getattr(task, kind), task.bounded))
        for task in results.tasks
    ]
    return stacked(title, parts, [tests_note([pair for _, part in parts for pair in part.rows])])


def routes_table(results: Results) -> Table[Any]:
    seeded = len(results.cells[0].runs) > 1
    parts = [
        (
            {"Task": task.name, "Run": routes.label + f", seed {routes.seed}" * seeded},
            Table("", route_columns(routes.lines, task.bounded), routes.lines),
        )
        for task in results.tasks
        for routes in task.routes
        if routes.on_grid
    ]
    return stacked("Score and cost by route", parts).without("Questions", "By our reader")


def curve_tables(task: TaskResults) -> Iterator[Table[str]]:
    for axis in dict.fromkeys(curve.axis for curve in task.curves):
        curves = [curve for curve in task.curves if curve.axis == axis]
        # A pool has every size, so it gives the order.
        curves.sort(key=lambda curve: curve.method != POOL)
        scores = {
            curve.label: {at: estimate_text(one, task.bounded) for at, one in curve.scores.items()}
            for curve in curves
        }
        yield _crossed(f"{task.name} by {axis}", axis, scores)


def _crossed(title: str, first: str, cells: Mapping[str, Mapping[str, str]]) -> Table[str]:
    """`cells` are by column, then by row."""
    columns: list[Column[str]] = [Column(first, str, words=True)]
    columns += [Column(header, column.get) for header, column in cells.items()]
    return Table(title, columns, list(dict.fromkeys(row for own in cells.values() for row in own)))


def _about(task: TaskResults) -> str:
    size = [] if task.limited else [counted(task.questions, "question")]
    text = "; ".join([*size, *task.caveats])
    return text[0].upper() + text[1:]


def _vote_note(task: TaskResults, vote: Line) -> str:
    point = vote.cell.points[0]
    rival = next(
        x for x in task.lines if x.cell.method == vote.cell.rival and point in x.cell.points
    )
    costs = vote.standing.cost, rival.standing.cost
    unit = Unit.known_for(costs)
    ratio = costs[0].amount(unit) / costs[1].amount(unit)
    agents = counted(len(vote.cell.settings.agents), "agent")
    whose = "the debate's" if rival.cell.kind == LABELS[DEBATE] else f"{rival.cell.kind}'s"
    return f"{vote.standing.label}: {agents}, who spent {ratio:.0%} of {whose} {unit.label}."

"""What is said of one run: under the list of runs, and above its progress."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

from textual.content import Content

from mad_eval.analysis.listing import RunLine
from mad_eval.analysis.summary import Section, Summary
from mad_eval.report.summary import (
    PROVISIONAL,
    method_facts,
    progress_text,
    provisional_text,
    route_table,
    section_notes,
    totals_text,
)
from mad_eval.report.table import Table, stacked
from mad_eval.store import RunRow
from mad_eval.text import duration, percent
from mad_eval.tui.launching.commands import command_of
from mad_eval.tui.wording import CAUTION, agent_label, dotted, line, lines, muted, text
lazy from mad_eval.analysis.provisional import Provisional


def routes_table(of: str, sections: Mapping[str, Section]) -> Table[Any]:
    """The poster's table for several tasks or runs, by their names."""
    return stacked("", [({of: name}, route_table(section)) for name, section in sections.items()])


def starts_part(row: Any) -> bool:
    """In a stacked table, a name stands only beside its first row."""
    _, part, route = row
    return route is part.rows[0]


def totals_of(summary: Summary) -> Content:
    notes = (
        line(f"{section.name}: {note}", CAUTION if section.idle_gate else "$text-muted")
        for section in summary.sections
        for note in section_notes(section)
    )
    return lines([*notes, muted(totals_text(summary.totals))])


def when(moment: float) -> str:
    return time.strftime("%b %d %H:%M", time.localtime(moment))


def rules_of(run: RunRow) -> Content:
    method, *facts = method_facts(run)
    limit = run.harness.get("limit")
    return dotted([line(method, "bold"), *map(line, facts), f"limit {limit:g}" if limit else None])


def pace_of(listed: RunLine) -> Content:
    speed, left = listed.tokens_per_second, listed.seconds_left
    return dotted(
        [
            progress_text(listed),
            f"{duration(listed.run.seconds)}"
            + ("" if left is None else f", {duration(left)} left"),
            f"{speed:,.0f} tokens/s" if speed else None,
            None if listed.gated is None else f"{percent(listed.gated)} gated",
        ]
    )


def why_stopped(run: RunRow) -> str:
    return run.error or "its process ended without a message"


def about(listed: RunLine) -> Content:
    run = listed.run
    seats = [agent_label(seat, model) for seat, model in enumerate(listed.models[:8])]
    if len(listed.models) > len(seats):
        seats.append(muted(f"and {len(listed.models) - len(seats)} more"))
    trouble = {"stopped": why_stopped(run), "retrying": f"Retrying: {run.error}"}.get(run.state)
    return lines(
        [
            trouble and text(trouble, CAUTION),
            rules_of(run),
            Content("  ").join(seats),
            pace_of(listed),
        ]
    )


def so_far_text(found: Sequence[Provisional]) -> Content | None:
    scores = [line(provisional_text(one), "bold") for one in found]
    return lines([*scores, muted(PROVISIONAL)]) if scores else None


def command_text(run: RunRow) -> Content:
    command = command_of(run)
    return muted(f"$ {command}" if command else "")

"""The box under the list of runs: one run's settings, scores and who persuades whom."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from textual.app import ComposeResult
from textual.containers import Container, VerticalScroll
from textual.content import Content
from textual.widgets import Static

from mad_eval.analysis.persuasion import Sway
from mad_eval.analysis.summary import Summary
from mad_eval.report.persuasion import persuasion_table
from mad_eval.store import RunRow
from mad_eval.tui import readings
from mad_eval.tui.background import background, is_busy
from mad_eval.tui.themes import colour_of
from mad_eval.tui.widgets import report_table, run_details
from mad_eval.tui.widgets.run_table import Entry
from mad_eval.tui.widgets.table import Table
from mad_eval.tui.wording import BAD, FAINT, GOOD, line, lines, muted, problem

if TYPE_CHECKING:
    from mad_eval.tui.app import MadApp

_MOST_SWAYS = 12


def _party(role: str) -> report_table.Look:
    def look(sway: Sway, name: str) -> Content:
        party = getattr(sway, role)
        return line(name, FAINT if party is None else colour_of(party.seat or 0))

    return look


_SWAY_LOOKS: dict[str, report_table.Look] = {
    "Who persuades": _party("source"),
    "Whom": _party("listener"),
    "Better": lambda sway, count: line(count, GOOD if sway.better else FAINT),
    "Worse": lambda sway, count: line(count, BAD if sway.worse else FAINT),
}


class RunOverview(VerticalScroll):
    app: MadApp

    def __init__(self) -> None:
        super().__init__(id="details", classes="box")
        self._about, self._so_far, self._totals = Static(), Static(), Static(id="totals")
        self._routes = Table[Any](id="routes", cursor=False)
        self._sways = Table[Sway](id="sways", cursor=False)
        self._read: dict[tuple[str, Callable], tuple[RunRow, Any]] = {}
        self._shown = ""

    def compose(self) -> ComposeResult:
        yield from (self._about, self._so_far, Container(self._routes, self._sways), self._totals)

    def show(self, entry: Entry | None) -> None:
        said = Content()
        if entry and entry.listed:
            said = run_details.about(entry.listed)
        elif entry and entry.launch:
            status = problem(entry.failure) if entry.failure else "Loading its models and tasks."
            said = lines([status, muted(f"$ {entry.launch.command}")])
        self.border_title = line(entry.name if entry else "")
        self._about.update(said)
        if self._shown != (shown := f"{entry and entry.id} {entry and entry.is_live}"):
            self._shown = shown
            self.workers.cancel_group(self, self._work_out.__name__)
            for part in (self._so_far, self._routes, self._sways, self._totals):
                part.display = False
        elif is_busy(self, self._work_out):
            return
        if entry and entry.listed:
            self._work_out(entry.listed.run, entry.is_live)

    @background
    async def _work_out(self, run: RunRow, is_live: bool) -> None:
        if not is_live:
            self._show_summary(await self._reading(run, readings.summary))
        if run.status != "finished":
            so_far = run_details.so_far_text(await self._reading(run, readings.so_far))
            self._so_far.display = so_far is not None
            self._so_far.update(so_far or "")
        if not is_live:
            sways = await self._reading(run, readings.sways)
            self._sways.display = bool(sways)
            report_table.show(self._sways, persuasion_table(sways[:_MOST_SWAYS]), _SWAY_LOOKS)
            self._sways.styles.max_width = sum(c.width + 2 for c in self._sways.columns) + 2

    async def _reading(self, run: RunRow, reader: Callable[..., Any]) -> Any:
        if self._read.get((run.id, reader), [None])[0] != run:
            # A held key passes over runs that no one wants summed up.
            await asyncio.sleep(0.1)
            self._read[run.id, reader] = run, await self.app.library.work_out([run], reader, run.id)
        return self._read[run.id, reader][1]

    def _show_summary(self, summary: Summary) -> None:
        self._routes.display, self._totals.display = bool(summary.sections), True
        routes = run_details.routes_table("Task", {s.name: s for s in summary.sections})
        once = {"Task": lambda row, name: name * run_details.starts_part(row)}
        report_table.show(self._routes, routes, once)
        command = run_details.command_text(summary.run)
        self._totals.update(lines([run_details.totals_of(summary), command]))

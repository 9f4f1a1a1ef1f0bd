"""The first screen: every run in the store."""

import asyncio
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Vertical
from textual.widgets import Input, Static

from mad_eval.errors import MadError
from mad_eval.text import counted
from mad_eval.tui.background import background, is_busy
from mad_eval.tui.screens.page import BACK, SORT
from mad_eval.tui.screens.run_actions import CLONE, RunPage
from mad_eval.tui.widgets.dialogs import Confirm
from mad_eval.tui.widgets.run_overview import RunOverview
from mad_eval.tui.widgets.run_table import LETTERS, Entry, read_entries, run_columns
from mad_eval.tui.widgets.search import SearchBox
from mad_eval.tui.widgets.table import Table
from mad_eval.tui.wording import boxed, problem, text
lazy from mad_eval.store.removal import delete_runs
lazy from mad_eval.tui.screens.exporting import offer_export, run_exports

_WELCOME = """\
[b]No runs yet.[/b] Do several models, debating, beat one model or a vote?

[@click=app.demo] d [/]  [b]Look round a demo[/b]
     [$text-muted]Real recorded debates on sums. Nothing is downloaded or saved.[/]

[@click=app.new] n [/]  [b]Start a run of your own[/b]

[@click=app.ask] a [/]  [b]Ask a panel one question[/b]

[$text-muted]Runs that plain lm_eval starts appear here as well.[/]"""


class RunsScreen(RunPage):
    TITLE = "Runs"
    AUTO_FOCUS = "#runs"
    HELP = """
        Every run in the store is here, whoever started it, and the list keeps itself up to date.
        A score with ~ is provisional: our reader's, over the debates that have ended.

        To compare runs, mark each with space and press c. With none marked, c compares those
        in the list that have the same tasks as the one under the cursor.
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("d", "demo", "Demo", tooltip="Open the demo's recorded debates"),
        Binding(
            "o", "open", "Open", key_display="⏎", tooltip="Replay the run, or watch a live one"
        ),
        Binding("n", "app.new", "New", tooltip="Start a new run"),
        Binding("a", "app.ask", "Ask", tooltip="Ask a panel a question"),
        Binding("space", "mark", "Mark", tooltip="Mark the run for comparison"),
        Binding("c", "compare", "Compare", tooltip="Compare runs"),
        Binding("slash", "search", "Find", show=False, tooltip="Find runs by name, task or model"),
        CLONE,
        SORT,
        Binding("e", "export", "Export", show=False, tooltip="Write the listed runs' scores"),
        Binding("delete", "delete", "Delete", show=False, tooltip="Delete the run"),
        Binding("q", "app.quit", "Quit"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._entries: list[Entry] = []
        self._marks: list[str] = []
        self._table = Table(run_columns(self._marks, ()), id="runs", key=lambda entry: entry.id)
        self._table.empty = "Reading the store…"
        self._search = SearchBox(self._table, "Name, method, model, task or status")
        self._overview = RunOverview()

    def body(self) -> ComposeResult:
        yield Container(Static(_WELCOME), id="welcome")
        with boxed(Vertical(id="listing")):
            yield self._search
            yield self._table
        yield self._overview

    def on_mount(self) -> None:
        self.set_interval(1, self.on_screen_resume)
        self._reload()

    def on_screen_resume(self) -> None:
        if self.is_current and not is_busy(self, self._reload):
            self._reload()

    @property
    def entry(self) -> Entry | None:
        return self._table.row

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "demo":
            return self.has_class("-empty")
        if action in ("open", "mark", "compare", "search", "delete", "sort", "export"):
            return bool(self._entries)
        return super().check_action(action, parameters)

    @background
    async def _reload(self) -> None:
        app = self.app
        try:
            entries = await asyncio.to_thread(
                read_entries, app.library.path, app.launcher, self._entries
            )
        except MadError as error:
            # Said in place, since the next second will try again.
            self.query_one("#listing").border_subtitle = problem(str(error))
            return
        changed, self._entries = entries != self._entries, entries
        self._marks[:] = [id for id in self._marks if any(e.id == id for e in entries)]
        if changed or not (entries or self.has_class("-empty")):
            before = self.entry
            self.set_class(not entries, "-empty")
            self._list()
            self._overview.show(self.entry)
            if not (before and self.entry and before.status == self.entry.status):
                self.refresh_bindings()
            if entries and self.focused is None:
                self._table.focus()
        self._count()

    @on(Input.Changed)
    def _list(self) -> None:
        self._table.empty = "No run matches."
        found = [entry for entry in self._entries if entry.mentions(self._search.value)]
        self._table.show(found, run_columns(self._marks, self._entries))
        self._count()

    def _count(self) -> None:
        box, shown = self.query_one("#listing"), len(self._table.rows)
        every = counted(len(self._entries), "run")
        box.border_title = every if shown == len(self._entries) else f"{shown} of {every}"
        box.border_subtitle = f"{len(self._marks)} marked · c compares" if self._marks else "/ find"

    @on(Table.Highlighted)
    def _moved(self) -> None:
        self._overview.show(self.entry)
        self.refresh_bindings()

    @on(Table.Selected)
    def action_open(self) -> None:
        if (entry := self.entry) and entry.listed and not entry.is_live:
            self.app.replay(entry.listed.run)
        elif entry:
            self.app.follow(entry.id, entry.launch)

    def action_demo(self) -> None:
        self.app.action_demo()

    @background
    async def action_sort(self) -> None:
        await self.offer_sorting(self._table)

    @background
    async def action_export(self) -> None:
        if runs := [entry.id for entry in self._table.rows if entry.listed]:
            await offer_export(self.app, run_exports(runs))

    def action_search(self) -> None:
        self._search.open()

    def action_mark(self) -> None:
        if (entry := self.entry) is None or entry.listed is None:
            return
        if entry.id in self._marks:
            self._marks.remove(entry.id)
        elif len(self._marks) < len(LETTERS):
            self._marks.append(entry.id)
        self._table.redraw()
        self._table.action_move(1)
        self._count()

    def action_compare(self) -> None:
        runs = {entry.id: entry.listed.run for entry in self._entries if entry.listed}
        ids = self._marks
        if not ids and (own := self.entry):
            alike = [e for e in self._table.rows if e.status == "finished" and e.tasks == own.tasks]
            ids = [entry.id for entry in reversed(alike)]
        if ids:
            self.app.compare([runs[id] for id in ids])
        else:
            self.app.say("Mark the finished runs to compare with space.")

    @background
    async def action_delete(self) -> None:
        if (entry := self.entry) is None:
            return
        if entry.is_live:
            raise MadError(f"{entry.name} is {entry.status}: stop it first, with x")
        if entry.listed:
            lost = f"Its {counted(entry.listed.done, 'debate')} will be gone for good."
            question = Confirm(f"Delete {entry.name}?", text(lost), "Delete")
            if not await self.app.push_screen_wait(question):
                return
            await self.app.library.read(delete_runs, [entry.id])
        self.app.launcher.forget(entry.id)
        self._reload()


class DemoScreen(RunsScreen):
    TITLE = "Demo"
    HELP = """
        Real runs of ibm-granite/granite-4.0-350m on mad_arithmetic: the model alone, a vote of
        three copies, their debate, and that debate behind a gate. They share their turns.

        Open one with enter, or compare them all with c. Escape leaves the demo, and so does
        starting a run. Your own store is not touched.
    """
    BINDINGS: ClassVar[list[BindingType]] = [BACK]

    def action_back(self) -> None:
        if self.is_active:
            self.app.go_home()

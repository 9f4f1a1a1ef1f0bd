"""Reading a run's debates, one by one."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import Input

from mad_eval.analysis.debates import AnswerSheet, DebateLine, DebateList, find_debate, list_debates
from mad_eval.analysis.loaded import load_run
from mad_eval.errors import MadError
from mad_eval.store import DebateId, RunRow, Store
from mad_eval.text import counted, panel_text
from mad_eval.tui.background import background, is_busy
from mad_eval.tui.screens.debate_page import READING_ACTIONS, DebatePage
from mad_eval.tui.screens.page import BACK, SORT
from mad_eval.tui.widgets.debate_table import Narrowing, debate_columns, search_terms
from mad_eval.tui.widgets.debate_view import DebateView
from mad_eval.tui.widgets.dialogs import Entering, Menu
from mad_eval.tui.widgets.question_pane import BoardPane, QuestionPane
from mad_eval.tui.widgets.search import SearchBox
from mad_eval.tui.widgets.table import Table
from mad_eval.tui.wording import boxed, line, muted
lazy from mad_eval.tui.screens.exporting import debate_exports, offer_export


class ReplayScreen(DebatePage):
    AUTO_FOCUS = "#debates"
    HELP = """
        ✓ is right and ✗ wrong, by the task's own metric, or by our reader until the run ends.
        In the list, › parts the rounds, ↑ means that the verdict beat the lead's first answer,
        ↓ that it did worse, and ! that a turn was cut off by a token limit.

        In the grid, ←2 means that the agent read seat 2's answer and went over to it, "new" that
        it changed to one that it had not read, and ★ marks the turn that became the verdict.
        Click an answer to read it. Keys 1 to 9 choose an agent's turn for p, l and v.

        Confidence is the mean probability of the reply's tokens. There is no debate when the
        gate's value is above its threshold (┃).
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("slash", "search", "Search", tooltip="Search questions, replies and thinking"),
        Binding("n", "next_hit", "Hit", tooltip="Go to the next turn that the search found"),
        Binding("f", "filter", "Filter", tooltip="Add or remove a filter, a task or a subject"),
        SORT,
        Binding("g", "jump", "Go to", tooltip="Go to a question by its number"),
        Binding("e", "export", "Export", tooltip="Write this debate, or all that are listed"),
        BACK,
    ]

    def __init__(self, run: RunRow, debate: DebateId | None = None) -> None:
        super().__init__(DebateView())
        self.title = run.name
        self._run, self._wanted = run, debate
        self._listing: DebateList | None = None
        self._narrowing, self._last_filter = Narrowing(), ""
        self._table = Table[DebateLine](id="debates", key=lambda d: d.debate[1:4], empty="Reading…")
        self._search = SearchBox(self._table, 'Words or "a phrase", in any turn or its thinking')
        self._question, self._board = QuestionPane(), BoardPane()

    def body(self) -> ComposeResult:
        with Horizontal():
            with boxed(Vertical(id="index")):
                yield self._search
                yield self._table
            with Vertical(id="reader"):
                yield self._question
                yield Horizontal(self._board, *self.views)

    def on_mount(self) -> None:
        if self._wanted:
            self.show_debates(self._wanted)
        if self._wanted or self._run.questions == 1:
            self.call_after_refresh(self._read_debate)
        self._load()
        self.set_interval(5, self._keep_up)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        """A narrow screen shows the list or the debate, and offers the keys of that one."""
        narrow, reading = self.has_class("-narrow"), self.has_class("-reading")
        if action == "next_hit":
            return bool(self.look.terms) and (reading or not narrow)
        if narrow and action in READING_ACTIONS:
            return reading
        return not (narrow and reading and action in ("search", "filter", "sort"))

    def debates_changed(self) -> None:
        [view], table = self.views, self._table
        place = f"{table.index + 1:,} of {len(table.rows):,}" * (len(table.rows) > 1)
        self._question.show(view.transcript, self.look, "" if self._wanted else place)
        self._board.show(view.transcript, view.round)

    def _keep_up(self) -> None:
        if self._run.status != "finished" and self.is_active and not is_busy(self, self._load):
            self._load()

    @background
    async def _load(self) -> None:
        run = await self.app.library.read(Store.run, self._run.id)
        if self._listing and run == self._run:
            return
        self._listing, sheet = await self.app.library.peek(_read, run.id)
        self._table.columns = debate_columns(self._listing, sheet)
        self._run = run = self._listing.run.row
        is_marked = any(debate.score is not None for debate in self._listing.run.debates)
        marks = "marks are provisional" if is_marked else "not scored yet"
        unfinished = "" if run.status == "finished" else f"{run.state}: {marks} · "
        models = panel_text(agent["model"] for agent in run.settings["agents"])
        self.retitle(
            run.name, f"{unfinished}{run.method_name}" + f" · {models}" * self.has_class("-wide")
        )
        self._select()

    @on(Input.Changed)
    def _typed(self) -> None:
        if self._search.value:
            self._wanted = None
        self._select(pause=0.25)

    @background
    async def _select(self, pause: float = 0) -> None:
        if (listing := self._listing) is None:
            return
        box, terms = self.query_one("#index"), search_terms(self._search.value)
        if terms:
            box.border_title = "Searching…"
            await asyncio.sleep(pause)
        found = await self.app.library.read(self._narrowing.select, listing, terms)
        self.look = replace(self.look, terms=terms)
        self._table.empty = "No debate matches." if listing.lines else "No debate has ended yet."
        self._table.show(found)
        every = counted(len(listing.lines), "debate")
        box.border_title = (
            every if len(found) == len(listing.lines) else f"{len(found):,} of {every}"
        )
        box.border_subtitle = line(str(self._narrowing))
        ids = [listed.debate.id for listed in self._table.rows] if self._wanted else []
        if self._wanted in ids:
            self._table.go_to(ids.index(self._wanted))
            self._wanted = None
        self._show_row()
        self.refresh_bindings()

    @on(Table.Highlighted)
    def _show_row(self) -> None:
        if self._wanted and self._table.index == 0:
            # The debate that was asked for has not ended, so the list does not hold it.
            self.show_debates(self._wanted)
        else:
            self._wanted = None
            self.show_debates(*([row.debate.id] if (row := self._table.row) else []))

    @on(Table.Selected)
    def _read_debate(self) -> None:
        self.add_class("-reading")
        self.refresh_bindings()
        if self.has_class("-narrow"):
            self.set_focus(None)
        else:
            self.views[0].focus_lane()

    def action_back(self) -> None:
        if self.has_class("-reading", "-narrow") and self._run.questions > 1:
            self.remove_class("-reading")
            self.set_focus(self._table)
        elif self._search.value:
            self._search.action_cancel()
        else:
            super().action_back()

    def action_move(self, step: int) -> None:
        self._table.action_move(step)

    def action_search(self) -> None:
        self._search.open()

    def action_next_hit(self) -> None:
        if self.views[0].next_hit():
            self.debates_changed()
        else:
            self.action_move(1)

    @background
    async def action_sort(self) -> None:
        await self.offer_sorting(self._table)

    @background
    async def action_filter(self) -> None:
        if (listing := self._listing) is None:
            return
        options = await asyncio.to_thread(self._narrowing.options, listing)
        counts = {name: f"{count:,}" for name, (count, _) in options.items()}
        at = next((name for name in counts if name[2:] == self._last_filter), "")
        if chosen := await self.app.push_screen_wait(Menu("Filter", counts, "Show", "Debates", at)):
            self._narrowing, self._last_filter, self._wanted = options[chosen][1], chosen[2:], None
            self._select()

    @background
    async def action_jump(self) -> None:
        if (listing := self._listing) is None or not listing.lines:
            return
        task = (self._table.row or listing.lines[0]).debate.task

        async def find(name: str) -> DebateId:
            with suppress(MadError):
                return find_debate(listing.run, f"{task}:{name}")
            return find_debate(listing.run, name)

        about = muted(f"Its number, such as 12, or with its task, as in {task}:12")
        if name := await self.app.push_screen_wait(Entering("Go to a question", about, find)):
            self._wanted = wanted = await find(name)
            if all(listed.debate.id != wanted for listed in self._table.rows):
                self._narrowing = Narrowing()
                self._search.action_cancel()
            self._select()
            self._read_debate()

    @background
    async def action_export(self) -> None:
        if shown := self.views[0].transcript:
            listed = [listed.debate.id for listed in self._table.rows]
            await offer_export(self.app, debate_exports(shown.debate.id, listed))


def _read(store: Store, run: str) -> tuple[DebateList, AnswerSheet]:
    loaded = load_run(store, run)
    return list_debates(loaded), AnswerSheet.of(loaded)

"""The questions on which two runs scored differently, with their debates side by side."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content

from mad_eval.analysis.debates import debate_name
from mad_eval.analysis.pairing import Disagreement
from mad_eval.store import RunRow
from mad_eval.text import counted, score_text
from mad_eval.tui import readings
from mad_eval.tui.background import background
from mad_eval.tui.screens.debate_page import DebatePage
from mad_eval.tui.screens.exporting import listing_exports, offer_export
from mad_eval.tui.screens.page import BACK
from mad_eval.tui.widgets.answer_grid import answer_text
from mad_eval.tui.widgets.comparison_parts import run_label
from mad_eval.tui.widgets.debate_view import DebateView
from mad_eval.tui.widgets.question_pane import QuestionPane
from mad_eval.tui.widgets.run_table import LETTERS, letter
from mad_eval.tui.widgets.table import Column, Table
from mad_eval.tui.wording import boxed, line, muted


class DifferencesScreen(DebatePage):
    TITLE = "Differences"
    AUTO_FOCUS = "#differences"
    HELP = """
        Each question here was scored differently in the two runs. Both debates step together.
        Tab moves to a turn on either side, for p, l and v.
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("f", "filter", "Winner", tooltip="Show one run's wins, the other's, or all"),
        Binding("e", "export", "Export", tooltip="Write the listed questions as CSV"),
        BACK,
    ]

    def __init__(self, runs: Sequence[RunRow], places: Mapping[str, int], section: str) -> None:
        super().__init__(DebateView(from_verdict=True), DebateView(from_verdict=True))
        self._runs, self._section = runs, section
        self._places = [places[run.name] for run in runs]
        self._found: list[Disagreement] = []
        self._winner: int | None = None
        first, second = self._places
        columns: list[Column[Disagreement]] = [
            Column("Question", lambda d: debate_name(d.first), 16, grow=1),
            Column(LETTERS[first], lambda d: _answer(d, second=False), 8),
            Column(LETTERS[second], lambda d: _answer(d, second=True), 8),
            Column("Better", lambda d: letter(self._places[d.second_is_better]), 6, drop=1),
        ]
        self._table = Table(columns, id="differences", empty="Reading…")
        self._question = QuestionPane()
        for view, run in zip(self.views, runs, strict=True):
            view.border_title = run_label(run.name, places) + muted(f" {run.method_name}")

    def body(self) -> ComposeResult:
        yield Horizontal(boxed(Vertical(self._table, id="index")), self._question, id="above")
        yield Horizontal(*self.views)

    @background
    async def on_mount(self) -> None:
        first, second = (run.id for run in self._runs)
        self._found = await self.app.library.work_out(
            self._runs, readings.differences, first, second, self._section
        )
        self._table.empty = "There are none."
        self._list()

    def debates_changed(self) -> None:
        self._question.show(self.views[0].transcript, self.look)

    @on(Table.Highlighted)
    def _show_row(self, event: Table.Highlighted) -> None:
        self.show_debates(*((event.row.first.id, event.row.second.id) if event.row else ()))

    def action_move(self, step: int) -> None:
        self._table.action_move(step)

    def action_filter(self) -> None:
        self._winner = {None: 1, 1: 0, 0: None}[self._winner]
        self._list()

    @background
    async def action_export(self) -> None:
        if listed := [debate.id for row in self._table.rows for debate in (row.first, row.second)]:
            await offer_export(self.app, listing_exports(listed))

    def _list(self) -> None:
        rows = [found for found in self._found if self._winner in (None, found.second_is_better)]
        self._table.show(rows)
        title = line(counted(len(rows), "question"))
        if self._winner is not None:
            title += " won by " + letter(self._places[self._winner])
        self.query_one("#index").border_title = title


def _answer(found: Disagreement, second: bool) -> Content:
    debate = found.second if second else found.first
    if {found.first.score, found.second.score} == {0, 1}:
        return answer_text(debate.answer, found.second_is_better == second)
    return line(score_text(debate.score, found.bounded))

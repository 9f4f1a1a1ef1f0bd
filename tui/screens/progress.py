"""Watching a run, from its launch to its scores."""

import asyncio
from dataclasses import dataclass
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.widgets import Static

from mad_eval.analysis.debates import debate_name
from mad_eval.analysis.listing import RunLine
from mad_eval.analysis.loaded import is_right
from mad_eval.store import Store, TurnRow
from mad_eval.text import one_line, percent, score_text
from mad_eval.tui import readings
from mad_eval.tui.background import background, is_busy
from mad_eval.tui.launching.launcher import Launch
from mad_eval.tui.screens.page import BACK
from mad_eval.tui.screens.run_actions import CLONE, RunPage
from mad_eval.tui.widgets import run_details
from mad_eval.tui.widgets.answer_grid import answer_text
from mad_eval.tui.widgets.run_table import Entry, read_entries
from mad_eval.tui.widgets.table import Column, Table
from mad_eval.tui.wording import (
    agent_label,
    bar,
    boxed,
    dotted,
    line,
    lines,
    muted,
    problem,
    state,
)

_FEED = 100


@dataclass(frozen=True)
class _Said:
    turn: TurnRow
    model: str
    opening: str
    right: bool | None


def _confidence(said: _Said) -> str:
    return "-" if said.turn.confidence is None else f"{said.turn.confidence:.2f}"


_COLUMNS: list[Column[_Said]] = [
    Column("Question", lambda said: muted(debate_name(said.turn.debate)), 17, grow=1),
    Column("Round", lambda said: str(said.turn.round), 5, right=True),
    Column("Agent", lambda said: agent_label(said.turn.seat, said.model), 16, grow=2),
    Column("Answer", lambda s: answer_text(s.turn.answer, s.right), 8),
    Column("Conf.", _confidence, 5, right=True),
    Column("Reply", lambda said: muted(said.opening), 12, grow=10),
]


class ProgressScreen(RunPage):
    TITLE = "Progress"
    AUTO_FOCUS = "#feed"
    HELP = """
        The run is a process of its own. It carries on if you leave this screen or quit.
        Stopping it keeps every finished turn, and resuming picks up from those.

        Right, wrong and the score are provisional until the run ends: our reader checks each
        ended debate against the gold answer. Tasks with no single gold answer have to wait.
        The bar's lighter part is the debates that are under way.
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("o", "replay", "Replay", tooltip="Replay the debates that have ended"),
        Binding("l", "log", "Log", tooltip="Show the end of the run's log"),
        CLONE,
        BACK,
    ]

    def __init__(self, id: str, launch: Launch | None = None) -> None:
        """`id` is a run's, or that of the `launch`."""
        super().__init__()
        self._followed, self._launch = id, launch
        self._entries: list[Entry] = []
        self._entry: Entry | None = None
        self._so_far: Content | None = None
        self._feed = Table(
            _COLUMNS,
            id="feed",
            key=lambda said: said.turn[:5],
            empty="The first turns are being written…",
        )

    def body(self) -> ComposeResult:
        yield boxed(VerticalScroll(Static(), id="pace"))
        yield boxed(Vertical(self._feed, id="turns"), "Turns, newest first")
        yield boxed(VerticalScroll(Static(id="log-text"), id="log"), "Log")

    def on_mount(self) -> None:
        self.query_one("#log", VerticalScroll).anchor()
        self.set_interval(0.5, self._tick)
        self._poll()

    def on_resize(self) -> None:
        self._describe()

    @property
    def entry(self) -> Entry | None:
        return self._entry

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "replay":
            return bool(self._entry and self._entry.listed)
        return super().check_action(action, parameters)

    @on(Table.Selected)
    def _open_debate(self, event: Table.Selected) -> None:
        if self._entry and self._entry.listed:
            self.app.replay(self._entry.listed.run, event.row.turn.debate)

    def action_replay(self) -> None:
        if self._entry and self._entry.listed:
            self.app.replay(self._entry.listed.run)

    def _tick(self) -> None:
        if self.is_current and not is_busy(self, self._poll):
            self._poll()

    @background
    async def _poll(self) -> None:
        app, before = self.app, self._entry
        self._entries = await asyncio.to_thread(
            read_entries, app.library.path, app.launcher, self._entries
        )
        entry = next(filter(self._is_followed, self._entries), None)
        if entry and entry.launch:
            log = await asyncio.to_thread(app.launcher.tail, entry.id)
            self.query_one("#log-text", Static).update(muted(log))
        if entry is None or entry == before:
            return
        if entry.listed:
            self._followed = entry.id
            latest = await app.library.peek(_latest, entry.listed)
            at_top = self._feed.index == 0
            self._feed.show(latest)
            if at_top:
                self._feed.go_to(0)
        self._entry = entry
        if not is_busy(self, self._score):
            self._score()
        self.set_class(entry.listed is not None, "-debating")
        self.retitle(entry.name)
        self._describe()
        if before is None or before.status != entry.status:
            self.refresh_bindings()
            if entry.listed and self.focused is not self._feed:
                self._feed.focus()

    @background
    async def _score(self) -> None:
        scored = None
        while (entry := self._entry) != scored and entry and entry.listed:
            found = await self.app.library.work_out([entry.listed.run], readings.so_far, entry.id)
            scored, self._so_far = entry, run_details.so_far_text(found)
            self._describe()
            await asyncio.sleep(entry.is_live and entry != self._entry)

    def _is_followed(self, entry: Entry) -> bool:
        launch = self._launch
        return entry.id == self._followed or bool(
            launch and entry.listed and launch.became(entry.listed.run)
        )

    def _describe(self) -> None:
        if (entry := self._entry) is None:
            return
        pace = self.query_one("#pace Static", Static)
        self.query_one("#pace").border_title = state(entry.status)
        if entry.launch:
            loading = "Loading the harness, the models and the tasks. This takes a while."
            status = problem(entry.failure) if entry.failure else line(loading)
            pace.update(lines([status, muted(f"$ {entry.launch.command}")]))
        elif listed := entry.listed:
            colours = {"finished": "$success", "stopped": "$warning", "retrying": "$warning"}
            width, colour = max(self.size.width - 10, 1), colours.get(entry.status, "$primary")
            track = bar(listed.share_ended, width, colour, begun=listed.share_done)
            done = track + line(f" {percent(listed.share_ended):>4}", "bold")
            pace.update(lines([done, run_details.about(listed), _scores(listed) or self._so_far]))


def _scores(listed: RunLine) -> Content | None:
    if listed.run.status != "finished":
        return None
    return dotted(
        line(f"{h.section} ")
        + line(score_text(h.score, h.bounded), "bold")
        + muted(f" {h.metric or ''}")
        for h in listed.headlines
    )


def _latest(store: Store, listed: RunLine) -> list[_Said]:
    run = listed.run
    latest = store.latest_turns(run.id, _FEED)
    tasks = {turn.task for turn in latest if turn.score is not None}
    upwards = (t.name for t in store.tasks(run.id) if t.higher_is_better and t.name in tasks)
    binary = {name for name in upwards if store.scores_are_binary(run.id, name)}
    return [
        _Said(
            turn,
            listed.models[turn.seat],
            one_line(store.reply(turn.reply).text[:300]),
            is_right(turn.score) if turn.task in binary else None,
        )
        for turn in latest
    ]

"""Choosing among the harness's thousands of tasks."""

from collections.abc import Iterable
from typing import ClassVar

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.message import Message
from textual.widgets import Input

from mad_eval.errors import MadError
from mad_eval.tui.launching.task_index import task_kinds
from mad_eval.tui.widgets.fields import text_field
from mad_eval.tui.widgets.table import Column, Table
from mad_eval.tui.wording import line, muted

_PAPERS_TASKS = ("gsm8k", "mmlu")
_AS_TYPED = "as typed"


class TaskPicker(Vertical):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)", "Previous task", show=False),
        Binding("down", "move(1)", "Next task", show=False),
        Binding("space", "toggle_task", "Choose the task", show=False),
    ]

    class Changed(Message):
        """Other tasks are chosen, or their names have been listed."""

    def __init__(self) -> None:
        super().__init__()
        self.chosen: list[str] = []
        self.kinds: dict[str, str] = {}
        self._names: list[str] = []
        self._search = text_field("task-search", "Search; enter chooses")
        columns: list[Column[str]] = [
            Column("Task", self._label, 10, grow=1),
            Column("Kind", lambda name: muted(self.kinds.get(name, _AS_TYPED)), 8),
        ]
        self._table = Table(columns, id="task-list", empty="Listing the harness's tasks…")

    def compose(self) -> ComposeResult:
        yield self._search
        yield self._table

    def on_mount(self) -> None:
        self._list_tasks()

    @work
    async def _list_tasks(self) -> None:
        try:
            self.kinds = await task_kinds()
        except MadError as error:
            self._table.empty = "Type a task's name"
            self.notify(str(error), severity="error", markup=False)
        self._names = sorted(
            self.kinds,
            key=lambda name: (not name.startswith("mad_"), name not in _PAPERS_TASKS, name),
        )
        self._match()
        self.post_message(self.Changed())

    @on(Input.Changed)
    def _match(self) -> None:
        typed = self._search.value.strip()
        if not typed:
            self._table.show(list(dict.fromkeys([*self.chosen, *self._names])))
            return
        found = self._names
        for word in typed.lower().split():
            found = [name for name in found if word in name.lower()]
        found = sorted(found, key=lambda name: name != typed)
        # A pattern, a file or a task under --include_path is in no list.
        self._table.show(found if typed in self.kinds or " " in typed else [*found, typed])

    def choose(self, tasks: Iterable[str]) -> None:
        self.chosen, self._search.value = list(tasks), ""
        self._match()

    def action_move(self, step: int) -> None:
        self._table.action_move(step)

    @on(Input.Submitted)
    @on(Table.Selected)
    def action_toggle_task(self) -> None:
        if (name := self._table.row) is None:
            return
        if name in self.chosen:
            self.chosen.remove(name)
        else:
            self.chosen.append(name)
        self._search.select_all()
        self._table.redraw()
        self.post_message(self.Changed())

    def _label(self, name: str) -> Content:
        if name in self.chosen:
            return line(f"● {name}", "bold $text-success")
        return muted("○ ") + line(name)

"""Dialogs that ask for a yes, offer a choice, or show a long text."""

from collections.abc import Awaitable, Callable, Mapping
from typing import ClassVar

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen, ScreenResultType
from textual.widgets import Button, Input, Static

from mad_eval.errors import MadError
from mad_eval.tui.widgets.table import Column, Table
from mad_eval.tui.wording import line, muted, problem


class Dialog(ModalScreen[ScreenResultType | None]):
    """Escape, or a click beside it, dismisses it with `None`."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "close", "Close")]
    KEYS = "esc close"

    def __init__(self, title: str) -> None:
        super().__init__()
        self._heading = line(title)

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as box:
            box.border_title, box.border_subtitle = self._heading, self.KEYS
            yield from self.body()

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def action_close(self) -> None:
        if self.is_active:
            self.dismiss(None)

    def on_click(self, event: events.Click) -> None:
        if event.screen_offset not in self.query_one(".dialog").region:
            self.action_close()


class Confirm(Dialog[bool]):
    """Enter alone says no, so that a key pressed twice does no harm."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "dismiss(True)", "Yes"),
        Binding("n", "close", "No"),
        Binding("left", "app.focus('yes')", show=False),
        Binding("right", "app.focus('no')", show=False),
    ]
    AUTO_FOCUS = "#no"
    KEYS = "y yes · n no"

    def __init__(self, title: str, detail: Content, verb: str) -> None:
        super().__init__(title)
        self._detail, self._verb = detail, verb

    def body(self) -> ComposeResult:
        yield VerticalScroll(Static(self._detail))
        with Horizontal(classes="buttons"):
            yield Button(self._verb, id="yes", compact=True)
            yield Button("Cancel", id="no", compact=True)

    @on(Button.Pressed)
    def _answered(self, event: Button.Pressed) -> None:
        self.dismiss(event.button.id == "yes")


class Menu(Dialog[str]):
    """Gives the name of the chosen entry."""

    KEYS = "enter choose · esc close"

    def __init__(
        self, title: str, entries: Mapping[str, str], heading: str, about: str, at: str = ""
    ) -> None:
        """The cursor starts `at` that entry."""
        super().__init__(title)
        self._entries, self._at = entries, at
        columns: list[Column[str]] = [
            Column(heading, str, max(map(len, (heading, *entries)))),
            Column(about, lambda name: muted(entries[name]), 10, grow=1),
        ]
        self._table = Table(columns, id="menu")

    def body(self) -> ComposeResult:
        yield self._table

    def on_mount(self) -> None:
        self._table.show(list(self._entries))
        if self._at in self._entries:
            self._table.go_to(list(self._entries).index(self._at))
        names, about = self._table.columns
        widest = max(map(len, (about.title, *self._entries.values())))
        self.query_one(".dialog").styles.width = max(names.width + widest + 10, 44)

    @on(Table.Selected)
    def _chosen(self, event: Table.Selected) -> None:
        self.dismiss(event.row)


class Entering(Dialog[str]):
    """Gives a line of text, once `check` has raised no `MadError` on it."""

    KEYS = "enter confirm · esc close"

    def __init__(
        self, title: str, about: Content, check: Callable[[str], Awaitable[object]], value: str = ""
    ) -> None:
        super().__init__(title)
        self._about, self._check = about, check
        self._field, self._fault = Input(value, compact=True, max_length=500), Static()

    def body(self) -> ComposeResult:
        yield from (Static(self._about), self._field, self._fault)

    @on(Input.Submitted)
    async def _entered(self) -> None:
        try:
            await self._check(typed := self._field.value.strip())
        except MadError as error:
            self._fault.update(problem(str(error)))
        else:
            self.dismiss(typed)


class Reading(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "copy", "Copy"),
        Binding("q,question_mark", "close", show=False),
    ]
    KEYS = "↑↓ scroll · y copy · esc close"

    def __init__(self, title: str, text: Content, at_end: bool = False) -> None:
        super().__init__(title)
        self._text, self._at_end = text, at_end

    def body(self) -> ComposeResult:
        yield VerticalScroll(Static(self._text))

    def on_mount(self) -> None:
        self.query_one(VerticalScroll).anchor(self._at_end)

    def action_copy(self) -> None:
        self.app.copy(self._text.plain)  # type: ignore[attr-defined]

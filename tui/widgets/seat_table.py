"""The models of a panel that is being set up, and the seats that each will fill."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

from textual.binding import Binding, BindingType
from textual.content import Content
from textual.message import Message

from mad_eval.config import Agent, Settings
from mad_eval.tui.widgets.answer_grid import seat_numbers
from mad_eval.tui.widgets.table import Column, Table
from mad_eval.tui.wording import line, muted


class Seated(NamedTuple):
    seats: Content
    model: Content
    place: int | None = None
    """Among the user's own models."""


ADD = Seated(line("+", "bold $text-primary"), line("Add a model or a server…", "$text-primary"))


class SeatTable(Table[Seated]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("delete,backspace", "remove", "Remove"),
        Binding("shift+up", "lead", "Make lead"),
    ]

    class Edited(Message):
        pass

    def __init__(self) -> None:
        columns: list[Column[Seated]] = [
            Column("Seats", lambda row: row.seats, 8),
            Column("Model", lambda row: row.model, 10, grow=1),
        ]
        super().__init__(columns, id="seats", key=lambda row: row.model.plain)
        self.models: list[Any] = []
        """The user's own, each as `agents` takes it."""

    def seat(self, settings: Settings | None, is_own: bool) -> None:
        """With no `settings`, since some field is wrong, the user's own models still show."""
        seated = settings.agents if settings else ()
        names = map(_own_name, self.models) if is_own else map(_name, seated)
        rows = {}
        for place, name in enumerate(names):
            seats = [seat for seat, one in enumerate(seated) if _name(one).plain == name.plain]
            shown = seat_numbers(seats, 3) if seats else muted("none" * bool(settings))
            rows[name.plain] = Seated(shown, name, place if is_own else None)
        judge = (
            [Seated(muted("judge"), _name(settings.judge))] if settings and settings.judge else []
        )
        self.show([*rows.values(), *judge, ADD])

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return action not in ("remove", "lead") or bool(self.row and self.row.place is not None)

    def on_table_highlighted(self) -> None:
        self.refresh_bindings()

    def action_remove(self) -> None:
        self._take()

    def action_lead(self) -> None:
        self.models[:0] = self._take()

    def _take(self) -> Sequence[Any]:
        self.post_message(self.Edited())
        place = self.row.place if self.row else None
        return [] if place is None else [self.models.pop(place)]


def _own_name(entry: Any) -> Content:
    try:
        return _name(Agent.model_validate(entry))
    except ValueError:  # The form's check says what is wrong with it.
        return line(str(entry))


def _name(agent: Agent) -> Content:
    return line(agent.model) + muted("".join(f" {url}" for url in agent.urls))

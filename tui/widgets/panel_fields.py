"""The fields that say who debates and how, which the run form and Ask share."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, Literal, get_args, get_origin

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Grid, Vertical
from textual.message import Message
from textual.widgets import Input, Label

from mad_eval import extensions
from mad_eval.config import PRESETS, Settings, unused_arguments
from mad_eval.config.resolve import DEFAULT_PANEL
from mad_eval.errors import MadError
from mad_eval.gates import GATES
from mad_eval.methods import METHODS, OPTIONS, PARAMETERS
from mad_eval.protocols.parameters import parameters_of
from mad_eval.text import panel_text
from mad_eval.tui.background import background
from mad_eval.tui.launching.draft import PanelDraft, as_typed, preset_models
from mad_eval.tui.widgets.add_model import AddModel
from mad_eval.tui.widgets.fields import HELP, Choice, text_field
from mad_eval.tui.widgets.seat_table import ADD, SeatTable
from mad_eval.tui.widgets.table import Table

OWN_MODELS, OWN_FILE = "your models", "a panel file"
ADD_MODEL = Binding("ctrl+n", "add_model", "Add model", tooltip="Add a Hub id, folder or server")
_FOR_ALL = {
    "max_tokens": "the task's own",
    "temperature": "the method's own",
    "seed": "0",
    "budget_tokens": "no cap",
    "budget_dollars": "no cap",
    "name": "made from the method",
}


def _values(name: str) -> Sequence[str]:
    """An argument's, if it has a few: by its type in the settings, or in its protocol."""
    kind: Any = str
    if name in Settings.model_fields:
        kind = Settings.model_fields[name].annotation
    elif name in OPTIONS:
        owner = next(method for method in METHODS.values() if name in method.parameters)
        kind = parameters_of(extensions.load_protocol(owner.name))[name].annotation
    values = get_args(kind) if get_origin(kind) is Literal else ()
    return GATES if name == "gate" else ("true", "false") if kind is bool else values


# Found on import, which happens behind the first screen.
_ARGUMENTS = {name: _values(name) for name in (PARAMETERS | OPTIONS | _FOR_ALL.keys())}
del _ARGUMENTS["gate_weights"]
_PANELS = {name: panel_text(preset_models(name)) for name in PRESETS}
_PANELS |= {OWN_MODELS: "Hub ids, folders or servers", OWN_FILE: "YAML"}


def _field(name: str) -> Input | Choice:
    if values := _ARGUMENTS[name]:
        return Choice(name, dict.fromkeys(("", *values), ""))
    return text_field(name, _FOR_ALL.get(name, ""))


class PanelFields(Vertical):
    class Changed(Message):
        """Some field has another value."""

    def __init__(self, method: str, brief: bool = False) -> None:
        """`brief` leaves all but the method and the panel to the last field."""
        super().__init__()
        self._method = Choice("method", {name: m.summary for name, m in METHODS.items()}, method)
        self._panel, self._file = Choice("panel", _PANELS, DEFAULT_PANEL), text_field("file")
        self._seats = SeatTable()
        order = {name: place for place, name in enumerate(HELP)}
        names = sorted(_ARGUMENTS, key=lambda name: (order.get(name, 0), name))
        self._arguments = {} if brief else {name: _field(name) for name in names}
        self._more = text_field("more", "such as reader=number" if brief else "such as dtype=int8")
        self._labels = {
            field: Label(str(field.id))
            for field in (
                self._method,
                self._panel,
                self._file,
                *self._arguments.values(),
                self._more,
            )
        }
        self._reported: PanelDraft | None = None
        self._unused: list[str] = []
        """The method's parameters that its other settings leave idle."""

    def compose(self) -> ComposeResult:
        yield self._rows([self._method, self._panel, self._file])
        yield self._seats
        yield self._rows([*self._arguments.values(), self._more])

    def on_mount(self) -> None:
        self._refit()

    @property
    def draft(self) -> PanelDraft:
        panel = self._file.value if self._panel.value == OWN_FILE else self._panel.value
        values = {name: field.value for name, field in self._arguments.items() if self._uses(name)}
        if self._panel.value == OWN_MODELS:
            return PanelDraft(self._method.value, values, self._more.value, (*self._seats.models,))
        return PanelDraft(self._method.value, {"panel": panel.strip()} | values, self._more.value)

    def fill(self, draft: PanelDraft) -> None:
        """What has no field of its own goes under `more`."""
        given = dict(draft.fields)
        panel = given.pop("panel", DEFAULT_PANEL)
        self._method.value, self._seats.models = draft.method, list(draft.models or ())
        self._panel.value = OWN_MODELS if draft.models else panel if panel in PRESETS else OWN_FILE
        self._file.value = "" if panel in PRESETS else panel
        for name, field in self._arguments.items():
            field.value = given.pop(name, "") if self._uses(name) else ""
        self._more.value = ", ".join(f"{name}={value}" for name, value in given.items())
        self._refit()

    @on(Table.Selected)
    def _row_chosen(self, event: Table.Selected) -> None:
        if event.row is ADD:
            self.add_model()

    @background
    async def add_model(self) -> None:
        if entry := await self.app.push_screen_wait(AddModel()):
            self._seats.models.append(entry)
            self._panel.value = OWN_MODELS
            self._refit()

    @on(Choice.Changed)
    @on(Input.Changed)
    @on(SeatTable.Edited)
    def _changed(self, event: Message) -> None:
        event.stop()
        self._refit()

    def _uses(self, name: str) -> bool:
        return name in _FOR_ALL or name in METHODS[self._method.value].parameters

    def _rows(self, fields: Iterable[Input | Choice]) -> Grid:
        cells = (cell for field in fields for cell in (self._labels[field], field))
        return Grid(*cells, classes="fields")

    def _refit(self) -> None:
        """Only the method's own fields show, and an empty one says what it will be."""
        # Every field reports its first value, and one check will do for all.
        if (draft := self.draft) == self._reported:
            return
        self._reported, settings = draft, None
        with suppress(MadError):
            settings = draft.settings()
            usual = vars(settings) | dict(settings.options) | {"n_agents": len(settings.agents)}
            usual["judge"] = "the lead's model"
            for name in self._arguments.keys() - _FOR_ALL.keys() - draft.arguments().keys():
                self._arguments[name].placeholder = as_typed(usual.get(name, ""))
            self._unused = unused_arguments(settings, filter(self._uses, self._arguments))
        shown = {
            field: self._uses(name) and (name not in self._unused or bool(field.value))
            for name, field in self._arguments.items()
        }
        for field, is_used in (shown | {self._file: self._panel.value == OWN_FILE}).items():
            field.display = self._labels[field].display = is_used
        self._seats.seat(settings, is_own=draft.models is not None)
        self.post_message(self.Changed())

"""The form that starts a run."""

from functools import cached_property
from typing import ClassVar

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Grid, Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.widgets import Button, Input, Label, Static

from mad_eval.errors import MadError
from mad_eval.text import one_line, panel_text
from mad_eval.tui.launching.commands import Command
from mad_eval.tui.launching.draft import RunDraft
from mad_eval.tui.screens.page import BACK, Page
from mad_eval.tui.widgets.fields import help_line, text_field
from mad_eval.tui.widgets.panel_fields import ADD_MODEL, PanelFields
from mad_eval.tui.widgets.task_picker import TaskPicker
from mad_eval.tui.wording import FAINT, boxed, line, muted, problem


class NewRunScreen(Page):
    TITLE = "New run"
    AUTO_FOCUS = "#task-search"
    HELP = """
        The form is checked as you type, and the command below it does the same from a shell.
        Each method shows its own parameters, and an empty field keeps the default that it
        shows. The line under the form explains the field that you are in.

        The run is a process of its own, and carries on if you quit.
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+r", "start", "Start", tooltip="Start the run"),
        ADD_MODEL,
        Binding("ctrl+y", "copy", "Copy command", tooltip="Copy the lm_eval command"),
        BACK,
    ]

    def __init__(self) -> None:
        super().__init__()
        self._tasks = TaskPicker()
        self._limit = text_field("limit", "every question")
        self._flags = text_field("flags", "such as --num_fewshot 0")
        self.draft_to_fill: RunDraft | None = None
        """It takes the place of what the form holds, when that is next shown."""

    def body(self) -> ComposeResult:
        with Horizontal(id="form"):
            yield boxed(VerticalScroll(id="who", can_focus=False), "Debate")
            with boxed(Vertical(id="what"), "Tasks"):
                yield self._tasks
                with Grid(classes="fields"):
                    yield from (Label("limit"), self._limit)
                    yield from (Label("flags"), self._flags)
        yield Static(id="hint")
        with Horizontal(id="readiness"):
            yield Static(id="check")
            yield Button("Start", id="start", variant="primary", compact=True)
        yield boxed(Static(id="command"), "Command")

    def on_mount(self) -> None:
        # Making so many fields takes longer than a key should, so the frame is drawn first.
        self.call_after_refresh(self.set_timer, 0.02, self._mount_fields)

    def _mount_fields(self) -> None:
        self.query_one("#who").mount(self._fields)

    @cached_property
    def _fields(self) -> PanelFields:
        return PanelFields("mad_hetero")

    @on(PanelFields.Changed)
    @on(TaskPicker.Changed)
    @on(Input.Changed, "#limit, #flags")
    @on(events.ScreenResume)
    def _check(self) -> None:
        if not self.query("#more"):
            return  # They report once they are.
        if draft := self.draft_to_fill:
            self.draft_to_fill = None
            self._fields.fill(draft.panel)
            self._tasks.choose(draft.tasks)
            self._limit.value, self._flags.value = draft.limit, draft.flags
        self.query_one("#what").border_subtitle = line(", ".join(self._draft.tasks))
        try:
            settings = self._draft.panel.settings()
            command = Content.styled("$ ", "$text-muted") + line(str(self._command()))
            models = panel_text(agent.model for agent in settings.agents)
            check = Content.styled("✓ Ready  ", "bold $text-success") + line(
                one_line(models, max(self.app.size.width - 32, 10)), FAINT
            )
        except MadError as error:
            command, check = None, problem(str(error))
        self.query_one("#check", Static).update(check)
        self.query_one("#command", Static).update(command or muted("Shown once the form is ready."))
        self.query_one("#start").disabled = command is None

    def on_descendant_focus(self) -> None:
        self.query_one("#hint", Static).update(help_line(self.focused))

    def action_add_model(self) -> None:
        self._fields.add_model()

    @on(Button.Pressed, "#start")
    def action_start(self) -> None:
        if command := self._command_or_bell():
            self.app.launch(command, self._draft.title)

    def action_copy(self) -> None:
        if command := self._command_or_bell():
            self.app.copy(str(command))

    @property
    def _draft(self) -> RunDraft:
        tasks = tuple(self._tasks.chosen)
        return RunDraft(self._fields.draft, tasks, self._limit.value, self._flags.value)

    def _command(self) -> Command:
        return self._draft.command(self.app.library.path, self._tasks.kinds)

    def _command_or_bell(self) -> Command | None:
        try:
            return self._command()
        except MadError:
            self.app.bell()
            return None

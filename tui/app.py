"""The app: its themes, its commands, and the ways from one screen to another."""

import asyncio
import importlib
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import ClassVar

from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import Screen

from mad_eval.errors import MadError
from mad_eval.store import DebateId, RunRow, store_path
from mad_eval.text import terminal_safe
from mad_eval.tui.background import Library, background
from mad_eval.tui.launching.commands import Command
from mad_eval.tui.launching.launcher import Launch, Launcher
from mad_eval.tui.screens.help import explained_keys, help_for
from mad_eval.tui.screens.page import Page
from mad_eval.tui.screens.runs import DemoScreen, RunsScreen
from mad_eval.tui.themes import DARK, LIGHT, series_variables
from mad_eval.tui.widgets.run_table import LETTERS
lazy from mad_eval.tui import demo
lazy from mad_eval.tui.launching.draft import RunDraft
lazy from mad_eval.tui.screens.ask import AskScreen
lazy from mad_eval.tui.screens.compare import CompareScreen
lazy from mad_eval.tui.screens.new_run import NewRunScreen
lazy from mad_eval.tui.screens.progress import ProgressScreen
lazy from mad_eval.tui.screens.replay import ReplayScreen

# The first screen needs none of these, so they are imported behind it.
_LATER_SCREENS = ("replay", "new_run", "progress", "ask", "compare")


class MadApp(App[None]):
    TITLE = "mad-tui"
    CSS_PATH = sorted(Path(__file__).with_name("styles").glob("*.tcss"))
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+t", "light_or_dark", "Theme", show=False, tooltip="Switch light and dark"),
        Binding("ctrl+q", "quit", "Quit", show=False, priority=True, tooltip="Quit; runs carry on"),
    ]

    def __init__(
        self, store: Path | None = None, runs: Sequence[RunRow] = (), demo: bool = False
    ) -> None:
        """Given one run it opens on its replay, and given more on their comparison."""
        super().__init__()
        self.library = self._own_library = Library(store_path(store))
        self._opening, self._opens_demo = runs, demo
        self._demo_folder: TemporaryDirectory[str] | None = None
        self.register_theme(DARK)
        self.register_theme(LIGHT)
        self.theme = DARK.name
        self.animation_level = "none"

    @property
    def launcher(self) -> Launcher:
        return Launcher(self.library.path)

    def get_theme_variable_defaults(self) -> dict[str, str]:
        return series_variables(self.current_theme.dark)

    def get_default_screen(self) -> Screen:
        return RunsScreen()

    def on_ready(self) -> None:
        if self._opens_demo:
            self.action_demo()
        elif len(self._opening) > 1:
            self.compare(self._opening)
        elif self._opening:
            self.replay(self._opening[0])
        self.set_timer(0.2, lambda: self.run_worker(_import_screens, thread=True))

    def get_system_commands(self, screen: Screen) -> Iterable[SystemCommand]:
        for bindings in explained_keys(screen):
            first = bindings[0]
            owner = self if first in self.BINDINGS else screen
            run = partial(self.run_action, first.action, owner)
            yield SystemCommand(first.tooltip, f"Key: {self.get_key_display(first)}", run)
        if not isinstance(screen, RunsScreen):
            yield SystemCommand("Start a new run", "Key: n, in the list of runs", self.action_new)
            yield SystemCommand("Ask a question", "Key: a, in the list of runs", self.action_ask)
        if self.library is self._own_library:
            yield SystemCommand("Open the demo", "Real recorded debates", self.action_demo)
        stock = super().get_system_commands(screen)
        yield from (command for command in stock if command.title in ("Theme", "Screenshot"))

    def action_light_or_dark(self) -> None:
        self.theme = LIGHT.name if self.current_theme.dark else DARK.name

    def action_help(self) -> None:
        if isinstance(self.screen, Page):
            self.push_screen(help_for(self.screen))

    @background
    async def action_demo(self) -> None:
        def unpack(folder: str) -> Library:
            demo.unpack(path := Path(folder, "demo.db"))
            return Library(path, "recorded runs · ⏎ opens one, c compares them")

        if self._demo_folder is None:
            self._demo_folder = TemporaryDirectory(prefix="mad-demo-")
        library = await asyncio.to_thread(unpack, self._demo_folder.name)
        self.go_home()
        self.library = library
        self.push_screen(DemoScreen())

    def on_unmount(self) -> None:
        if self._demo_folder:
            self._demo_folder.cleanup()

    def action_new(self, draft: RunDraft | None = None) -> None:
        self._show_kept(NewRunScreen).draft_to_fill = draft

    def action_ask(self) -> None:
        self._show_kept(AskScreen)

    def replay(self, run: RunRow, debate: DebateId | None = None) -> None:
        self.push_screen(ReplayScreen(run, debate))

    def compare(self, runs: Sequence[RunRow]) -> None:
        runs = list({run.id: run for run in runs}.values())
        if len(runs) > len(LETTERS):
            self.say(
                f"At most {len(LETTERS)} runs fit: for more, use mad-eval compare.", error=True
            )
        else:
            self.push_screen(CompareScreen(runs))

    def follow(self, id: str, launch: Launch | None = None) -> None:
        """Watch a run, or a launch that will become one."""
        self.go_home()
        self.push_screen(ProgressScreen(id, launch))

    def launch(self, command: Command, title: str) -> None:
        try:
            launch = self.launcher.start(command, title)
            self.follow(launch.id, launch)
        except MadError as error:
            self.say(str(error), error=True)

    def say(self, message: str, error: bool = False) -> None:
        severity = "error" if error else "information"
        self.notify(terminal_safe(message), severity=severity, markup=False)  # type: ignore[arg-type]

    def copy(self, text: str) -> None:
        self.copy_to_clipboard(text)
        self.say("Copied, if your terminal lets programs use the clipboard.")

    def go_home(self) -> None:
        """To the list of the user's own runs."""
        while len(self.screen_stack) > 1:
            self.pop_screen()
        self.library = self._own_library

    def _show_kept[Form: Page](self, kind: type[Form]) -> Form:
        """Forms keep what was typed into them."""
        if not isinstance(self.screen, kind):
            if not self.is_screen_installed(kind.__name__):
                self.install_screen(kind(), kind.__name__)
            self.go_home()
            self.push_screen(kind.__name__)
        return self.get_screen(kind.__name__, kind)


def _import_screens() -> None:
    for name in _LATER_SCREENS:
        importlib.import_module(f"mad_eval.tui.screens.{name}")

"""Stopping, resuming, cloning and renaming a run, from the list of runs or from its progress."""

import asyncio
import shlex
from typing import ClassVar

import psutil
from textual.binding import Binding, BindingType

from mad_eval.errors import MadError
from mad_eval.store import RunRow
from mad_eval.tui.background import background
from mad_eval.tui.launching.commands import Command, cap_reached, command_of, resuming
from mad_eval.tui.launching.launcher import stop
from mad_eval.tui.screens.page import Page
from mad_eval.tui.widgets.dialogs import Confirm, Entering, Reading
from mad_eval.tui.widgets.run_table import Entry
from mad_eval.tui.wording import line, lines, muted, text
lazy from mad_eval.config import resolve
lazy from mad_eval.store.lifecycle import rename
lazy from mad_eval.tui.launching.cloning import draft_of_command, draft_of_run
lazy from mad_eval.tui.launching.draft import RunDraft

CLONE = Binding("C", "clone", "Clone", tooltip="Open the run form with this run's settings")


class RunPage(Page):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("x", "stop", "Stop", tooltip="Stop the run, so that it can be resumed"),
        Binding("r", "resume", "Resume", tooltip="Resume the stopped run"),
        Binding("R,f2", "rename", "Rename", show=False, tooltip="Rename the run"),
        Binding("l", "log", "Log", show=False, tooltip="Show the end of the run's log"),
        Binding("y", "copy", "Copy", show=False, tooltip="Copy the run's command"),
    ]

    @property
    def entry(self) -> Entry | None:
        raise NotImplementedError

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action not in ("stop", "resume", "log", "copy", "clone", "rename"):
            return True
        if (entry := self.entry) is None:
            return False
        offered = {"stop": entry.is_live, "resume": entry.status == "stopped"}
        return (offered | {"rename": entry.status != "starting"}).get(action, True)

    @background
    async def action_stop(self) -> None:
        if (entry := self.entry) is None:
            return
        detail = "Its finished turns are saved, and you can resume it."
        if entry.listed is None:
            detail = "It has not begun to debate, so nothing is lost."
        elif entry.listed.run.settings.get("sweep"):
            detail += " This stops the whole sweep that it belongs to."
        if not await self.app.push_screen_wait(
            Confirm(f"Stop {entry.name}?", text(detail), "Stop")
        ):
            return
        if entry.launch is None:
            await self.app.library.read(stop, entry.id)
        elif process := entry.launch.process():
            try:
                process.terminate()
            except psutil.Error:
                raise MadError(f"{entry.name} has ended, or is another user's") from None

    @background
    async def action_resume(self) -> None:
        if self.entry is None or self.entry.listed is None:
            return
        run = self.entry.listed.run
        command = resuming(run)
        if cap := cap_reached(run):
            if not (raised := await self._raise_cap(run, command, cap)):
                return
            command = raised
        detail = [
            text("This runs the command that the store holds for it:\n"),
            line(f"$ {command}", "bold"),
            muted(f"in {command.folder}\n"),
            muted("A command can run code and send your keys: read it if the store is not yours."),
        ]
        if await self.app.push_screen_wait(Confirm(f"Resume {run.name}?", lines(detail), "Resume")):
            self.app.launch(command, run.name)

    async def _raise_cap(self, run: RunRow, command: Command, cap: str) -> Command | None:
        # A sweep's cap is for all its runs, and each run's settings hold what was left.
        limit = float(
            (await asyncio.to_thread(command.read)).model_args.get(cap, run.settings[cap])
        )

        async def check(typed: str) -> None:
            if not (getattr(resolve("mad", {cap: typed}), cap) or 0) > limit:
                raise MadError(f"{cap}: need more than {limit:.10g}, or it stops again at once")
            command.with_cap(cap, typed)

        about = text(f"{run.error}\n\nThe new {cap}, which counts what has been spent:")
        asking = Entering("Raise the cap", about, check, f"{2 * limit:.10g}")
        amount = await self.app.push_screen_wait(asking)
        return command.with_cap(cap, amount) if amount else None

    @background
    async def action_clone(self) -> None:
        def draft(entry: Entry) -> RunDraft:
            if entry.listed:
                return draft_of_run(entry.listed.run, [h.section for h in entry.listed.headlines])
            assert entry.launch
            program, *arguments = shlex.split(entry.launch.command)
            return draft_of_command(Command(program, tuple(arguments)))  # type: ignore[arg-type]

        if self.entry:
            self.app.action_new(await asyncio.to_thread(draft, self.entry))

    @background
    async def action_rename(self) -> None:
        if (entry := self.entry) is None:
            return

        async def save(name: str) -> None:
            if entry.launch:
                self.app.launcher.rename(entry.launch, name or entry.name)
            else:
                await self.app.library.read(rename, entry.id, name)

        await self.app.push_screen_wait(
            Entering("Rename", muted("Its new name:"), save, entry.name)
        )

    def action_log(self) -> None:
        if entry := self.entry:
            log = self.app.launcher.tail(entry.id)
            shown = text(log) if log else muted("Only runs that were started here have a log.")
            self.app.push_screen(Reading(f"Log of {entry.name}", shown, at_end=True))

    def action_copy(self) -> None:
        entry = self.entry
        if entry and entry.launch:
            self.app.copy(entry.launch.command)
        elif entry and entry.listed and (command := command_of(entry.listed.run)):
            self.app.copy(str(command))
        else:
            self.app.say("This run was not started from a command line.")

"""Using the app as a person does: press keys, wait for it, read the screen."""

import asyncio
import functools
import time
from contextlib import asynccontextmanager

from textual.screen import ModalScreen

from mad_eval.tui.app import MadApp

SMALL, LARGE = (80, 24), (200, 60)
PATIENCE = 90


class User:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def sees(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    @property
    def told(self):
        return " ".join(notice.message for notice in self.app._notifications)

    async def settle(self):
        """Until every worker has ended or waits for the user, and the screen is still."""
        calm, seen = 0, None
        while calm < 3:
            await self.pilot.pause(0.006)
            before, seen = seen, self.sees
            calm = calm + 1 if seen == before and not self._busy() else 0

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await self.settle()

    async def type(self, words):
        """As a paste: Pilot takes a tenth of a second for each key."""
        self.app.focused.insert_text_at_cursor(words)
        await self.settle()

    async def fill(self, id, words):
        self.app.screen.query_one(f"#{id}").value = words
        await self.settle()

    async def click(self, words):
        row, line = next((y, line) for y, line in enumerate(self.sees.split("\n")) if words in line)
        await self.pilot.click(offset=(line.index(words), row))
        await self.settle()

    async def enter(self, words):
        """In place of what the field holds."""
        self.app.focused.value = words
        await self.settle()
        await self.press("enter")

    async def find(self, run):
        await self.press("slash")
        await self.type(run)
        await self.press("enter")

    async def open(self, run):
        await self.find(run)
        await self.press("enter")

    async def waits_for(self, words):
        deadline = time.monotonic() + PATIENCE
        while words not in self.sees:
            assert time.monotonic() < deadline, f"no {words!r} in\n{self.sees}"
            await asyncio.sleep(0.1)
        await self.settle()

    def _busy(self):
        asked = isinstance(self.app.screen, ModalScreen)
        lacks_fields = self.app.screen.query("#who") and not self.app.screen.query("#more")
        return bool(lacks_fields) or any(
            not worker.is_finished
            and worker.group != "_ask"
            and not (asked and worker.group.startswith(("action_", "add_model")))
            for worker in self.app.workers
        )


@asynccontextmanager
async def using(size=SMALL, **options):
    async with MadApp(**options).run_test(size=size) as pilot:
        user = User(pilot)
        await user.settle()
        yield user


def driven(test):
    """Runs an `async def` test."""

    @functools.wraps(test)
    def run(*args, **kwargs):
        asyncio.run(test(*args, **kwargs))

    return run

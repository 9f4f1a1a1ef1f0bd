"""`mad-eval ask` as a child process, read as it speaks."""

import asyncio
import json
import tempfile
from collections.abc import AsyncGenerator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mad_eval.errors import MadError
from mad_eval.store import DebateId
from mad_eval.tui.launching.commands import Command
from mad_eval.tui.launching.launcher import environment, failure_in

_LONGEST_EVENT = 2**26
_SECONDS_TO_END = 3


@dataclass(frozen=True)
class Saying:
    """An agent's reply so far, or once it has `ended`, all of it."""

    seat: int
    round: int
    text: str
    ended: bool
    answer: str | None = None
    confidence: float | None = None


async def ask(
    flags: Sequence[str], question: str, store: Path
) -> AsyncGenerator[Saying | DebateId]:
    """Ends with the stored debate. Closing the generator stops the child."""
    command = Command("mad-eval", ("ask", "--json", *flags, "--", question))
    with tempfile.TemporaryFile() as log:
        child = await asyncio.create_subprocess_exec(
            *command.argv,
            env=environment(store),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=log,
            limit=_LONGEST_EVENT,
        )
        assert child.stdout
        try:
            async for written in child.stdout:
                if event := _event(written):
                    yield event
            if await child.wait():
                log.seek(0)
                raise MadError(failure_in(log.read().decode(errors="replace")))
        finally:
            await _end(child)


def _event(written: bytes) -> Saying | DebateId | None:
    try:
        event = json.loads(written)
        kind = event["event"]
    except ValueError, TypeError, KeyError:
        return None  # A user's own protocol may print.
    if kind == "error":
        raise MadError(event["message"])
    if kind == "done":
        return DebateId(*(event[name] for name in DebateId._fields))
    if kind == "text" or (kind == "turn" and event["kind"] == "answer"):
        read = (event.get("answer"), event.get("confidence"))
        return Saying(event["seat"], event["round"], event["text"], kind == "turn", *read)
    return None


async def _end(child: asyncio.subprocess.Process) -> None:
    with suppress(ProcessLookupError):
        if child.returncode is None:
            child.terminate()
            with suppress(TimeoutError):
                await asyncio.wait_for(child.communicate(), _SECONDS_TO_END)
        if child.returncode is None:
            child.kill()
            await child.wait()

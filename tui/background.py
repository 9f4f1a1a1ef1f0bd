"""Slow work kept off the keyboard's way."""

import asyncio
import functools
from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path
from typing import Concatenate

from textual.dom import DOMNode
lazy from anyio import BrokenWorkerProcess, to_process

from mad_eval.analysis.loaded import with_provisional
from mad_eval.errors import MadError
from mad_eval.store import RunRow, Store
from mad_eval.text import terminal_safe
from mad_eval.tui.readings import opened

_LARGE = 2000


class Library:
    """The store, opened anew on a thread for each read, so that no read waits for another."""

    def __init__(self, path: Path, label: str = "") -> None:
        self.path = path
        self.label = label or str(path.relative_to(path.parent.parent))

    async def read[**Arguments, Result](
        self,
        reader: Callable[Concatenate[Store, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        return await asyncio.to_thread(lambda: opened(self.path, reader, *args, **kwargs))

    async def peek[**Arguments, Result](
        self,
        reader: Callable[Concatenate[Store, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        """A read for the screen alone, in which unfinished runs have provisional scores."""
        return await self.read(lambda store: reader(with_provisional(store), *args, **kwargs))

    async def work_out[**Arguments, Result](
        self,
        runs: Iterable[RunRow],
        reader: Callable[Concatenate[Store, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        """A read of all that `runs` hold.

        For large ones a child process does it: a thread would slow the keys, and cannot be stopped.
        """
        if sum(run.questions for run in runs) < _LARGE:
            return await self.read(reader, *args, **kwargs)
        work = functools.partial(opened, self.path, reader, *args, **kwargs)
        try:
            return await to_process.run_sync(work, cancellable=True)
        except BrokenWorkerProcess:
            raise MadError("the process reading the store died: is there enough memory?") from None


def background[Node: DOMNode, **Arguments](
    method: Callable[Concatenate[Node, Arguments], Awaitable[None]],
) -> Callable[Concatenate[Node, Arguments], None]:
    """Calling the method starts it as a worker, in place of its last call if that is unfinished.

    A `MadError` from it is shown to the user.
    """

    @functools.wraps(method)
    def start(node: Node, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
        async def reported() -> None:
            try:
                await method(node, *args, **kwargs)
            except MadError as error:
                node.app.notify(
                    terminal_safe(str(error)), severity="error", timeout=10, markup=False
                )

        node.run_worker(reported, group=method.__name__, exclusive=True)  # type: ignore[arg-type]

    return start


def is_busy(node: DOMNode, method: Callable[..., None]) -> bool:
    """Whether a call of that `background` method is unfinished."""
    return any(
        worker.node is node and worker.group == method.__name__ and not worker.is_finished
        for worker in node.workers
    )

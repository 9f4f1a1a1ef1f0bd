"""Running a coroutine from ordinary code, so that Ctrl-C and SIGTERM stop it cleanly."""

import asyncio
import atexit
import gc
import signal
import threading
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any

from mad_eval.errors import Interrupted

SECONDS_BETWEEN = 2.0


def run_to_end[T](work: Coroutine[Any, Any, T], meanwhile: Callable[[], None] = lambda: None) -> T:
    """On a thread of its own: a notebook already has a loop, and signals then break no step.

    This thread calls `meanwhile` every few seconds.
    """
    loop = asyncio.new_event_loop()
    task = loop.create_task(work)
    try:
        with ThreadPoolExecutor(1, thread_name_prefix="mad-eval") as pool:
            try:
                running = pool.submit(loop.run_until_complete, task)
                while wait([running], SECONDS_BETWEEN).not_done:
                    meanwhile()
                return running.result()
            finally:
                loop.call_soon_threadsafe(task.cancel)
    finally:
        if not loop.is_running():
            loop.close()


class _Terminated(KeyboardInterrupt):
    """SIGTERM, raised like Ctrl-C so that no `except Exception` on its way swallows it."""


class _Stopped(Interrupted):
    def report(self) -> int:
        # Python's last collection would walk all of torch and the harness: most of a stop's delay.
        atexit.register(gc.freeze)
        return super().report()


def _terminate(*_: object) -> None:
    raise _Terminated


@contextmanager
def interruptible() -> Iterator[None]:
    """Ctrl-C or SIGTERM within the block comes out of it as `Interrupted`."""
    on_main = threading.current_thread() is threading.main_thread()
    previous = signal.signal(signal.SIGTERM, _terminate) if on_main else None
    try:
        yield
    except _Terminated:
        raise _Stopped("stopped by SIGTERM", signal.SIGTERM) from None
    except KeyboardInterrupt:
        raise _Stopped("stopped by Ctrl-C", signal.SIGINT) from None
    finally:
        if previous is not None:
            signal.signal(signal.SIGTERM, previous)

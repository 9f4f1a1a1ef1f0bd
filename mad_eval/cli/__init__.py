"""The `mad-eval` command. Each command is the function `run` in the module of its name."""

import gc
import logging
import os
import re
import signal
import sys
from collections.abc import Sequence
from typing import Annotated
lazy from importlib.metadata import version

from cyclopts import App, CycloptsError, Parameter

from mad_eval.cli.shared import Shared
from mad_eval.errors import Interrupted, MadError
lazy from mad_eval.text import one_line

COMMANDS = {
    "runs": "list the runs in the store, with their progress and scores",
    "show": "print a run's summary or its debates, or write them as a page",
    "compare": "say whether one run beats another, and at what cost",
    "ask": "put one question of your own to a panel",
    "methods": "list the methods, with their sources",
    "tasks": "say how tasks would be read, or why they are refused",
    "sweep": "run the methods over a grid, and write tables and figures",
    "calibrate": "measure gates, rank panels, and fit a threshold and vote weights",
    "export": "write scores in the formats that leaderboards read",
    "delete": "remove runs, and the replies that only they used",
    "merge": "copy other stores into this one, and join runs split by --samples",
    "dump": "write runs as JSON Lines",
    "load": "read runs that dump wrote",
}


class _UsageError(MadError):
    exit_status = 2


def main(argv: Sequence[str] | None = None) -> int:
    # A run has 100,000 rows, which the collector would look through again and again.
    gc.set_threshold(50_000)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("mad_eval.backends.vllm").setLevel(logging.INFO)
    try:
        _run(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
        return 0
    except MadError as error:
        # Names and servers' messages are other people's text.
        error.args = (one_line(str(error)),)
        return error.report()
    except KeyboardInterrupt:
        return Interrupted("stopped by Ctrl-C", signal.SIGINT).report()
    except BrokenPipeError:
        # As Python's own notes on SIGPIPE advise, so that the last flush has somewhere to go.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1


def _run(argv: list[str]) -> None:
    try:
        "".join(argv).encode()
    except UnicodeError:
        raise _UsageError("an argument is not UTF-8 text") from None
    if "ask" in argv:
        # A question such as "-5 + 3?" is no option, and is stripped again later.
        argv = [f" {word}" if re.match(r"-[^=\s]*\s", word) else word for word in argv]
    try:
        _app().meta(argv)
    except CycloptsError as error:
        raise _UsageError(f"{error} See `--help`.") from None


def _app() -> App:
    app = App(
        "mad-eval",
        "Read, compare and share multi-agent debate runs. Start one with `lm_eval --model mad`.",
        version=_version,
        help_format="plaintext",
        default_parameter=Parameter(negative=(), show_default=False),
        print_error=False,
        exit_on_error=False,
        verbose=False,
        suppress_keyboard_interrupt=False,
        result_action="return_value",
    )
    for place, (name, purpose) in enumerate(COMMANDS.items()):
        sentence = f"{purpose[0].upper()}{purpose[1:]}."
        app.command(f"{__name__}.{name}:run", name, help=sentence, sort_key=place)

    @app.meta.default
    def dispatch(
        *words: Annotated[str, Parameter(show=False, allow_leading_hyphen=True)],
        store: str | None = None,
        json: bool = False,
    ) -> None:
        """
        Args:
            store: The store. By default $MAD_STORE, else mad_runs/runs.db.
            json: Print JSON in place of text.
        """
        command, given, wanted = app.parse_args(words)
        command(*given.args, **given.kwargs, **dict.fromkeys(wanted, Shared(store, json)))

    return app


def _version() -> str:
    return f"mad-eval {version('mad-eval')}"

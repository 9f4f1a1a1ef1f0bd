"""`mad-tui`: run, replay and compare debates."""

import argparse
import gc
import sys
from collections.abc import Sequence
from contextlib import suppress

lazy from platformdirs import user_state_path

from mad_eval.errors import MadError
lazy from mad_eval.store import Store, store_path
lazy from mad_eval.tui.app import MadApp


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="mad-tui", description="Run, replay and compare debates.")
    parser.add_argument("run", nargs="*", help="replay this run, or compare these (names or ids)")
    parser.add_argument("--store", help="the store file (MAD_STORE, else mad_runs/runs.db)")
    parser.add_argument("--demo", action="store_true", help="open real recorded debates")
    options = parser.parse_args(argv)
    try:
        return _run(options.store, options.run, options.demo)
    except MadError as error:
        return error.report()


def _run(store: str | None, names: Sequence[str], demo: bool) -> int:
    path, runs = store_path(store), []
    if names or path.exists():
        with Store(path) as opened:
            runs = [opened.run(name) for name in names]
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise MadError("mad-tui needs a terminal: in a script, use mad-eval runs, show or compare")
    # Threads read the store, and a key must not wait 5 ms for them at each step of its way.
    sys.setswitchinterval(0.0005)
    # A full collection stops every thread, and a large run's rows would set off dozens.
    # The middle generation is kept small for the same reason.
    gc.set_threshold(50_000, 1, 50)
    app = MadApp(path, runs, demo)
    last_theme = user_state_path("mad-eval") / "theme"
    with suppress(OSError, ValueError):
        if (theme := last_theme.read_text(encoding="utf-8")) in app.available_themes:
            app.theme = theme
    app.run()
    with suppress(OSError):
        last_theme.parent.mkdir(parents=True, exist_ok=True)
        last_theme.write_text(app.theme, encoding="utf-8")
    return app.return_code or 0

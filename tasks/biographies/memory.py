"""What judges have said, kept in the user's cache so that no later run asks them again."""

import json
from collections.abc import Callable
from contextlib import suppress

import pooch

from mad_eval.records import digest


def remembered[Said](judge: str, asked: object, ask: Callable[[], Said]) -> Said:
    """`judge` identifies the weights, and `asked` is all that they are shown."""
    key = digest(judge, asked)
    file = pooch.os_cache("mad-eval") / "judged" / key[:2] / key
    with suppress(OSError, ValueError):  # It is new, or another process is writing it.
        return json.loads(file.read_text())
    said = ask()
    with suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(said))
    return said

"""Asks math-verify whether two expressions are equal, in a process of its own.

math-verify's own time limit is a signal, which only the main thread can use, and which cannot
interrupt one huge integer operation such as 9^{9^9}. A process can be ended from anywhere.
"""

import atexit
import functools
import json
import logging
import signal
import subprocess
import sys
import threading
from itertools import zip_longest
from typing import Any

lazy import sympy

from mad_eval.errors import MadError

CPU_SECONDS = 3.0
"""For one comparison. Processor time, so that a busy machine gives the same votes."""

_DIGITS, _EXACT, _ROUNDED = 60, 1e-45, 1e-4
"""Digits to compute, and the share by which exact values, and decimals, may then differ."""
_TINY = 1e-4

logger = logging.getLogger(__name__)


class _Checker:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[str] | None = None
        atexit.register(self._close)

    def ask(self, first: str, second: str) -> bool:
        with self._lock:
            process = self._process or self._start()
            assert process.stdin and process.stdout
            try:
                print(json.dumps([first, second, CPU_SECONDS]), file=process.stdin, flush=True)
                line = process.stdout.readline()
            except BaseException:
                # The answer left in the pipe would be taken for the next comparison's.
                self._close()
                raise
            if not line:
                self._close()
                logger.info("%r and %r are too hard to compare; counted apart", first, second)
            return line == "true\n"

    def _start(self) -> subprocess.Popen[str]:
        # -P keeps the user's folder off the import path; a session of its own keeps Ctrl-C away.
        self._process = process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"import {__name__} as checker; checker.serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            start_new_session=True,
        )
        assert process.stdout
        if process.stdout.readline() != "ready\n":
            self._close()
            raise MadError("math-verify did not start; check `python -c 'import math_verify'`")
        return process

    def _close(self) -> None:
        if self._process:
            with self._process as process:
                self._process = None
                process.kill()


_checker = _Checker()


@functools.lru_cache(maxsize=65536)
def equivalent(first: str, second: str) -> bool:
    """Whether two LaTeX expressions are equal. Those that take too long to compare are not."""
    return _checker.ask(first, second)


def _differ_in_scale(first: Any, second: Any) -> bool:
    """math-verify rounds to a fixed number of places, so that all tiny values pass for equal."""
    if isinstance(first, str) or isinstance(second, str):
        return False
    tolerance = _ROUNDED if first.has(sympy.Float) or second.has(sympy.Float) else _EXACT
    ours, theirs = _magnitudes(first), _magnitudes(second)
    # An equation can be rearranged, so its sides need not match one by one.
    if first.has(sympy.Rel) or second.has(sympy.Rel) or len(ours) != len(theirs):
        ours, theirs = ([size for size in sizes if 0 < size < _TINY] for sizes in (ours, theirs))
    pairs = zip_longest(sorted(ours), sorted(theirs), fillvalue=0)
    return any(abs(one - other) > tolerance * max(one, other) for one, other in pairs)


def _magnitudes(parsed: Any) -> list[Any]:
    """The size of each expression in it, with an arbitrary value for each letter."""
    if isinstance(parsed, sympy.MatrixBase):
        return [size for entry in parsed.flat() for size in _magnitudes(entry)]
    if not isinstance(parsed, sympy.Expr):
        return [size for part in parsed.args for size in _magnitudes(part)]
    values = {x: sympy.Rational(sum(str(x).lower().encode()), 97) for x in parsed.free_symbols}
    try:
        size = abs(parsed.subs(values).doit().evalf(_DIGITS))
    except ArithmeticError, AttributeError, TypeError, ValueError:
        return []
    # What is left of a difference that cancels has no digit of precision.
    return [size if size.is_comparable else 0] if size.is_Number and size.is_finite else []


def serve() -> None:
    """Answer comparisons from standard input until it closes."""
    # Not lazy: the import would count against the first comparison's time.
    from math_verify import parse, verify

    def compare(first: str, second: str) -> bool:
        one, other = (parse(f"\\boxed{{{latex}}}", parsing_timeout=0) for latex in (first, second))
        # `verify` treats its two sides differently, and a vote must not.
        equal = verify(one, other, timeout_seconds=0) or verify(other, one, timeout_seconds=0)
        return equal and not _differ_in_scale(one[0], other[0])

    compare(r"\frac{x}{2}", r"\sqrt{2}")  # Its lazy imports are not the first comparison's cost.
    print("ready", flush=True)
    for line in sys.stdin:
        first, second, seconds = json.loads(line)
        if sys.platform != "win32":
            signal.setitimer(signal.ITIMER_PROF, seconds)  # Unhandled, it ends the process.
        print(json.dumps(compare(first, second)), flush=True)

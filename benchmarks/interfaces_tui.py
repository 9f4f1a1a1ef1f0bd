"""How soon mad-tui shows its first screen, and answers each key, on full MMLU runs.

    python -m benchmarks.interfaces_tui [--repeats 5] [--store FILE]

The real program runs in a pseudo-terminal. A key's time runs from writing the key to reading the
words that show it was obeyed. Where work goes on behind the screen, "ready" runs to its result.
The store is synthetic: one run of mad_single and one of mad, each of 14,042 debates.
"""

import argparse
import asyncio
import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import sys
import tempfile
import termios
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from mad_eval.store import Store
from mad_eval.tui.launching.task_index import task_kinds
from mad_eval.tui.screens.page import WIDE
from tests.synthetic import MMLU, add_run

UP, DOWN, RIGHT, END, PAGE_DOWN = "\x1b[A", "\x1b[B", "\x1b[C", "\x1b[F", "\x1b[6~"
# As the kitty keyboard protocol sends it. A bare escape byte waits to see if more follows.
ESCAPE = "\x1b[27u"
CODES = re.compile(r"\x1b\[[0-9;?<>=$ ]*[A-Za-z]")


@dataclass(frozen=True)
class Step:
    name: str
    key: str
    answer: str
    ready: str = ""
    """A pattern, like `answer`."""
    wide: bool | None = None
    """The step is only for wide screens, or only for narrow ones."""


STEPS = [
    Step("runs: next row", DOWN, "▌.*single"),
    Step("runs: previous row", UP, "▌.*debate"),
    Step("open help", "?", "Help: Runs"),
    Step("close help", ESCAPE, "Status"),
    Step("open the run form, first time", "n", "New run", "n_agents"),
    Step("form: search the tasks", "g", "gsm8k"),
    Step("form: choose a task", "\r", "Ready"),
    Step("form: add a model", "\x0e", "Key variable"),
    Step("form: close that", ESCAPE, "Ready"),
    Step("leave the form", ESCAPE, "Status"),
    Step("open the run form again", "n", "New run"),
    Step("leave the form", ESCAPE, "Status"),
    Step("open Ask", "a", "Question"),
    Step("leave Ask", ESCAPE, "Status"),
    Step("open a replay", "\r", "Runs › debate", "14,042 debates"),
    Step("replay: next row", DOWN, "▌ +1 ", "2 of 14,042", wide=True),
    Step("replay: next row", DOWN, "▌ +1 ", wide=False),
    Step("replay: page down", PAGE_DOWN, r"▌ +\d\d "),
    Step("replay: last row", END, "▌ +245 "),
    Step("replay: filter menu", "f", "no consensus"),
    Step("replay: close the menu", ESCAPE, "Answers by"),
    Step("replay: sort menu", "s", "upwards"),
    Step("replay: choose a column", END, "▌Tokens"),
    Step("replay: sort", "\r", "Answers by"),
    Step("replay: start a search", "/", "Words or"),
    Step("replay: search the replies", "z", "z", "No debate matches"),
    Step("replay: clear the search", ESCAPE, "No\\.", "14,042 debates"),
    Step("replay: open the debate", "\r", "Verdict", wide=False),
    Step("replay: next round", RIGHT, "Round"),
    Step("replay: the changes", "d", "changes since"),
    Step("replay: the raw text", "r", "raw"),
    Step("replay: the prompt", "p", "Prompt: seat"),
    Step("replay: close the prompt", ESCAPE, "Round"),
    Step("replay: next debate", "j", "Verdict.*gold"),
    Step("replay: back to the list", ESCAPE, "Answers by", wide=False),
    Step("leave the replay", ESCAPE, "Status"),
    Step("open a comparison", "c", "Runs › Compare", "is better than"),
    Step("compare: routes and rounds", "3", "What the debate did", r"\d of \d", wide=False),
    Step("compare: plots", "2", "Score against", wide=False),
    Step("open the differences", "d", "› Differences", "Verdict.*gold"),
    Step("differences: next question", DOWN, "Verdict.*gold"),
    Step("leave the differences", ESCAPE, "Gate"),
    Step("open the threshold", "g", "› Gate", "With this gate"),
    Step("threshold: move it", RIGHT, "0.81"),
]


class Terminal:
    def __init__(self, store, size):
        self.keyboard, screen = pty.openpty()
        fcntl.ioctl(screen, termios.TIOCSWINSZ, struct.pack("4H", size[1], size[0], 0, 0))
        variables = {"TERM": "xterm-256color", "COLUMNS": str(size[0]), "LINES": str(size[1])}
        self.output, self.since = b"", time.perf_counter()
        self.process = subprocess.Popen(
            [sys.executable, "-m", "mad_eval.tui", "--store", store],
            env=os.environ | variables,
            stdin=screen,
            stdout=screen,
            stderr=screen,
        )
        os.close(screen)

    def press(self, key):
        """After a pause in which a person would read the screen."""
        while select.select([self.keyboard], [], [], 0.3)[0]:
            os.read(self.keyboard, 2**16)
            if time.perf_counter() - self.since > 1.5:
                break
        self.output, self.since = b"", time.perf_counter()
        os.write(self.keyboard, key.encode())

    def milliseconds_until(self, pattern):
        while not re.search(pattern, shown := CODES.sub("", self.output.decode(errors="replace"))):
            if time.perf_counter() - self.since > 60:
                raise TimeoutError(f"no {pattern!r} in {shown[-3000:]}")
            if select.select([self.keyboard], [], [], 1)[0]:
                self.output += os.read(self.keyboard, 2**16)
        return 1000 * (time.perf_counter() - self.since)

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.keyboard)


def measure(store, size, repeats):
    answered, ready = defaultdict(list), defaultdict(list)
    for _ in range(repeats):
        terminal = Terminal(store, size)
        try:
            answered["first screen"].append(terminal.milliseconds_until("single.*finished"))
            ready["first screen"].append(terminal.milliseconds_until("overall"))
            answered["who persuades whom"].append(terminal.milliseconds_until("Who persuades"))
            for step in (s for s in STEPS if s.wide in (None, size[0] >= WIDE)):
                terminal.press(step.key)
                answered[step.name].append(terminal.milliseconds_until(step.answer))
                if step.ready:
                    ready[step.name].append(terminal.milliseconds_until(step.ready))
        finally:
            terminal.close()
    print(f"\n{f'{size[0]}x{size[1]}, in ms':<34}{'median':>8}{'worst':>8}{'ready':>8}")
    for name, times in answered.items():
        later = f"{median(ready[name]):8.0f}" if ready[name] else ""
        print(f"{name:<34}{median(times):8.0f}{max(times):8.0f}{later}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--store", type=Path, help="keep the store here, and use it again")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = options.store or Path(folder, "runs.db")
        if not path.exists():
            with Store(path, create=True) as store:
                add_run(store, "single", "mad_single", MMLU)
                add_run(store, "debate", "mad", MMLU, stop="never")
        asyncio.run(task_kinds())  # Only the first start on a machine lists the tasks.
        for size in ((80, 24), (200, 60)):
            measure(path, size, options.repeats)


if __name__ == "__main__":
    main()

"""The installed program in a real terminal."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from mad_eval.store import Store
from tests.tui.driving import PATIENCE

pytestmark = [pytest.mark.real, pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")]

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


class Tmux:
    def __init__(self, socket):
        self._command = ["tmux", "-u", "-f", os.devnull, "-S", socket]

    def __call__(self, *words):
        run = subprocess.run([*self._command, *words], capture_output=True, encoding="utf-8")
        return run.stdout

    def send(self, *keys, then):
        """Press `keys`, and wait for the words `then`."""
        self("send-keys", *keys)
        deadline = time.monotonic() + PATIENCE * (3 if then == "✓ finished" else 1)
        while then not in (screen := self("capture-pane", "-p")):
            assert "✗ failed" not in screen, screen
            assert time.monotonic() < deadline, f"no {then!r} in\n{screen}"
            time.sleep(0.1)
        return screen


@pytest.fixture
def tmux(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    # Where cores are shared, OpenMP's idle threads would spin at everyone's cost.
    monkeypatch.setenv("GOMP_SPINCOUNT", "1000")
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as folder:
        tmux = Tmux(f"{folder}/tmux")
        yield tmux
        tmux("kill-server")


def test_a_real_run_is_started_replayed_and_compared(tmux, store_path):
    program = Path(sys.executable).with_name("mad-tui")
    tmux("new-session", "-d", "-x", "80", "-y", "24", f"'{program}'; echo ended $?; sleep 600")
    tmux.send(then="No runs yet")
    tmux.send("n", then="Search; enter chooses")
    tmux.send("mad_arithmetic", then="○ mad_arithmetic")
    tmux.send("Enter", then="✓ Ready")
    tmux.send("Tab", "Tab", "2", then="--limit 2")
    tmux.send("Tab", "Tab", "Tab", "Enter", then="mad_single")
    tmux.send("Home", "Down", "Down", "Down", "Enter", then="--model mad ")
    tmux.send("C-n", then="Key variable")
    tmux.send(MODEL, then=f"▌{MODEL}")
    tmux.send("Enter", then="3 × SmolLM2-135M")
    tmux.send("Tab", "Tab", "Tab", "2", then="n_agents=2")
    tmux.send(*["Tab"] * 11, "24", then="max_tokens=24")
    tmux.send("C-r", then="starting")
    assert "2 of 2 questions" in tmux.send(then="✓ finished")

    tmux.send("o", then="2 debates")
    with Store(store_path) as store:
        [run] = store.runs()
        first = store.turns(run.id)[0]
        opening = re.search(r"\w+", store.reply(first.reply).text)[0]
    screen = tmux.send("Enter", then=f"conf. {first.confidence:.2f}")
    assert opening in screen
    tmux.send("p", then="── user")
    tmux.send("Escape", then="esc Back")

    tmux.send("C-p", then="Search for commands")
    tmux.send("Start a new run", then="Key: n")
    tmux.send("Enter", then="max_tokens=24")
    tmux.send(*["BTab"] * 14, "Enter", then="mad_down")
    tmux.send("Home", "Enter", then="--model mad_single")
    tmux.send("C-r", then="starting")
    tmux.send(then="✓ finished")

    tmux.send("Escape", then="2 runs")
    assert "Against" in tmux.send("c", then="Cannot tell")
    tmux.send("C-q", then="ended 0")

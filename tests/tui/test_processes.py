"""The app with real child processes, and a scripted server in place of models."""

from collections import deque

import psutil
import pytest

from mad_eval.store import Store
from mad_eval.tui.launching.commands import Command
from tests.scripted_server import ScriptedServer
from tests.tui.driving import driven, using

pytestmark = pytest.mark.real


async def seat(user, server):
    for model in ("alpha", "beta"):
        await user.press("ctrl+n")
        await user.enter(f"{model}@{server.url}")


@driven
async def test_a_run_outlives_the_app_and_is_stopped_and_resumed(store_path):
    with ScriptedServer(faults=deque([None] * 5 + ["hang"])) as server:
        async with using() as user:
            await user.press("n", "enter")
            await seat(user, server)
            await user.fill("method", "mad")
            await user.fill("limit", "4")
            await user.press("ctrl+r")
            assert "◌ starting" in user.sees
            await user.press("escape", "n", "ctrl+r")
            assert "is starting already" in user.told
        async with using() as user:
            await user.press("enter")
            await user.waits_for("3 of 4 questions")
            await user.waits_for("mad_arithmetic so far: ")
            assert "tokens/s" in user.sees
            await user.press("x", "y")
            await user.waits_for("stopped by SIGTERM")
            await user.press("l")
            await user.waits_for("Finished turns are saved")
            await user.press("escape", "r", "y")
            await user.waits_for("✓ finished")
            assert "4 of 4 questions" in user.sees
    with Store(store_path) as store:
        assert [run.status for run in store.runs()] == ["finished"]


@driven
async def test_an_error_before_the_run_begins_appears_in_words_and_can_be_cleared():
    async with using() as user:
        user.app.launch(Command("mad-eval", ("swep",)), "mistyped")
        await user.waits_for('✗ Unknown command "swep". Did you mean "sweep"?')
        await user.press("escape")
        assert "✗ failed" in user.sees
        await user.press("R")
        await user.enter("second try")
        await user.waits_for("second try")
        await user.press("C")
        assert "names no method" in user.told
        await user.press("delete")
        assert "No runs yet" in user.sees


@driven
async def test_ask_streams_the_replies_and_keeps_the_debate():
    with ScriptedServer() as server:
        async with using() as user:
            await user.press("a")
            await seat(user, server)
            await user.fill("more", "reader=number, stop=never")
            await user.type("--What is 1+2*3+4-5*6?")
            server.paused = True
            await user.press("enter")
            await user.waits_for("▍")
            server.paused = False
            await user.waits_for("Verdict")
            top = user.sees.split("\n")[4:8]
            assert "calls" in top[0]
            assert "★" in top[3]
            await user.press("ctrl+o")
            assert "--What is 1+2*3+4-5*6?" in user.sees
            await user.press("escape")
            server.faults.extend(["401"] * 4)
            await user.press("enter")
            await user.waits_for("✗")
            assert "401" in user.sees


@driven
async def test_stopping_ask_ends_its_process():
    def asking():
        return [child for child in psutil.Process().children() if "ask" in child.cmdline()]

    with ScriptedServer(faults=deque(["hang"] * 4)) as server:
        async with using() as user:
            await user.press("a")
            await seat(user, server)
            await user.type("Why?")
            await user.press("enter")
            assert asking()
            await user.press("ctrl+s")
            await user.waits_for("⏎ Ask")
            assert not asking()

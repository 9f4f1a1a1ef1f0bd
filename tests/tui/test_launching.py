import asyncio
import subprocess
import sys
from dataclasses import replace

import pytest

from mad_eval.errors import MadError
from mad_eval.store.ownership import claim
from mad_eval.tui.launching.commands import Command, resuming
from mad_eval.tui.launching.launcher import Launcher, failure_in, stop
from mad_eval.tui.launching.task_index import task_kinds


def started_by(store, *argv, folder="/"):
    return replace(store.run("halted"), harness={"command": list(argv), "folder": folder})


@pytest.mark.parametrize(
    ("argv", "module"),
    [
        (("/tmp/other/lm_eval", "--model", "mad"), "lm_eval"),
        (("/lib/lm_eval/__main__.py", "run", "--tasks", "a; b"), "lm_eval"),
        (("mad-eval", "sweep", "--tasks", "gsm8k"), "mad_eval.cli"),
    ],
)
def test_resuming_runs_this_installation_and_not_the_stored_path(store, argv, module):
    assert resuming(started_by(store, *argv)).argv == [
        sys.executable,
        "-P",
        "-m",
        module,
        *argv[1:],
    ]


@pytest.mark.parametrize(
    "argv", [(), ("sh", "-c", "true"), ("my_lm_eval",), ("mad-eval", "delete")]
)
def test_other_commands_are_never_run(store, argv):
    with pytest.raises(MadError, match="not started by lm_eval"):
        resuming(started_by(store, *argv))


def test_what_would_not_resume_says_why(store):
    run = started_by(store, "lm_eval")
    with pytest.raises(MadError, match="not on this machine"):
        resuming(started_by(store, "lm_eval", folder="/no/such/folder"))
    with pytest.raises(MadError, match="begin afresh"):
        resuming(replace(run, settings=run.settings | {"resume": False}))
    with pytest.raises(MadError, match="only a stopped run"):
        resuming(replace(run, status="finished"))


@pytest.fixture
def bystander():
    with subprocess.Popen(["sleep", "60"]) as process:
        yield process
        process.kill()


@pytest.mark.parametrize(
    ("live", "host", "said"),
    [(False, None, "stopped already"), (True, "far", "runs on far"), (True, None, "not run by")],
)
def test_stopping_signals_no_process_but_the_runs_own(store, bystander, live, host, said):
    run = store.run("halted")
    with store.database.writing() as sql:
        sql.execute(
            "UPDATE runs SET status = 'running', pid = ?, host = ? WHERE id = ?",
            (bystander.pid, host or run.host, run.id),
        )
    lock = claim(store.path, run.id) if live else None
    with pytest.raises(MadError, match=said):
        stop(store, run.id)
    assert bystander.poll() is None
    del lock


@pytest.mark.parametrize(
    ("log", "said"),
    [
        ("INFO loading\nmad-eval: rounds=0: need 1\n", "rounds=0: need 1"),
        (
            "Traceback:\n  File x\nValueError: Tasks not found: a\n",
            "ValueError: Tasks not found: a",
        ),
        ("usage: lm-eval\nlm-eval run: error: no such flag", "lm-eval run: error: no such flag"),
        ("OSError: It is gated.\nAsk for access.\n", "OSError: It is gated.\nAsk for access."),
        ("INFO loading", "without a message"),
    ],
)
def test_the_reason_for_a_failure_is_found_in_the_log(log, said):
    assert said in failure_in(log)


def test_a_log_shows_only_the_last_state_of_a_progress_bar(store_path):
    launcher = Launcher(store_path)
    log = launcher.log("../../a")
    assert log.parent == store_path.with_name("runs.db.logs")
    log.parent.mkdir(parents=True)
    log.write_bytes(b"start\r\n 1%\r 50%\r100%\x1b[A\n\xff end\n")
    assert launcher.tail("../../a") == "start\n100%\n\ufffd end"


def test_a_launch_that_cannot_start_says_so(store_path, tmp_path):
    with pytest.raises(MadError, match="cannot start the run"):
        Launcher(store_path).start(Command("lm_eval", (), tmp_path / "gone"), "lost")


@pytest.mark.real
def test_the_harnesss_tasks_are_listed_once_and_cached(task_cache):
    task_cache.write_text('{"cut off')
    kinds = asyncio.run(task_kinds())
    assert (kinds["mmlu"], kinds["gsm8k"], kinds["mad_arithmetic"]) == ("group", "task", "task")
    written = task_cache.stat().st_mtime_ns
    assert asyncio.run(task_kinds()) == kinds
    assert task_cache.stat().st_mtime_ns == written

"""The package as a user meets it: installed, from another folder, through plain `lm_eval`."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

from mad_eval.store import Store
from tests.scripted import evaluate, quiz, sums

pytestmark = pytest.mark.real

SMALLEST = "HuggingFaceTB/SmolLM2-135M-Instruct"
LM_EVAL = Path(sys.executable).with_name("lm_eval")


def run(folder, *command):
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_other_programs_import_only_the_hook(tmp_path):
    listing = "import sys; print(*sorted(m for m in sys.modules if m.startswith(('mad_e', 'lm_'))))"
    assert run(tmp_path, sys.executable, "-c", listing).stdout == "mad_eval mad_eval.registration\n"


def test_a_wheel_holds_every_file_of_the_packages(tmp_path):
    source = tmp_path / "source"
    left_out = shutil.ignore_patterns(
        ".*", "__pycache__", "build", "*venv*", "*.egg-info", "mad_runs"
    )
    shutil.copytree(Path(__file__).parents[1], source, ignore=left_out)
    code = "import sys; sys.path[0] = 'packaging'; import build_backend as b; b.build_wheel('..')"
    homes = {"mad_eval": "mad_eval", "tasks": "mad_eval/tasks", "tui": "mad_eval/tui"}
    wanted = {"mad_eval.start"} | {
        f"{home}/{file.relative_to(source / folder).as_posix()}"
        for folder, home in homes.items()
        for file in (source / folder).rglob("*")
        if file.is_file()
    }
    built = run(source, sys.executable, "-c", code)
    assert built.returncode == 0, built.stderr
    [wheel] = tmp_path.glob("*.whl")
    assert {name for name in ZipFile(wheel).namelist() if ".dist-info" not in name} == wanted


def test_our_models_and_tasks_stand_beside_the_stock_ones():
    from lm_eval.api.registry import get_model
    from lm_eval.tasks import TaskManager

    assert get_model("mad_hetero").method == "mad_hetero"
    assert get_model("dummy").__name__ == "DummyLM"
    assert {"gsm8k", "mmlu", "mad_arithmetic", "mad_paper"} <= set(TaskManager().all_tasks)
    assert TaskManager(include_defaults=False).all_tasks == []


def test_plain_lm_eval_runs_a_real_debate(tmp_path):
    done = run(
        tmp_path,
        *(LM_EVAL, "--model", "mad", "--tasks", "mad_arithmetic", "--limit", "2"),
        *("--model_args", f"pretrained={SMALLEST},max_tokens=24,stop=never,name=first"),
        *("--output_path", "out"),
    )
    assert done.returncode == 0, done.stderr
    assert "Run first is in" in done.stderr
    [path] = tmp_path.glob("out/*/results_*.json")
    results = json.loads(path.read_text())
    totals = results["config"]["mad"]
    assert (totals["calls"], totals["gated"]) == (12, 0)
    assert totals["flops"] == 2 * 134_515_008 * totals["tokens"]
    assert totals["tokens_computed"] < totals["tokens"]
    with Store() as store:
        scores = [debate.score for debate in store.debates(totals["run"])]
    assert sum(scores) / 2 == results["results"]["mad_arithmetic"]["acc,none"]


def test_a_mistake_ends_the_command_with_one_line(tmp_path):
    arguments = ["--model", "mad", "--model_args", "round=3", "--tasks", "mad_arithmetic"]
    done = run(tmp_path, sys.executable, "-m", "lm_eval", *arguments)
    assert done.returncode == 1
    assert done.stderr.endswith("mad-eval: model argument round is unknown: did you mean rounds?\n")
    assert "Traceback" not in done.stderr


def test_changing_the_gold_answers_changes_nothing_that_a_real_model_reads_or_writes(tmp_path):
    def spoken(number, option):
        tasks = [
            sums([("What is 3+4?", number)]),
            quiz([("A fruit?", ["oak", "fig", "tin"], option)]),
        ]
        arguments = {"pretrained": SMALLEST, "n_agents": 2, "max_tokens": 12, "dtype": "float32"}
        outcome = evaluate("mad", None, tasks, store=tmp_path / f"{number}.db", **arguments)
        store = outcome.store
        return {(store.prompt(turn.reply), store.reply(turn.reply).text) for turn in outcome.turns}

    first = spoken("7", 1)
    assert len(first) >= 4
    assert first == spoken("8", 2)

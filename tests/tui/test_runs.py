import csv
import gzip
import json
import re
import subprocess
import sys

from mad_eval.analysis import list_runs
from mad_eval.analysis.loaded import with_provisional
from mad_eval.config.resolve import DEFAULT_PANEL
from mad_eval.store import Store
from mad_eval.tui import demo, main
from mad_eval.tui.app import MadApp
from tests.synthetic import add_run
from tests.tui.driving import driven, using


def launches(monkeypatch):
    started = []
    monkeypatch.setattr(MadApp, "launch", lambda _, command, title: started.append(str(command)))
    return started


@driven
async def test_an_empty_store_offers_the_demo_until_a_run_appears(store_path):
    async with using() as user:
        await user.press("d", "enter", "g")
        await user.enter("4")
        assert "Runs › Demo › debate" in user.sees
        assert "✓ 373 ←2,3 ★" in user.sees
        await user.press("escape", "escape", "delete", "y", "n")
        assert (user.app.library.path, store_path.parent.exists()) == (store_path, False)
        await user.press("escape")
        with Store(store_path, create=True) as store:
            add_run(store, "[b]elsewhere")
        await user.waits_for("[b]elsewhere")
        await user.press("d", "enter")
        assert "Runs › [b]elsewhere" in user.sees


def test_the_demo_holds_our_own_task_and_nothing_of_a_machine():
    text = gzip.decompress(demo.RECORDED.read_bytes()).decode()
    rows = list(map(json.loads, text.splitlines()))
    assert {row["task"] for row in rows if "task" in row} == {"mad_arithmetic"}
    assert {row["host"] for row in rows if "host" in row} == {"demo"}
    assert not re.search(r'["= ]/[a-z]+/', text)


@driven
async def test_a_run_that_met_its_cap_resumes_with_a_higher_one(store, monkeypatch):
    started = launches(monkeypatch)
    with store.database.writing() as sql:
        sql.execute(
            "UPDATE runs SET error = 'budget_tokens=500 is reached', harness = json_insert("
            "harness, '$.command[#]', '-a', '$.command[#]', 'budget_tokens=500'), "
            "settings = json_set(settings, '$.budget_tokens', 500) WHERE name = 'halted'"
        )
    async with using() as user:
        await user.find("halted")
        await user.press("r")
        await user.enter("400")
        assert "need more than 500" in user.sees
        await user.enter("900")
        await user.press("y")
    assert started[0].endswith("-a budget_tokens=500 --model_args budget_tokens=900")


@driven
async def test_runs_are_sorted_renamed_cloned_and_exported(store, tmp_path, monkeypatch):
    started = launches(monkeypatch)
    async with using() as user:
        await user.click("Score")
        assert (
            user.app.screen.entry.name
            == min(
                list_runs(with_provisional(Store()))[::-1], key=lambda line: line.headlines[0].score
            ).run.name
        )
        await user.find("halted")
        assert "~" in user.sees
        await user.press("R")
        await user.enter("vote")
        assert "another run is called vote" in user.sees
        await user.press("escape", "e", "enter", "R")
        await user.enter("halted [b]")
        assert store.run("halted [b]").status == "stopped"
        await user.press("C")
        await user.fill("seed", "5")
        await user.press("escape", "C")
        await user.fill("rounds", "3")
        await user.press("ctrl+r")
    assert started == [
        f"lm_eval --model mad --model_args panel={DEFAULT_PANEL},rounds=3 --tasks gsm8k,mmlu"
    ]
    [listed] = tmp_path.glob("mad_exports/runs_*.csv")
    assert {row["score"] for row in csv.DictReader(listed.read_text().splitlines())} == {""}


@driven
async def test_resuming_shows_the_command_and_waits_for_a_yes(store, monkeypatch):
    started = launches(monkeypatch)
    async with using() as user:
        await user.find("stopped")
        await user.press("r")
        assert "$ lm_eval --model mad --tasks gsm8k,mmlu" in user.sees
        await user.press("enter")
        assert not started
        await user.press("r", "y")
        assert started == ["lm_eval --model mad --tasks gsm8k,mmlu"]


@driven
async def test_a_run_is_deleted_only_after_a_yes(store):
    async with using() as user:
        await user.press("delete", "escape")
        assert store.runs()[0].name == "gated"
        await user.press("delete", "y")
        assert store.runs()[0].name == "debate"
        assert "6 runs" in user.sees


@driven
async def test_the_form_is_checked_as_it_is_filled_and_keeps_its_values(monkeypatch):
    started = launches(monkeypatch)
    async with using() as user:
        await user.press("n", "ctrl+r")
        assert "tasks: choose one or more" in user.sees
        await user.type("gsm")
        await user.press("enter")
        await user.fill("method", "mad")
        await user.fill("panel", "small")
        await user.fill("rounds", "0")
        assert "rounds=0: need 1 or more" in user.sees
        await user.fill("method", "mad_majority")
        await user.fill("limit", "5")
        await user.press("escape", "n")
        await user.click("Start ")
        command = "lm_eval --model mad_majority --model_args panel=small --tasks gsm8k --limit 5"
        assert started == [command]


@driven
async def test_the_mouse_the_footer_and_the_palette_do_what_keys_do(store):
    async with using() as user:
        await user.click("vote")
        assert user.app.screen.entry.name == "vote"
        await user.click("Open")
        assert "Runs › vote" in user.sees
        await user.press("ctrl+p")
        await user.type("light and dark")
        await user.waits_for("Key: ^t")
        await user.press("enter")
        assert user.app.theme == "mad-light"


def test_mistakes_on_the_command_line_take_one_line(store, tmp_path, capsys):
    (tmp_path / "notes.db").write_text("These are not the tables of a store. " * 9)
    assert [main(["debat"]), main(["--store", "notes.db"]), main([])] == [1, 1, 1]
    said = capsys.readouterr().err.splitlines()
    assert len(said) == 3
    assert "did you mean debate?" in said[0]
    assert "not a database" in said[1]
    assert "needs a terminal" in said[2]


def test_no_screen_imports_torch_or_the_harness():
    code = "import sys, mad_eval.tui.app as a; a._import_screens(); print(*sys.modules)"
    found = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "mad_eval.tui.screens.compare" in found.stdout.split()
    assert not {"torch", "lm_eval", "transformers"} & set(found.stdout.split())

"""A store with something for every screen, and the same on every machine and day."""

import json
import time

from mad_eval.store import Store
from tests.scripted import Said, Scripted, evaluate, sums
from tests.synthetic import Suite, add_run

SUITES = (Suite("gsm8k", 60), Suite("mmlu", 30, tasks=3, multiple_choice=True))
MARKUP = "[bold]7[/] or [/ or [@click=app.quit]x[/] \x1b[2J"
GAME = "You are White in this game of chess.\n1. e4 e5 2. Nf3 Nc6 3. Bb5 a6\nWhat is your move?"
COMMAND = ["/usr/bin/lm_eval", "--model", "mad", "--tasks", "gsm8k,mmlu"]


def fill(path):
    """Listed as gated, debate, vote, single, halted, awkward and chess."""
    _chess(path)
    _awkward(path)
    with Store(path) as store:
        add_run(store, "halted", "mad", *SUITES, done=25)
        methods = {"single": "mad_single", "vote": "mad_majority", "debate": "mad"}
        for name, method in (methods | {"gated": "mad_down"}).items():
            add_run(store, name, method, *SUITES, figures=True, stop="consensus")
        with store.database.writing() as sql:
            for place, run in enumerate(store.runs()):
                started = time.mktime((2026, 3, 14, 18 - place, 5, 0, 0, 0, -1))
                command = [*COMMAND[:2], run.method, *COMMAND[3:]]
                harness = json.dumps({"command": command, "folder": "/"})
                sql.execute(
                    "UPDATE runs SET started = ?, seconds = ?, harness = ? WHERE id = ?",
                    (started, 70 - 9 * place, harness, run.id),
                )
            sql.execute("UPDATE turns SET ended = doc_id * 100 + number + (task = 'gsm8k') * 1e4")


def _awkward(path):
    """Thinking, markup, an escape sequence, a turn cut off, and one with no probabilities."""
    panel = Scripted(
        thinker=[
            Said("Three and four.\n#### 8", 0.4, thinking="Perhaps it is twelve. No."),
            Said("I slipped: 3 + 4 = 7.\nSo it is seven.\n#### 7", 0.95),
        ],
        **{"[red]marker": Said(f"{MARKUP}\n#### 7", 0.7)},
        rambler=Said("Well, to begin with", None, truncated=True),
    )
    task = sums([("What is 3+4? [i]Think[/i].", "7")])
    evaluate("mad", panel, [task], name="awkward", store=path).store.close()


def _chess(path):
    panel = Scripted(
        first="The bishop keeps the pin.\nAnswer: Ba4",
        second=["Take the knight.\nAnswer: Bxc6", "The retreat is better.\nAnswer: Ba4"],
        third="Answer: Qh8",
    )
    moves = [{"function": "regex", "regex_pattern": r"Answer: (\w+)"}, {"function": "take_first"}]
    task = sums(
        [(GAME, "Ba4")],
        name="chess",
        doc_to_text="{{question}}",
        filter_list=[{"name": "move", "filter": moves}],
        metadata={"version": 1.0, "mad_reader": "move"},
    )
    evaluate("mad", panel, [task], name="chess", store=path).store.close()

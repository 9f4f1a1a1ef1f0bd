import csv
import json
from dataclasses import replace

import pytest
from matplotlib.image import imread

from mad_eval.analysis import compare
from mad_eval.cli import main
from mad_eval.cost import Cost
from mad_eval.store import Store
from mad_eval.sweep import Axis
from mad_eval.sweep.curves import pareto_front
from tests.sweep.world import index, models, run


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    vary = [Axis("n_agents", [2, 4], "sums"), Axis("prompt", ["long"], "sums")]
    return run(
        models(),
        tasks=["sums", "shuffled"],
        model_args={"agents": "a+b+c"},
        methods=["mad_single", "mad_majority", "equal_vote", "mad", "mad_hetero"],
        vary=vary,
        seeds=[0, 1],
        store=tmp_path_factory.mktemp("study") / "runs.db",
    )


def sheet(study, name):
    with (study.folder / f"{name}.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def test_scores_are_the_harnesss_averaged_over_the_seeds(study):
    rows = sheet(study, "scores")
    assert len(rows) == len(study.cells)
    with Store(study.store) as store:
        for row in rows:
            metric = f"{row['metric']},{row['filter']}"
            first, second = (
                store.results(id)["results"][row["task"]][metric] for id in row["runs"].split()
            )
            assert float(row["score"]) == pytest.approx((first + second) / 2)
            assert float(row["spread"]) == pytest.approx(abs(first - second) / 2**0.5)
            assert float(row["low"]) <= float(row["score"]) <= float(row["high"])


def test_debate_is_tested_against_one_model_and_the_fair_vote_over_all_tasks(study):
    sums, shuffled = study.tasks
    assert [(pair.first, pair.second) for pair in sums.verdicts] == [
        *(("Single", "Debate"), ("Debate", "Gated mixed debate"), ("Equal-cost vote", "Debate")),
        ("Vote at the cost of Gated mixed debate", "Gated mixed debate"),
    ]
    assert [pair.second for pair in sums.variations] == [
        *("Debate (n_agents=2)", "Debate (n_agents=4)", "Debate (prompt=long)")
    ]
    runs = {line.standing.label: [own.id for own in line.cell.runs] for line in sums.lines}
    with Store(study.store) as store:
        [section] = compare(store, {label: runs[label] for label in ("Single", "Debate")}).sections
    assert sums.verdicts[0].p == section.differences[0].p
    least = min((*sums.verdicts, *shuffled.verdicts), key=lambda pair: pair.p)
    assert least.p_holm == pytest.approx(min(1, 6 * least.p))


def test_votes_from_the_pool_equal_the_votes_that_were_run(study):
    curves = {(curve.axis, curve.method): curve.scores for curve in study.tasks[0].curves}
    pool, votes = curves["n_agents", "pool"], curves["n_agents", "mad_majority"]
    assert list(votes) == ["2", "3", "4"] and len(pool) > 4
    for agents, score in votes.items():
        assert pool[agents].value == pytest.approx(score.value)
    assert curves["rounds", "mad"]["1"].value == pytest.approx(votes["3"].value)


@pytest.mark.parametrize(("upwards", "front"), [(True, [0, 2]), (False, [0, 1])])
def test_the_front_holds_what_nothing_cheaper_beats(study, upwards, front):
    line = study.tasks[0].lines[0]
    lines = [
        replace(
            line,
            standing=replace(
                line.standing,
                cost=Cost(flops=flops),
                score=replace(line.standing.score, value=score),
            ),
        )
        for flops, score in [(1, 0.5), (2, 0.4), (3, 0.7), (3, 0.6), (9, 0.7)]
    ]
    assert pareto_front(lines, upwards) == [lines[place] for place in front]


def test_a_variation_that_repeats_another_cell_has_no_row():
    options = {"methods": ["mad_majority", "mad"], "vary": [Axis("rounds", [1])]}
    study = run(models(), model_args={"agents": "a+b+c"}, **options)
    page = (study.folder / "report.md").read_text()
    assert "Debate (rounds=1) has the score and cost of Majority." in page
    assert "\n| Debate (rounds=1) |" not in page


def test_tables_and_figures_are_written(study):
    page = (study.folder / "report.md").read_text()
    for said in (
        "Panel: a + b + c",
        "Limited to 6 of 20 questions",
        "answered in words",
        "| SD of seeds |",
    ):
        assert said in page
    assert (study.folder / "tables.tex").read_text().count(r"\begin{table}") == page.count(
        "\n| :--"
    ) + page.count("\n| --:")
    routes = {row["route"] for row in sheet(study, "routes")}
    assert routes == {"gated", "voted", "debated", "overall"}
    for name in ("agents", "rounds", "prompt", "cost"):
        assert f"(figures/{name}.png)" in page
        assert imread(study.folder / "figures" / f"{name}.png").std() > 0.05
        assert (study.folder / "figures" / f"{name}.pdf").read_bytes().startswith(b"%PDF")


@pytest.fixture
def command(monkeypatch, capsys):
    monkeypatch.setattr("mad_eval.sweep.runner.Backends", models)
    monkeypatch.setattr("mad_eval.sweep.benchmarks.TaskManager", lambda **_: index())
    monkeypatch.setattr("mad_eval.sweep.pages.figures", lambda tasks: ())

    def call(text):
        status = main(["sweep", *text.split()])
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return call


def test_the_command_prints_in_80_columns_or_as_json(command, store_path):
    text = "--tasks sums --model_args agents=a+b --methods mad_single,mad --vary sums:rounds=1..2"
    text += " --sample sums=4 --hold-out=-5: --name mine"
    assert json.loads(command(f"{text} --dry-run --pilot 2 --json"))["total"]["pilot"] == 2
    *lines, place = command(text).splitlines()
    assert max(map(len, lines)) <= 80 and any("Debate (rounds=1)" in line for line in lines)
    assert place.endswith(str(store_path.parent / "sweeps" / "mine"))
    [task] = json.loads(command(f"--report {place.split()[-1]} --json"))["tasks"]
    assert task["questions"] == 4
    assert task["lines"][0]["cell"]["runs"][0]["command"].startswith("lm_eval --model mad_single")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "give --tasks"),
        ("--tasks sums --grid rounds", "need NAME=A,B"),
        ("--tasks sums --grid rounds=4..1", "must rise"),
        ("--tasks sums --sample many", "need a whole number"),
        ("--tasks sums --sample 3 --sample 4", "given twice"),
        ("--tasks sums --hold-out 400", "as Python slices them"),
        ("--tasks sums --model_args sk-secret", "need name=value"),
        ("--report nowhere", "give a sweep's folder"),
    ],
)
def test_a_mistake_is_one_line(command, text, message):
    [line] = command(text).splitlines()
    assert message in line and "secret" not in line


def test_a_tasks_own_setting_is_said_in_its_note():
    results = run(
        models(),
        tasks=["sums", "shuffled"],
        methods=["mad"],
        grid=[Axis("agents", ["b+c"], "sums")],
    )
    page = (results.folder / "report.md").read_text()
    assert "| Debate | " in page and "Debate (" not in page
    assert {task.name: "with b + c" in task.caveats for task in results.tasks} == {
        "sums": True,
        "shuffled": False,
    }


def test_fewer_agents_stay_on_the_curve_of_their_panel():
    axes = {"grid": [Axis("agents", ["a+b", "c+b"])], "vary": [Axis("n_agents", [1, 3])]}
    [task] = run(models(), methods=["mad"], **axes).tasks
    curves = [list(curve.scores) for curve in task.curves if curve.axis == "n_agents"]
    assert curves == [["1", "2", "3"]] * 2
    assert len(task.variations) == 4


def test_panels_that_read_alike_are_each_tested_against_their_own_vote():
    grid = [Axis("agents", ["a+a+b", "a+b+b"])]
    [task] = run(models(), methods=["mad_majority", "mad"], grid=grid).tasks
    panels = {line.standing.label: line.cell.settings.agents for line in task.lines}
    assert len(task.verdicts) == 2
    assert all(panels[pair.first] == panels[pair.second] for pair in task.verdicts)
    curves = {(curve.axis, curve.method): curve.scores for curve in task.curves}
    assert list(curves["models", "mad"]) == ["a+b", "a+b #2"]

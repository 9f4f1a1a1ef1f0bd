"""Calibration on real runs of scripted models, checked by running what it predicts."""

import random
import re
from statistics import fmean

import pytest
from rich.cells import cell_len

from mad_eval.calibration import calibrate
from mad_eval.errors import MadError
from mad_eval.store import Store
from tests.scripted import Said, Scripted, evaluate, sums

FIT, TEST = ([sums([(f"Say {n}.", str(n)) for n in range(at, at + 60)])] for at in (100, 200))


def model(skill):
    """Better on easy questions, and a little surer when it is right."""

    def speak(request):
        number = int(re.search(r"Say (\d+)", request.prompt.messages[0].content)[1])
        luck = random.Random(repr((skill, request.prompt, request.seed)))
        right = luck.random() < skill + (0.3 if number % 3 else -0.4)
        sure = 0.6 + 0.3 * luck.random() + 0.08 * right
        working = "and so on " * 5
        return Said(f"{working}#### {number if right else luck.randrange(4)}", sure)

    return speak


def panel():
    return Scripted(strong=model(0.65), fair=model(0.45), weak=model(0.05))


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    path = tmp_path_factory.mktemp("calibration") / "runs.db"
    evaluate("mad", panel(), FIT, probe=True, name="fit", store=path)
    evaluate("mad", panel(), TEST, name="test", store=path)
    evaluate("mad_single", panel(), TEST, probe=True, name="probes", store=path)
    evaluate("mad_majority", panel(), TEST, n_agents=6, name="vote", store=path)
    with Store(path) as opened:
        yield opened


@pytest.fixture(scope="module")
def found(store):
    return calibrate(store, ["fit"], ["probes", "vote", "test"], budget=0.5)


def way(found, name):
    return next(way for way in found.sections[0].strategies if way.name == name)


def assert_predicted(way, outcome):
    assert way.score.value == pytest.approx(fmean(debate.score for debate in outcome.debates))
    assert way.cost == pytest.approx(outcome.totals["flops"] / 60)
    assert (way.gated or 0) == pytest.approx(outcome.totals["gated"])


@pytest.mark.parametrize(
    ("name", "method"),
    [("Lead alone", "mad_single"), ("Ungated debate", "mad"), ("Unfitted gate", "mad_hetero")],
)
def test_replayed_ways_score_and_cost_what_real_runs_do(found, name, method):
    rules = {"decide": "lead"} if method == "mad_hetero" else {}
    assert_predicted(way(found, name), evaluate(method, panel(), TEST, **rules))


def test_the_rival_vote_is_a_real_one_and_the_coin_lies_between_the_ends(found):
    ways = found.sections[0].strategies
    size = int(ways[4].name.split()[-1])
    assert_predicted(ways[4], evaluate("mad_majority", panel(), TEST, n_agents=size))
    assert ways[3].gated == ways[2].gated and ways[0].cost < ways[3].cost < ways[2].cost


def test_the_panel_file_runs_as_predicted_and_refuses_what_it_was_fitted_on(found, tmp_path):
    file = tmp_path / "panel.yaml"
    file.write_text(found.panel_file)
    outcome = evaluate("mad_hetero", panel(), TEST, panel=str(file))
    assert_predicted(way(found, "As fitted"), outcome)
    assert "fitted_on" not in outcome.totals
    with pytest.raises(MadError, match="fitted on 60 of these questions, such as row 0 of sums"):
        evaluate("mad_hetero", unused := panel(), FIT, panel=str(file))
    assert not unused.requests


@pytest.mark.parametrize("gate", ["fitted", "mean_prob", "consistency"])
def test_a_threshold_spends_the_budget_and_no_more(store, gate):
    fit = calibrate(store, ["fit"], gate=gate, budget=0.4).fit
    assert 0.38 < fit.spent <= 0.4
    assert fit.weights[0] > fit.weights[1] > fit.weights[2]


def test_a_probe_that_the_budget_cannot_pay_for_is_left_out(store):
    assert "resample" not in calibrate(store, ["fit"], budget=0.1).fit.gate_weights
    assert "give a larger budget" in calibrate(store, ["fit"], budget=0.01).problem


def test_nothing_fitted_is_scored_on_its_own_questions(store):
    [section] = calibrate(store, ["fit"]).sections
    assert "fitted" not in {line.name for line in section.gates}
    assert "As fitted" not in {way.name for way in section.strategies}
    with pytest.raises(MadError, match="60 of the 120 test questions are also among those to fit"):
        calibrate(store, ["test"], ["fit", "probes"])


def test_a_combination_is_judged_even_with_no_debate_to_fit_a_threshold_on(store):
    found = calibrate(store, ["probes"], ["fit"])
    areas = {line.name: line.auroc.value for line in found.sections[0].gates}
    assert found.fit is None and areas["fitted"] > areas["mean_prob"]


def test_gates_that_know_something_rank_above_those_that_do_not(found):
    areas = {line.name: line.auroc.value for line in found.sections[0].gates}
    assert areas["consistency"] > areas["mean_prob"] > 0.55
    assert "entropy" not in areas


def test_candidates_are_ranked_and_the_best_panel_is_written(store, tmp_path):
    names = ["weak", "strong", "fair"]
    for name in names:
        evaluate("mad_single", panel(), FIT, agents=name, name=name, store=store.path)
    found = calibrate(store, names, size=2)
    ranking = found.sections[0].ranking
    assert [lead.agents[0].model for lead in ranking.leads] == ["strong", "fair", "weak"]
    assert len(ranking.panels) == 3
    assert all(one.all_wrong > one.if_independent for one in ranking.panels)
    assert re.findall(r"model: (\w+)", found.panel_file)[0] == "strong"
    lead, second = map(float, re.findall(r"weight: (.+)", found.panel_file))
    assert lead > second > 0


def test_the_command_prints_writes_and_draws(store, cli, tmp_path):
    words = "calibrate", "fit", "--test", "test", "probes", "--store", store.path
    ran = cli(*words, "--out", tmp_path / "p.yaml", "--figure", tmp_path / "gates.png")
    assert (ran.status, ran.err) == (0, "")
    assert max(map(cell_len, ran.out.splitlines())) <= 80
    assert "gate: fitted" in (tmp_path / "p.yaml").read_text()
    assert (tmp_path / "gates.png").read_bytes().startswith(b"\x89PNG")
    curve = cli(*words, "--json").json["sections"][0]["gates"][0]["curve"]
    assert (curve[0]["gated"], curve[-1]["gated"]) == (1, 0)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["fit", "--gate", "consistancy"], "did you mean consistency"),
        (["fit", "--budget", "40"], "need a share"),
        (["fit", "--budget", "nan"], "need a share"),
        (["probes", "--out", "x.yaml"], "needs an ungated debate"),
        (["test", "--gate", "stated", "--out", "x.yaml"], "probe=true"),
        (["fit", "--test", "vote"], "differ in their agents or rules"),
    ],
)
def test_mistakes_are_named(store, cli, words, message):
    ran = cli("calibrate", *words, "--store", store.path)
    assert ran.status == 1 and message in ran.err

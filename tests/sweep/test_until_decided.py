import pytest

from mad_eval.analysis import compare
from mad_eval.analysis.findings import Outcome
from mad_eval.errors import MadError
from mad_eval.export.harness_results import harness_results
from mad_eval.store import Store
from mad_eval.sweep import Axis, report, sampling
from tests.scripted import Scripted
from tests.sweep.test_running import separately
from tests.sweep.world import adder, plan, run

PANEL = {"agents": "poor+good+fair"}
PLAN = {"tasks": ["uneven"], "sample": None, "until_decided": True, "model_args": PANEL}
MEMBERS = {"methods": ["mad_single", "members"], "against": "mad_single"}


def models(**changed):
    skills = {"poor": 0.3, "good": 0.95, "fair": 0.55}
    return Scripted({"chats": True}, **{n: adder(n, s) for n, s in skills.items()} | changed)


def asked(results):
    return {line.standing.label: line.questions for line in results.tasks[0].lines}


def test_each_comparison_stops_when_it_is_settled_and_nothing_is_asked_twice():
    backends = models()
    results = run(backends, **PLAN, **MEMBERS)
    wide, narrow = results.tasks[0].verdicts
    assert (wide.outcome, narrow.outcome) == (Outcome.BETTER, Outcome.BETTER)
    assert 64 == wide.questions < narrow.questions < 411
    assert narrow.difference.low < 0.25 < narrow.difference.high
    far = narrow.questions
    assert asked(results) == {"Single": far, "Alone (good)": 64, "Alone (fair)": far}
    assert len(backends.requests) == 64 + 2 * far
    page = (results.folder / "report.md").read_text()
    assert "| Questions |" in page and "Bonferroni's correction for 2 tests" in page
    assert report(results.folder).tasks[0].verdicts == (wide, narrow)
    with Store() as store:
        assert len(store.runs()) == 3
        for line in results.tasks[0].lines:
            file = harness_results(store, line.cell.runs[0].id)
            note = file["config"]["mad"]["notes"]["uneven"]
            assert f"2-shot; limited to {line.questions} of 411 questions" in note
            score = file["results"]["uneven"]["exact_match,strict"]
            assert score == pytest.approx(line.standing.score.value)
        notes = compare(store, [cell.runs[0].id for cell in results.cells]).notes
        assert any("depended on the scores" in note for note in notes)


def test_like_methods_are_level_within_the_margin_or_else_use_every_question():
    twins = {"model_args": {"pretrained": "good"}, "methods": ["mad_single", "mad_majority"]}
    [pair] = run(models(), **PLAN | twins, margin=15).tasks[0].verdicts
    assert pair.outcome is Outcome.LEVEL and "to within 15 points" in pair.verdict
    assert pair.questions < 411
    backends = models(other=adder("other", 0.3))
    results = run(backends, **PLAN | {"model_args": {"agents": "poor+other"}}, **MEMBERS)
    [task] = results.tasks
    assert [pair.outcome for pair in task.verdicts] == [Outcome.UNCLEAR]
    assert (task.questions, task.limited) == (411, False)


def test_a_stopped_sweep_resumes_to_the_same_result(tmp_path):
    methods = {"methods": ["mad_reflect", "mad", "equal_vote"], "seeds": [0, 1]}
    options = PLAN | methods | {"model_args": {"agents": "poor+fair"}, "sample": 80}
    whole = run(unbroken := models(), **options, store=tmp_path / "other.db")

    def failing(request):
        if len(broken.requests) > 0.85 * len(unbroken.requests):
            raise MadError("the model is gone")
        return adder("poor", 0.3)(request)

    with pytest.raises(MadError, match="the model is gone"):
        run(broken := models(poor=failing), **options)
    resumed = run(rest := models(), **options)
    assert resumed.tasks[0].verdicts == whole.tasks[0].verdicts and asked(resumed) == asked(whole)
    assert len(rest.requests) < 0.25 * len(unbroken.requests)
    run(again := models(), **options)
    assert not again.requests
    with Store() as store:
        assert len(store.runs()) == 6


def test_a_cap_counts_every_batch(tmp_path):
    run(models(), **PLAN, **MEMBERS)
    with Store() as store:
        spent = sum(turn.tokens for one in store.runs() for turn in store.turns(one.id))
    capped = PANEL | {"budget_tokens": spent * 9 // 10}
    with pytest.raises(MadError, match="what the sweep has left"):
        run(models(), **PLAN | {"model_args": capped}, **MEMBERS, store=tmp_path / "capped.db")


def test_a_batch_can_be_run_by_its_command(monkeypatch):
    results = run(models(), **PLAN, **MEMBERS)
    first, second, *_ = results.cells[0].runs[0].command.splitlines()
    assert "-1.json" in first
    summary = separately(second, backends := models(), monkeypatch)
    assert summary.run.questions == 64 and not backends.requests


def test_batches_hold_every_row_once_and_grow():
    rows = {"a": list(range(3000)), "b": list(range(5, 2005))}
    made = list(sampling.batches(rows, seed=0))
    assert {t: sorted(r for batch in made for r in batch.get(t, ())) for t in rows} == rows
    sizes = [sum(map(len, batch.values())) for batch in made]
    assert sizes[:7] == [64, 64, 64, 64, 64, 80, 100]
    assert made != list(sampling.batches(rows, seed=1))


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"margin": 3}, "give both"),
        ({"until_decided": True, "margin": 0}, "need points above 0"),
        ({"until_decided": True, "margin": float("nan")}, "need points above 0"),
    ],
)
def test_a_wrong_margin_is_refused(options, said):
    with pytest.raises(MadError, match=said):
        plan(**options)


def test_one_method_has_nothing_to_decide_unless_it_is_varied():
    with pytest.raises(MadError, match="two methods or settings"):
        run(models(), **PLAN, methods=["mad"])
    varied = run(models(), **PLAN | {"sample": 8}, methods=["mad"], vary=[Axis("rounds", [3])])
    assert [pair.test for pair in varied.tasks[0].variations] == ["betting"]

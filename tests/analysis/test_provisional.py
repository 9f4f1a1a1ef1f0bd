"""What is known of a run before it ends."""

import io
import re
import threading

import pytest

from mad_eval.analysis import list_runs, load_run, summarize
from mad_eval.analysis.loaded import with_provisional
from mad_eval.analysis.provisional import provisional_scores
from mad_eval.errors import CapReached
from mad_eval.frames import questions_frame, turns_frame
from mad_eval.store import Store, jsonl, lifecycle
from tests.faults import jobs
from tests.scripted import Said, Scripted, evaluate, sums
from tests.scripted_server import ScriptedServer

TASK = [(f"What is number {n}?", "7") for n in range(40)]


def reply(request):
    number = int(re.search(r"number (\d+)", request.prompt.messages[0].content)[1])
    return Said(f"#### {7 if number % 3 else 8}", delay=0.001)


def capped(**arguments):
    panel = Scripted({"slots": 4}, a=reply, b=reply)
    return evaluate(
        "mad", panel, [sums(TASK)], name="part", stop="never", max_tokens=9, **arguments
    )


@pytest.fixture
def stopped():
    with pytest.raises(CapReached) as reached:
        capped(budget_tokens=2500)
    return str(reached.value)


def marks(store):
    run = load_run(store, "part")
    return {t[1:5]: t.score for debate in run.debates for t in run.turns[debate.id]}


def test_a_stopped_run_has_the_marks_that_it_will_end_with(stopped, cli):
    with with_provisional(Store()) as store:
        run, early = load_run(store, "part"), marks(store)
        [so_far] = provisional_scores(run)
    wrong = sum(debate.doc_id % 3 == 0 for debate in run.debates)
    assert (so_far.right, so_far.wrong) == (len(run.debates) - wrong, wrong)
    assert 0 < so_far.score.low < so_far.score.value < so_far.score.high < 1
    assert f"{so_far.right} right, {wrong} wrong" in cli("show", "part").out
    assert "provisional" in cli("show", "part", "--only", "wrong").out
    assert early.items() < marks(capped().store).items()
    with with_provisional(Store()) as store:
        assert not provisional_scores(load_run(store, "part"))


def test_a_provisional_score_is_never_exported(stopped, cli, store):
    assert questions_frame(store, "part")["score"].isna().all()
    assert turns_frame(store, "part")["score"].isna().all()
    jsonl.dump(store, dumped := io.StringIO())
    shown = [cli("show", "part", *words, "--json").out for words in ((), ("--list",), ("0",))]
    for written in (dumped.getvalue(), cli("runs", "--json").out, *shown):
        assert set(re.findall(r'"(?:\w+_)?score": (\w+)', written)) == {"null"}
    assert not re.search(r"; (right|wrong)\\?\.", cli("show", "part", "--markdown", "-").out)


def test_only_an_ended_debate_has_its_gold_answer_in_the_store(stopped, store):
    debates = store.debates(store.run("part").id)
    assert {(bool(debate.route), debate.gold) for debate in debates} == {(True, "7"), (False, None)}


def test_the_cost_of_a_stopped_run_is_what_its_cap_counted(stopped, store):
    assert f"{summarize(store, 'part').totals.cost.tokens:,} spent" in stopped
    [line] = list_runs(store)
    assert line.under_way
    assert line.share_ended == line.done / 40 < line.share_done


def test_a_live_run_shows_its_score_and_why_it_is_retrying(monkeypatch, cli):
    monkeypatch.setattr("mad_eval.running.signals.SECONDS_BETWEEN", 0.02)
    monkeypatch.setattr("mad_eval.backends.server.retries.LONGEST_WAIT", 0.05)
    failing, seen, lacking = threading.Event(), [], lifecycle.lacking_gold
    failing.set()

    def outage(_):
        is_down = server.calls > 40 and failing.is_set()
        return (503, {"error": {"message": "Overloaded."}}) if is_down else None

    def look(store, run):
        [line] = list_runs(store)
        is_quiet = line.done and not lacking(store, run) and not server.busy
        if line.run.state == "retrying" and is_quiet and failing.is_set():
            seen.extend([line, cli("runs").out, cli("show", run).out])
            failing.clear()
        return lacking(store, run)

    monkeypatch.setattr(lifecycle, "lacking_gold", look)
    with ScriptedServer(canned=outage) as server:
        jobs.evaluate(jobs.panel(server, retries=500, concurrency=2))
    line, listed, shown = seen
    assert (line.seconds_left, line.tokens_per_second) == (None, None)
    assert "HTTP 503" in line.run.error
    assert "retrying" in listed
    assert "so far: " in shown
    with Store() as store:
        assert [(run.state, run.error) for run in store.runs()] == [("finished", None)]

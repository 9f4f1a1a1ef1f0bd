import json
import logging

import pytest

from mad_eval.errors import MadError
from mad_eval.store import Store
from tests.faults.jobs import evaluate, outcomes, panel, runs, saved_replies
from tests.scripted_server import ScriptedServer

GREETINGS = 3
SECRET = "sk-made-up-0123456789abcdef"


def stop_after(server, calls, fault, **arguments):
    server.faults.extend([None] * calls + [fault] * 1000)
    with pytest.raises(MadError, match=r"^[^\n]+run the same command to resume\.$") as stopped:
        evaluate(panel(server, retries=1, **arguments))
    server.faults.clear()
    return str(stopped.value)


def test_one_call_in_five_failing_changes_no_turn(server, store_path, clean):
    server.fail_share = 0.2
    server.faults.extend([None] * 20 + ["hang"])
    evaluate(panel(server, timeout=1))
    assert server.calls > 1.15 * server.served
    assert outcomes(store_path) == [clean]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("500", "HTTP 500"), ("empty", "an empty reply"), ("drop", "connection"), ("401", "HTTP 401")],
)
def test_a_lasting_fault_stops_the_run_and_another_port_resumes_it(
    server, store_path, clean, fault, cause
):
    assert cause in stop_after(server, 60, fault)
    (run,) = runs(store_path)
    assert run.status == "stopped"
    assert cause in run.error
    saved = saved_replies(store_path)
    with ScriptedServer() as moved:
        evaluate(panel(moved))
    assert outcomes(store_path) == [clean]
    assert saved > 0
    assert moved.calls == GREETINGS + len(clean[1]) - saved


def test_a_run_is_not_resumed_on_another_model(server, store_path, clean):
    stop_after(server, 60, "500")
    with ScriptedServer(reports="retrained") as other:
        evaluate(panel(other))
    assert [run.status for run in runs(store_path)] == ["finished", "stopped"]
    assert other.calls == GREETINGS + len(clean[1])


def test_a_gate_without_probabilities_stops_at_the_first_reply_and_names_one_that_works(server):
    server.logprobs = False
    with pytest.raises(MadError, match=r"probabilities.*gate=\w+"):
        evaluate(panel(server, concurrency=1, gate="mean_prob"), "mad_hetero")
    assert server.served <= GREETINGS + 2


def test_a_debate_too_long_for_the_server_is_shortened(server, store_path):
    server.context, server.padding = 896, 200
    evaluate(panel(server, stop="never"), questions=3)
    (run,) = runs(store_path)
    assert run.status == "finished"
    assert max(len(str(body["messages"])) for body in server.requests) > 4 * (896 - 512)


def test_a_key_reaches_no_log_store_or_results(server, store_path, monkeypatch, caplog, capfd):
    monkeypatch.setenv("LAB_KEY", SECRET)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-openai-alone")
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.DEBUG, "mad_eval")
    server.key = SECRET
    message = stop_after(server, 20, "500", key_env="LAB_KEY")
    stopped = store_path.read_bytes()
    results = evaluate(panel(server, key_env="LAB_KEY"), questions=5)
    assert "[key]" in message
    assert b"[key]" in stopped
    seen = [message, caplog.text, *capfd.readouterr(), json.dumps(results, default=str)]
    assert SECRET not in str([*seen, stopped, store_path.read_bytes()])
    assert "sk-for-openai" not in str(server.headers)


@pytest.mark.parametrize("cap", [{"budget_tokens": 12_000}, {"budget_dollars": 0.024}])
def test_a_cap_holds_however_often_the_run_is_resumed(server, store_path, clean, cap):
    for _ in range(3):
        with pytest.raises(MadError, match="raise the cap"):
            evaluate(panel(server, price=2, max_tokens=40, **cap))
    with Store(store_path) as store:
        [(spent,)] = store.database.read("SELECT sum(tokens_read + tokens_written) FROM replies")
    assert 11_000 < spent <= 12_000
    assert server.served == 3 * GREETINGS + saved_replies(store_path), "nothing paid for is lost"
    evaluate(panel(server, price=2, max_tokens=40))
    assert outcomes(store_path) == [clean]


def test_a_resumed_run_counts_all_its_stored_replies_before_it_spends(server, store_path):
    server.faults.extend([None] * GREETINGS + ["hang"] + [None] * 100 + ["401"])
    with pytest.raises(MadError, match="HTTP 401"):
        evaluate(panel(server, concurrency=2))
    server.calls = 0
    with pytest.raises(MadError, match="raise the cap"):
        evaluate(panel(server, concurrency=2, budget_tokens=3000))
    assert server.calls == GREETINGS


@pytest.mark.real
def test_a_local_agent_and_a_server_agent_debate(server, store_path, tmp_path):
    from tests.backends.local.tiny import save

    agents = f"alpha@{server.url}+{save(tmp_path / 'tiny')}"
    evaluate({"agents": agents, "max_tokens": 40, "stop": "never"}, questions=2)
    with Store(store_path) as store:
        turns = store.turns(store.runs()[0].id)
        said = {(t.doc_id, t.seat, t.round): t.reply for t in turns}
        (first, second) = sorted({turn.round for turn in turns})
        assert len(said) == 8
        for speaker, listener in ((0, 1), (1, 0)):
            heard = store.prompt(said[0, listener, second]).messages[-1].content
            assert store.reply(said[0, speaker, first]).text.strip() in heard

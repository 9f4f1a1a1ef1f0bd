import pytest

from mad_eval.analysis.summary import summarize
from mad_eval.analysis.transcripts import transcript
from mad_eval.config import resolve
from mad_eval.errors import MadError
from mad_eval.report.summary import summary_text
from mad_eval.report.transcript import transcript_text
from tests.scripted import Said, Scripted, evaluate, sums

TWO = [sums([("easy", "7"), ("hard", "7")])]


def gated(*given, **arguments):
    """A whole debate behind the gate."""
    return evaluate("mad_hetero", *given, **{"decide": "lead"} | arguments)


def wavering(request):
    """Sure of every token, but on the hard question it says another number when sampled."""
    [question, *later] = request.prompt.messages
    strays = "hard" in question.content and request.sampling.temperature and not later
    return Said("#### 8" if strays else "#### 7", 0.95)


@pytest.mark.parametrize("info", [{}, {"continues": False}])
def test_consistency_doubts_a_fluent_answer_that_does_not_come_again(info):
    outcome = gated(Scripted(a=wavering, b="#### 2", c="#### 3", info=info), TWO)
    assert [debate.route for debate in outcome.debates] == ["gated", "debated"]
    kinds = [(turn.seat, turn.round, turn.kind) for turn in outcome.turns if turn.doc_id == 0]
    assert kinds == [(0, 1, "answer"), (0, 1, "resample")]


def test_consistency_needs_no_probabilities():
    outcome = gated(Scripted(a=Said("#### 7", None), b="#### 2"))
    assert (outcome.debates[0].route, outcome.totals["calls"]) == ("gated", 2)


def test_a_copy_of_the_lead_serves_as_its_second_sample_and_is_charged_once():
    panel = Scripted(a=wavering, b="#### 2")
    gated(panel, TWO)
    asked = len(panel.models["a"].requests)
    before = {"gate": "consistency", "show_confidence": False, "stop": "consensus"}
    outcome = evaluate("mad_down", panel, TWO, n_agents=3, **before)
    assert [turn.kind for turn in outcome.turns] == ["answer"] * (2 + 6)
    assert len(panel.models["a"].requests) - asked == 4


def test_weak_agents_cannot_outvote_the_lead_and_are_not_asked_in_vain():
    panel = Scripted(a=wavering, b="#### 2", c="#### 2")
    outcome = gated(panel, gate="none", tasks=TWO)
    assert [debate.answer for debate in outcome.debates] == ["7", "7"]
    assert outcome.totals["calls"] == 2 * 4
    outcome = gated(panel, gate="none", decide="majority")
    assert (outcome.debates[0].answer, outcome.totals["calls"]) == ("2", 6)


def test_peers_can_persuade_the_lead_and_answer_where_it_does_not():
    persuaded = Scripted(a=["#### 1", "#### 7"], b="#### 7", c="#### 3")
    assert gated(persuaded, gate="none").debates[0].answer == "7"
    silent = Scripted(a="Unsure.", b="#### 5", c="#### 5")
    assert gated(silent, seed=1).debates[0].answer == "5"


@pytest.mark.parametrize(("again", "calls"), [("Ada wrote many programs", 2), ("Ada ran far", 5)])
def test_free_text_passes_if_half_its_words_come_again(again, calls):
    def lead(request):
        return again if request.sampling.temperature else "Ada wrote programs"

    outcome = gated(Scripted(a=lead, b="Who?", c="Who?"), reader="text")
    assert outcome.totals["calls"] == calls


def test_the_poster_panel_keeps_the_posters_rules():
    settings = resolve("mad_hetero", {"panel": "poster"})
    rules = settings.gate, settings.threshold, settings.decide, settings.stop, settings.confidence
    assert rules == ("mean_prob", 0.8, "majority", "consensus", "sampled")
    assert resolve("mad_hetero", {"panel": "poster", "judge": "j"}).decide == "judge"


@pytest.mark.parametrize(("threshold", "warning"), [(0, "every question"), (1, "no question")])
def test_a_gate_that_chooses_nothing_is_reported(threshold, warning):
    panel = Scripted(a=wavering, b="#### 2")
    outcome = gated(panel, TWO, threshold=threshold)
    assert f"the gate passed {warning}" in summary_text(summarize(outcome.store, outcome.run))
    outcome = gated(panel, TWO)
    assert "Warning" not in summary_text(summarize(outcome.store, outcome.run))


def test_snap_answers_continue_the_reply_from_its_start_and_its_middle():
    def lead(request):
        prefill = request.prompt.prefill
        return (
            "First I add them up, so #### 7" if not prefill else "7}" if "add" in prefill else "9}"
        )

    panel = Scripted(a=lead, b="#### 2")
    outcome = gated(panel, gate="snap", threshold=0.4)
    assert (outcome.debates[0].gate_value, outcome.totals["calls"]) == (0.5, 3)
    assert not any("####" in request.prompt.prefill for request in panel.requests)


def test_a_short_probe_that_ends_at_its_limit_is_not_shown_as_truncated():
    def lead(request):
        return Said("#### 7", truncated=bool(request.prompt.prefill))

    outcome = gated(Scripted(a=lead, b="#### 2"), gate="snap")
    assert any(turn.truncated for turn in outcome.turns)
    assert "truncated" not in transcript_text(transcript(outcome.store, outcome.debates[0].id))


def test_probes_are_charged_once_and_change_no_verdict():
    panel = Scripted(a=wavering, b="#### 2")
    plain = gated(panel, TWO)
    probed = gated(panel, TWO, probe=True)
    assert probed.totals["calls"] == plain.totals["calls"] + 2 * 3
    assert [debate[5:7] for debate in probed.debates] == [debate[5:7] for debate in plain.debates]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"gate": "entropy"}, "needs whole distributions, and a gave none: use gate=consistency"),
        ({"gate": "fitted"}, "needs gate_weights"),
        ({"gate": "fitted", "gate_weights": {"entrophy": 1}}, "did you mean entropy"),
        ({"gate": "fitted", "gate_weights": {"entropy": "nan"}}, "gate_weights.*finite"),
    ],
)
def test_a_gate_that_cannot_work_says_why(arguments, message):
    with pytest.raises(MadError, match=message):
        gated(Scripted(a="#### 7", b="#### 2"), **arguments)

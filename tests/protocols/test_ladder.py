import pytest
from hypothesis import given
from hypothesis import strategies as st

from mad_eval.analysis.loaded import load_run
from mad_eval.analysis.thresholds import gate_curve
from mad_eval.config import resolve, unused_arguments
from mad_eval.cost import Cost
from mad_eval.errors import MadError
from mad_eval.extensions import settle
from mad_eval.protocols.ladder import EFFORTS
from mad_eval.replay import replay
from mad_eval.testing import Said, ScriptedPanel
from tests.analysis.test_debate_figures import erratic, questions
from tests.scripted import evaluate


def climb(*scripts, reader="number", **arguments):
    """Each script is its answers, a character for each call."""
    said = [[f"Answer: {answer}" for answer in script] for script in scripts]
    panel = ScriptedPanel(*said, reader=reader)
    verdict = panel.run("mad_hetero", **arguments)
    return verdict.answer, verdict.route, "".join(str(turn.seat) for turn in panel.turns)


def test_an_answer_stands_as_soon_as_another_model_gives_it_too():
    assert climb("7", "7", "3") == ("7", "gated", "01")
    assert climb("7", "2", "7") == ("7", "gated", "012")


def test_among_few_options_or_with_no_other_model_the_lead_checks_itself():
    assert climb("AA", "B", reader="letter") == ("A", "gated", "00")
    assert climb("ABBB", "A", reader="letter") == ("B", "voted", "0000")
    assert climb("77", n_agents=1) == ("7", "gated", "00")


def test_a_doubted_answer_gets_more_until_one_is_clearly_ahead():
    assert climb("1777", "2", "3") == ("7", "voted", "012000")
    assert climb("1177", "2", "3", effort="low") == ("1", "voted", "0120")
    assert climb("7", n_agents=1, effort="high") == ("7", "voted", "000")


def test_an_open_answer_that_two_models_reach_outweighs_one_models_habit():
    assert climb("17", "7", "3") == ("7", "voted", "0120")
    assert climb("1", "7", "7") == ("7", "voted", "012")
    assert climb("7", "7", "3", effort="high") == ("7", "voted", "012")


def test_only_answers_that_still_compete_are_debated_and_every_turn_votes():
    panel = ScriptedPanel([*(f"Step {n}. Answer: {7 + n % 2}" for n in range(4)), "Answer: 8"])
    verdict = panel.run("mad_hetero", effort="low", n_agents=1)
    assert (verdict.answer, verdict.route) == ("8", "debated")
    assert [turn.round for turn in panel.turns] == [1, 1, 1, 1, 2, 2]
    for told in panel.told(0)[4:]:
        assert told.count("Step ") == 2 and "Answer: 7" in told and "Answer: 8" in told
    assert panel.run("mad_hetero", effort="low", n_agents=1, rounds=1).route == "voted"


def test_weak_models_that_agree_cannot_outvote_a_lead_that_keeps_its_answer():
    weak = [{"model": "a"}, {"model": "b", "weight": 0.1}, {"model": "c", "weight": 0.1}]
    assert climb("7", "2", "2", agents=weak)[0] == "7"
    assert climb("ABA", "B", "B", reader="letter")[0] == "A"


def test_weights_set_the_votes_and_the_share_of_the_draws():
    def seats(*weights):
        agents = [{"model": f"m{n}", "weight": weight} for n, weight in enumerate(weights)]
        return climb("1234567", "8888", "9", agents=agents)

    assert seats(2, 2, 0) == ("8", "voted", "010101")
    assert seats(2, 0.2, 0)[2].count("1") == 1
    with pytest.raises(MadError, match="every agent has weight 0"):
        seats(0, 0, 0)


def test_free_text_goes_to_the_most_central_of_a_few_replies():
    replies = ["Ada ran far", "Ada wrote programs", "Ada wrote many programs", "Who wrote programs"]
    panel = ScriptedPanel(replies, "Nobody", reader="text")
    verdict = panel.run("mad_hetero")
    assert (verdict.turn.text, verdict.route) == ("Ada wrote programs", "voted")


@given(
    st.lists(st.lists(st.sampled_from(["1", "2", "3", "?"]), min_size=1), min_size=1, max_size=4),
    st.sampled_from(list(EFFORTS)),
    st.sampled_from([0.5, None]),
)
def test_it_always_ends_within_its_effort_on_a_turn_that_was_taken(scripts, effort, probability):
    panel = ScriptedPanel(*([Said(f"Answer: {a}", probability) for a in own] for own in scripts))
    verdict = panel.run("mad_hetero", effort=effort)
    assert verdict.turn in panel.turns
    assert verdict.answer or not any(turn.answer for turn in panel.turns)
    first = [1 if turn.seat == 0 else 0.5 for turn in panel.turns if turn.round == 1]
    assert sum(first) < EFFORTS[effort].most + 1 and len(panel.turns) <= len(first) + 2


def test_its_answers_are_those_that_other_methods_draw():
    models, tasks = erratic(*"abc"), questions(20)
    for name in "abc":
        evaluate("mad_majority", models, tasks, agents=name, n_agents=12)
    asked = len(models.requests)
    outcome = evaluate("mad_hetero", models, tasks, rounds=1)
    assert {debate.route for debate in outcome.debates} == {"gated", "voted"}
    assert len(models.requests) == asked


def test_a_replay_and_the_gates_curve_give_what_the_run_did():
    real = evaluate("mad_hetero", erratic(*"abc"), questions(40), effort="low")
    outcomes = replay(real.store, real.run, "mad_hetero")
    assert [(o.verdict.score, o.route) for o in outcomes] == [
        (d.score, d.route) for d in real.debates
    ]
    assert Cost.total(o.cost for o in outcomes) == Cost.total(t.cost for t in real.turns)
    point = gate_curve(load_run(real.store, real.run)).at(0.8)
    assert point.cost.calls * 40 == pytest.approx(real.totals["calls"])


def test_settings_say_which_of_the_two_methods_runs():
    assert [resolve("mad_hetero", {"effort": e}).gate for e in EFFORTS] == [
        *("cross_check", "cross_check", "none")
    ]
    poster = settle("mad_hetero", {"panel": "poster", "effort": "low"})
    assert not poster.options and unused_arguments(poster, ["effort", "stop"]) == ["effort"]
    assert unused_arguments(resolve("mad_hetero", {}), ["effort", "topology"]) == ["topology"]
    with pytest.raises(MadError, match="effort=most: need 'low', 'medium' or 'high'"):
        settle("mad_hetero", {"effort": "most"})


def test_a_pooled_debate_counts_its_first_round_too():
    scripts = [["Answer: 7", "Answer: 7"], ["Answer: 7", "Answer: 2"], ["Answer: 3", "Answer: 2"]]
    assert ScriptedPanel(*scripts).run("mad").answer == "2"
    assert ScriptedPanel(*scripts).run("mad", decide="pooled").answer == "7"

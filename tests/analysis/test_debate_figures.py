"""What-ifs and dynamics, against what the real harness and protocols do."""

import random
import re

import pytest

from mad_eval.analysis import (
    compare,
    dynamics,
    gate_curve,
    list_debates,
    list_runs,
    load_run,
    summarize,
    transcript,
    vote_curve,
)
from mad_eval.analysis.debates import find_debate
from mad_eval.analysis.tokens import tokens_of
from mad_eval.errors import MadError
from mad_eval.store import lifecycle
from mad_eval.store.ownership import claim
from tests.scripted import POSTER, Said, Scripted, evaluate, sums
from tests.synthetic import Suite, add_run

# For each question, each agent's first and second reply. The right answer is always 7.
PLAYS = [
    {"a": ("#### 7", "#### 7"), "b": ("#### 7", "#### 7"), "c": ("#### 7", "#### 7")},
    {"a": ("#### 1", "#### 7"), "b": ("#### 7", "#### 7"), "c": ("#### 7", "#### 7")},
    {"a": ("#### 7", "#### 2"), "b": ("#### 2", "#### 2"), "c": ("#### 2", "#### 7")},
    {"a": ("#### 1", "#### 7"), "b": ("#### 1", "#### 7"), "c": ("#### 3", "#### 7")},
    {"a": ("#### 5", "#### 5"), "b": ("#### 5", "#### 5"), "c": ("#### 5", "#### 5")},
    {"a": ("It is 7", "#### 7"), "b": ("#### 4", "#### 7"), "c": ("#### 4", "ÜBER #### 4")},
]


def questions(count, **config):
    return [sums([(f"What is number {n}?", "7") for n in range(count)], **config)]


def playing(name):
    def reply(request):
        messages = request.prompt.messages
        number = int(re.search(r"number (\d+)", messages[0].content)[1])
        text = PLAYS[number][name][len(messages) > 1]
        return Said(text, truncated=number == 4, thinking="hmm" * (name == "b"))

    return reply


@pytest.fixture
def played():
    panel = Scripted(**{n: playing(n) for n in "abc"})
    done = evaluate("mad", panel, questions(len(PLAYS)), format_help=False)
    return load_run(done.store, done.run)


def erratic(*names):
    """Agents whose answers tie often, sometimes in confidence too."""

    def agent(name):
        def reply(request):
            chance = random.Random(f"{name}{request.prompt}")
            return Said(f"#### {chance.choice('7712')}", chance.choice((0.3, 0.6, 0.9)))

        return reply

    return Scripted(**{name: agent(name) for name in names})


def score(done):
    return done.results["results"]["sums"]["exact_match,strict"]


def test_changes_of_mind_are_counted(played):
    found = dynamics(played)
    assert (found.wrong_to_right, found.formatting_gains, found.right_to_wrong) == (3, 1, 1)
    assert (found.all_wrong, found.all_wrong_to_right) == (3, 2)
    changes = [(agent.wrong_to_right, agent.right_to_wrong) for agent in found.agents]
    assert changes == [(3, 1), (2, 0), (2, 0)]
    assert found.agents[0].scores == pytest.approx((2 / 6, 4 / 6))


def test_a_debate_that_stopped_early_keeps_its_verdict_in_later_rounds(played):
    first, second = dynamics(played).rounds
    assert (first.reached, second.reached) == (6, 4)
    assert (first.score, second.score) == pytest.approx((2 / 6, 4 / 6))
    assert (first.agreed, second.agreed) == pytest.approx((2 / 6, 4 / 6))
    assert first.agreed_wrongly == second.agreed_wrongly == pytest.approx(1 / 6)
    assert second.cost.flops * 6 == pytest.approx(summarize(played.store, played).totals.cost.flops)


@pytest.mark.parametrize(
    ("filters", "text", "expected"),
    [
        (["wrong_to_right"], "", [1, 3, 5]),
        (["right_to_wrong"], "", [2]),
        (["all_wrong_to_right"], "", [3, 5]),
        (["no_consensus"], "", [2, 5]),
        (["no_consensus", "right"], "", [5]),
        (["truncated"], "", [4]),
        (["gated"], "", []),
        ([], "über", [5]),
        ([], "NUMBER 3", [3]),
        ([], "%", []),
        ([], ["HMM", "number 2"], [2]),
        ([], ["number 2", "über"], []),
    ],
)
def test_debates_are_filtered_and_searched(played, filters, text, expected):
    assert [line.debate.doc_id for line in list_debates(played).select(filters, text)] == expected


def test_a_transcript_shows_each_turn_and_what_changed(played):
    found = transcript(played.store, find_debate(played, "sums:2"))
    assert [speech.right for speech in found.speeches] == [True, False, False, False, False, True]
    assert [speech.changed for speech in found.rounds[2]] == [True, False, True]
    [verdict] = [speech for speech in found.speeches if speech.is_verdict]
    assert (verdict.text, found.right, found.debate.gold) == ("#### 2", False, "7")
    assert (found.speeches[1].thinking, found.cost.calls) == ("hmm", 6)
    tokens = tokens_of(played.store, verdict.turn.reply)
    assert [(t.kind, round(t.probability, 3)) for t in tokens] == [
        ("formatting", 0.5),
        ("number", 0.5),
    ]


@pytest.mark.parametrize("decide", ["majority", "weighted"])
def test_votes_from_a_pool_equal_real_votes_of_that_size(decide):
    def vote(names):
        return evaluate("mad_majority", erratic(*names), questions(30), decide=decide)

    pool = vote("abcd")
    curve = vote_curve(load_run(pool.store, pool.run))
    assert [point.agents for point in curve] == [1, 2, 3, 4]
    for point in curve[1:]:
        real = vote("abcd"[: point.agents])
        assert point.score.value == pytest.approx(score(real))
        assert point.cost.flops * 30 == pytest.approx(real.totals["flops"])
    with pytest.raises(MadError, match="n_agents=5"):
        vote_curve(load_run(pool.store, pool.run), sizes=[5])


def test_each_rounds_score_equals_a_real_run_of_that_many_rounds():
    runs = [evaluate("mad", erratic(*"abc"), questions(30), rounds=n) for n in (1, 2, 3)]
    lines = dynamics(load_run(runs[-1].store, runs[-1].run)).rounds
    assert [line.score for line in lines] == pytest.approx([score(run) for run in runs])
    assert [line.cost.tokens * 30 for line in lines] == pytest.approx(
        [r.totals["tokens"] for r in runs]
    )


def test_moving_the_threshold_equals_a_real_gated_run():
    ungated = evaluate("mad", erratic(*"abc"), questions(30))
    curve = gate_curve(load_run(ungated.store, ungated.run))
    for threshold in (0.1, 0.5, 0.8):
        real = evaluate("mad_hetero", erratic(*"abc"), questions(30), threshold=threshold, **POSTER)
        point = curve.at(threshold)
        assert (point.score, point.gated) == pytest.approx((score(real), real.totals["gated"]))
        assert point.cost.flops * 30 == pytest.approx(real.totals["flops"])
    assert curve.at(1).score == pytest.approx(score(ungated))
    assert curve.at(curve.gating.values.max()).gated == 0
    from_gated = gate_curve(load_run(real.store, real.run))
    assert from_gated.at(0.5).score == pytest.approx(curve.at(0.5).score)
    assert from_gated.at(0.95).threshold == 0.8
    gated, debated, _ = summarize(real.store, real.run).sections[0].routes
    assert gated.lead_score == gated.score
    assert gated.questions + debated.questions == 30


@pytest.mark.parametrize("method", ["mad_down", "mad_hetero"])
def test_lowering_the_default_gates_threshold_equals_a_real_run(method):
    high, low = (evaluate(method, erratic(*"abc"), questions(30), threshold=t) for t in (1, 0.1))
    point = gate_curve(load_run(high.store, high.run)).at(0.1)
    assert (point.score, point.cost.flops * 30) == pytest.approx((score(low), low.totals["flops"]))


def test_seats_that_stay_silent_in_the_last_round_keep_their_answers():
    done = evaluate("mad", erratic(*"abcde"), questions(20), stop="decided")
    found = dynamics(load_run(done.store, done.run))
    assert found.rounds[-1].score == pytest.approx(score(done))
    assert [agent.questions for agent in found.agents] == [20] * 5


def test_seeds_pool_into_one_curve(store):
    seeds = [load_run(store, add_run(store, f"seed{n}", seed=n)) for n in (0, 1)]
    for figure in (lambda r: dynamics(r).rounds[0].score, lambda r: vote_curve(r)[1].score.value):
        assert figure(seeds) == pytest.approx(sum(map(figure, seeds)) / 2)
    assert dynamics([seeds[0]] * 3).rounds[0].low == dynamics(seeds[0]).rounds[0].low


def test_repeats_are_one_question_that_costs_more():
    done = evaluate("mad_single", erratic("a"), questions(8, repeats=3))
    [section] = compare(done.store, [done.run]).sections
    [standing] = section.standings
    assert (section.questions, standing.cost.calls, standing.score.value) == (8, 3, score(done))
    assert find_debate(load_run(done.store, done.run), "2.1").repeat == 1


def test_an_unscored_run_has_progress_but_no_what_ifs(store):
    add_run(store, "part", "mad_hetero", done=10)
    [line] = list_runs(store)
    assert (line.done, line.share_done, line.headlines[0].score) == (10, 0.25, None)
    run = load_run(store, "part")
    assert line.gated == summarize(store, run).totals.gated
    assert dynamics(run).rounds[0].score is None
    for what_if in (gate_curve, vote_curve):
        with pytest.raises(MadError, match="no scores"):
            what_if(run)


def test_a_live_run_has_time_left(store):
    run = add_run(store, "live", done=10)
    lifecycle.set_status(store, run, "running")
    lock = claim(store.path, run)
    [line] = list_runs(store)
    lock.release()
    assert line.seconds_left == pytest.approx(3 * line.run.seconds)
    written = sum(turn.tokens_written for turn in store.turns(run))
    assert line.tokens_per_second == pytest.approx(written / line.run.seconds)
    assert list_runs(store)[0].seconds_left is None


def test_open_debates_count_towards_progress_by_their_answers(store):
    add_run(store, "batched", done=40, stop="never")
    with store.database.writing() as sql:
        sql.execute("UPDATE debates SET route = NULL")
        sql.execute("DELETE FROM turns WHERE round = 2")
    [line] = list_runs(store)
    assert (line.done, line.share_done) == (0, 0.5)


def test_a_group_of_unlike_metrics_is_not_pooled(store):
    add_run(store, "mixed", "mad", Suite("suite", 10, tasks=2))
    with store.database.writing() as sql:
        sql.execute("UPDATE tasks SET metric = 'pawns' WHERE name = 'suite_subject01'")
    sections = summarize(store, "mixed").sections
    assert [section.name for section in sections] == ["suite_subject00", "suite_subject01"]


def test_questions_that_a_vote_settled_are_not_counted_as_debated(store):
    add_run(store, "ladder", "mad_down")
    with store.database.writing() as sql:
        voted = sql.execute("UPDATE debates SET route = 'voted' WHERE doc_id < 7").rowcount
    counts = {line.route: line.questions for line in summarize(store, "ladder").sections[0].routes}
    assert list(counts) == ["gated", "voted", "debated", "overall"]
    assert (counts["voted"], counts["gated"] + counts["debated"]) == (voted, 40 - voted)
    assert len(list_debates(load_run(store, "ladder")).select(["voted"])) == voted

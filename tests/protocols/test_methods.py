import pytest

from mad_eval.errors import MadError
from tests.scripted import POSTER, Said, Scripted, evaluate, sums


def split_panel():
    return Scripted(a=["#### 1", "#### 7"], b=["#### 2", "#### 7"], c=["#### 3", "#### 3"])


@pytest.mark.parametrize(
    ("method", "calls", "answer"),
    [("mad_single", 1, "1"), ("mad_reflect", 2, "7"), ("mad", 6, "7")],
)
def test_each_method_takes_its_turns(method, calls, answer):
    outcome = evaluate(method, split_panel())
    assert (outcome.totals["calls"], outcome.debates[0].answer) == (calls, answer)


def test_down_debates_among_copies_of_the_lead():
    panel = split_panel()
    assert evaluate("mad_down", panel, stop="never", threshold=1).totals["calls"] == 6
    assert len(panel.models["a"].requests) == 6


def test_one_right_agent_does_not_make_the_vote_right():
    outcome = evaluate("mad_majority", Scripted(a="#### 7", b="#### 8", c="It is 8.0. #### 8"))
    assert outcome.results["results"]["sums"]["exact_match,strict"] == 0
    assert [turn.score for turn in outcome.turns] == [1, 0, 0]


@pytest.mark.parametrize(("stop", "calls"), [("consensus", 3), ("decided", 3), ("never", 12)])
def test_agreement_ends_a_debate(stop, calls):
    panel = Scripted(a="#### 7", b="so $7.00", c=r"\boxed{7}")
    outcome = evaluate("mad", panel, rounds=4, stop=stop)
    assert (outcome.totals["calls"], outcome.debates[0].agreed) == (calls, True)


def test_abstentions_are_no_consensus_and_stay_in_the_denominator():
    outcome = evaluate("mad", Scripted(a="I am unsure."), n_agents=3)
    [debate] = outcome.debates
    assert (debate.answer, debate.agreed, debate.score) == (None, False, 0)
    assert (outcome.totals["calls"], outcome.totals["abstentions"]) == (6, 1)


def test_one_answer_beats_two_abstentions():
    outcome = evaluate("mad_majority", Scripted(a="Unsure.", b="Unsure.", c="#### 7"))
    assert outcome.debates[0].score == 1


def test_second_round_sees_only_first_round_replies():
    slow = [Said("slow one #### 3", delay=0.05), "slow two #### 3"]
    panel = Scripted(a=["a one #### 1", "a two #### 1"], b=["b one #### 2", "b two #### 2"], c=slow)
    evaluate("mad", panel)
    shown = panel.shown("c")
    assert "a one" in shown and "b one" in shown
    assert "two" not in shown and "slow" not in shown
    assert "slow one" in panel.shown("a")


def test_an_empty_reply_is_left_out_of_later_prompts():
    panel = Scripted(a=["", "#### 7"], b="#### 2", c=" ")
    evaluate("mad", panel)
    [message] = panel.models["a"].requests[-1].prompt.messages
    assert "3+4" in message.content and "Reply 1:\n#### 2" in message.content
    assert "Reply 2" not in message.content


def test_peers_and_the_harness_never_see_thinking():
    panel = Scripted(a=Said("#### 1", thinking="secret"), b="#### 2", info={"thinks": True})
    outcome = evaluate("mad", panel)
    assert "secret" not in repr(panel.requests) + repr(outcome.results["samples"])
    assert outcome.store.reply(outcome.turns[0].reply).thinking == "secret"


def test_thinking_models_use_their_makers_sampling_and_chat_template_throughout():
    panel = Scripted(a="#### 1", b="#### 2", info={"thinks": True})
    evaluate("mad", panel, think_tokens=99)
    assert {(r.sampling, r.think_tokens, r.prompt.raw) for r in panel.requests} == {
        (None, 99, False)
    }


def test_only_the_leads_first_turn_is_greedy():
    panel = split_panel()
    evaluate("mad", panel, temperature=0.9)
    assert [request.sampling.temperature for request in panel.requests] == [0] + [0.9] * 5
    assert len({request.seed for request in panel.requests}) == 6


def test_a_confident_lead_skips_the_debate():
    def lead(request):
        return Said("#### 7", 0.9 if "easy" in request.prompt.messages[0].content else 0.6)

    task = sums([("easy", "7"), ("hard", "7")])
    outcome = evaluate("mad_hetero", Scripted(a=lead, b="#### 2", c="#### 2"), [task], **POSTER)
    assert [debate.route for debate in outcome.debates] == ["gated", "debated"]
    assert [debate.gate_value for debate in outcome.debates] == pytest.approx([0.9, 0.6])
    assert (outcome.totals["gated"], outcome.totals["calls"]) == (0.5, 7)


def test_no_gate_always_debates():
    outcome = evaluate(
        "mad_hetero", Scripted(a=Said("#### 7", 1.0), b="#### 2"), gate=None, decide="lead"
    )
    assert outcome.debates[0].route == "debated"


def test_sampled_confidence_is_the_posters_inflated_one():
    outcome = evaluate("mad_hetero", split_panel(), confidence="sampled", **POSTER)
    assert (outcome.debates[0].route, outcome.debates[0].gate_value) == ("gated", 1.0)


def test_a_gate_without_probabilities_names_one_that_works():
    panel = Scripted(a=Said("#### 7", None), b=Said("#### 7", None), c="#### 1")
    with pytest.raises(MadError, match="a gave none: use gate=consistency"):
        evaluate("mad_hetero", panel, **POSTER)
    outcome = evaluate("mad_hetero", panel, gate="agreement")
    assert (outcome.debates[0].route, outcome.totals["calls"]) == ("gated", 2)


def test_the_agreement_gates_extra_answer_is_charged_once():
    assert (
        evaluate("mad_hetero", split_panel(), gate="agreement", decide="lead").totals["calls"] == 4
    )


def test_free_text_goes_to_the_most_central_reply_and_is_never_agreed():
    panel = Scripted(a="cats purr loudly", b="dogs bark and cats purr", c="dogs bark")
    outcome = evaluate("mad", panel, reader="text")
    assert outcome.results["samples"]["sums"][0]["resps"] == [["dogs bark and cats purr"]]
    assert (outcome.debates[0].agreed, outcome.totals["abstentions"]) == (False, 0)


@pytest.mark.parametrize(
    ("method", "prompt"), [("mad", "short"), ("mad", "long"), ("mad_reflect", "short")]
)
@pytest.mark.parametrize(
    "config",
    [
        {"num_fewshot": 1, "train": [("What is 1+1?", "2")]},
        {"doc_to_text": "Question: What is 1+1?\nAnswer: 2\n\nQuestion: {{question}}\nAnswer:"},
    ],
)
def test_a_revision_is_given_the_question_again_without_examples(method, prompt, config):
    panel = Scripted(a="#### 1", b="#### 2")
    evaluate(method, panel, [sums(**config)], prompt=prompt)
    assert "\n\nWhat is 3+4?\n\n" in panel.shown("a")
    assert "1+1" not in panel.shown("a")


@pytest.mark.parametrize(
    ("limit", "arguments", "limits"),
    [(256, {}, [256, 512]), (900, {}, [900, 900]), (256, {"max_tokens": 40}, [40, 40])],
)
def test_a_turn_after_the_first_has_room_unless_the_user_set_a_limit(limit, arguments, limits):
    panel = Scripted(a="#### 1")
    asked = sums(generation_kwargs={"until": ["Question:"], "max_gen_toks": limit})
    evaluate("mad_reflect", panel, [asked], **arguments)
    assert [request.max_tokens for request in panel.requests] == limits

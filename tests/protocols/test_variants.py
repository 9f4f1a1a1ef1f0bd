"""What each agent is shown under each variant."""

import itertools
import re

import pytest

from mad_eval.errors import MadError
from mad_eval.protocols import prompts
from tests.scripted import Said, Scripted, evaluate, sums

NAMES = ["ann", "bob", "cal", "dee"]


def speakers(answers=(1, 2, 3, 4), **more):
    scripts = {
        name: [f"{name}-first #### {answer}", f"{name}-second #### {answer}"]
        for name, answer in zip(NAMES, answers, strict=False)
    }
    return Scripted(**(scripts | more))


def heard(panel, name):
    return re.findall(r"\w+-(?:first|second)", panel.shown(name))


@pytest.mark.parametrize(
    ("topology", "expected"),
    [
        ("full", ["bob cal dee", "ann cal dee", "ann bob dee", "ann bob cal"]),
        ("ring", ["bob dee", "ann cal", "bob dee", "ann cal"]),
        ("star", ["bob cal dee", "ann", "ann", "ann"]),
    ],
)
def test_topology_decides_who_is_heard(topology, expected):
    panel = speakers()
    evaluate("mad", panel, topology=topology)
    assert [" ".join(sorted(h[:3] for h in heard(panel, name))) for name in NAMES] == expected


def test_peers_are_anonymous_and_in_an_order_that_the_seed_fixes(tmp_path):
    def orders(seed, store):
        panel = Scripted(**{name: f"#### {number}" for number, name in enumerate(NAMES)})
        task = sums([(f"Question {n}", "7") for n in range(12)])
        evaluate("mad", panel, [task], seed=seed, store=tmp_path / store)
        prompts_shown = sorted(repr(r.prompt) for r in panel.models["ann"].requests[12:])
        assert not any(name in prompt for name in NAMES for prompt in prompts_shown)
        return [tuple(re.findall(r"#### ([123])", prompt)) for prompt in prompts_shown]

    first = orders(0, "one.db")
    assert len(set(first)) > 3
    assert first == orders(0, "two.db") != orders(1, "three.db")


def test_confidence_is_hidden_unless_asked_for():
    panel = speakers((1,), bob=Said("#### 2", 0.25))
    evaluate("mad", panel)
    assert "25%" not in panel.shown("ann")
    evaluate("mad", panel, show_confidence=True)
    assert "(confidence 25%)" in panel.shown("ann")


def test_only_dissenting_peers_are_shown():
    panel = speakers((1, 1, 2))
    evaluate("mad", panel, peers="dissenting")
    assert heard(panel, "ann") == ["cal-first"]
    assert sorted(heard(panel, "cal")) == ["ann-first", "bob-first"]


def test_an_agent_with_no_one_to_read_reflects():
    panel = speakers((1, 1))
    evaluate("mad", panel, peers="dissenting", stop="never")
    assert panel.shown("ann").startswith("Your answer may be right or wrong")


def test_agents_speaking_in_turn_hear_those_before_them():
    panel = speakers((1, 2, 3))
    evaluate("mad", panel, speak="in_turn")
    assert sorted(heard(panel, "ann")) == ["bob-first", "cal-first"]
    assert sorted(heard(panel, "bob")) == ["ann-second", "cal-first"]
    assert sorted(heard(panel, "cal")) == ["ann-second", "bob-second"]


def test_a_summary_replaces_the_peers_and_is_charged():
    def ann(request):
        return "they differ" if "each reply" in request.prompt.messages[-1].content else "#### 1"

    panel = speakers((1, 2, 3), ann=ann)
    outcome = evaluate("mad", panel, summarize=True)
    assert "bob-first" in panel.shown("ann", -2)
    assert "they differ" in panel.shown("ann") and not heard(panel, "ann")
    assert [turn.kind for turn in outcome.turns].count("summary") == 3
    assert outcome.totals["calls"] == 9


def test_the_long_prompt_tells_agents_to_stand_firm():
    panel = speakers()
    evaluate("mad", panel, prompt="long")
    assert "keep your own answer" in panel.shown("ann")


def test_own_templates_fill_only_their_fields(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text(r"revise: 'On {question} they say {peers}. Use \boxed{x} or {}.'")
    panel = speakers((1,), bob="{format} {question} {text} #### 2")
    evaluate("mad", panel, prompt=str(path))
    assert panel.shown("ann") == (
        "On What is 3+4? they say Reply 1:\n"
        r"{format} {question} {text} #### 2. Use \boxed{x} or {}."
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [("revize: '{peers}'", "did you mean revise"), ("revise: Try again.", "needs {peers}")],
)
def test_a_bad_template_is_refused(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(MadError, match=message):
        evaluate("mad", speakers(), prompt=str(tmp_path / "mine.yaml"))


def test_each_agent_is_given_its_role():
    panel = speakers((1, 2))
    chat = {"apply_chat_template": True, "system_instruction": "Be brief."}
    evaluate("mad", panel, harness=chat, roles=["critic", "You are a poet."])
    for name, role in [("ann", prompts.ROLES["critic"]), ("bob", "You are a poet.")]:
        openings = {request.prompt.messages[0].content for request in panel.models[name].requests}
        assert openings == {f"{role}\n\nBe brief."}


def test_a_misspelt_role_is_refused():
    with pytest.raises(MadError, match="did you mean critic"):
        evaluate("mad", speakers((1, 2)), roles="solver+critik")


def test_weighted_votes_use_confidence_or_the_agents_weights():
    panel = Scripted(a=Said("#### 1", 0.2), b=Said("#### 1", 0.2), c=Said("#### 7", 0.9))
    assert evaluate("mad_majority", panel).debates[0].answer == "1"
    assert evaluate("mad_majority", panel, decide="weighted").debates[0].answer == "7"
    agents = [{"model": m, "weight": w} for m, w in [("a", 3), ("b", 1), ("c", 2)]]
    assert (
        evaluate("mad_majority", panel, decide="weighted", agents=agents).debates[0].answer == "1"
    )


def picks_seven(request):
    number = re.search(r"Reply (\d):\n.*#### 7", request.prompt.messages[-1].content)[1]
    return f"Reply 1 and reply 2 differ. **Best reply:** {number}"


def test_a_judge_sees_every_answer_and_picks_a_real_turn():
    panel = speakers((1, 1, 7), referee=picks_seven)
    outcome = evaluate("mad_majority", panel, agents="ann+bob+cal", judge="referee")
    assert sorted(heard(panel, "referee")) == ["ann-first", "bob-first", "cal-first"]
    assert outcome.results["samples"]["sums"][0]["resps"] == [["cal-first #### 7"]]
    assert outcome.totals["calls"] == 4


def test_a_judge_that_picks_no_reply_leaves_it_to_the_vote():
    panel = speakers((7, 1, 1), referee="Best reply: 9")
    outcome = evaluate("mad_majority", panel, agents="ann+bob+cal", judge="referee")
    assert outcome.debates[0].answer == "1"
    assert [turn.kind for turn in outcome.turns][3:] == ["judge", "forced"]


def test_a_decided_vote_asks_no_more_agents():
    outcome = evaluate("mad_majority", Scripted(a="#### 7"), n_agents=9, stop="decided")
    assert outcome.totals["calls"] == 5


def test_a_decided_debate_skips_last_round_turns():
    panel = Scripted(a=["#### 1", "#### 7"], b=["#### 2", "#### 7"], c="#### 3")
    outcome = evaluate("mad", panel, stop="decided")
    assert (outcome.totals["calls"], outcome.debates[0].answer) == (5, "7")


@pytest.mark.parametrize(
    ("topology", "speak", "ending"),
    list(
        itertools.product(
            ["ring", "star"], ["together", "in_turn"], ["decided", "weighted", "judge"]
        )
    ),
)
def test_variants_combine(topology, speak, ending):
    outcome = evaluate(
        "mad_hetero",
        speakers((7, 7, 7, 4)),
        rounds=3,
        threshold=1,
        topology=topology,
        speak=speak,
        summarize=True,
        peers="dissenting",
        show_confidence=True,
        prompt="long",
        roles="solver+critic+verifier+solver",
        decide="lead" if ending == "decided" else ending,
    )
    assert outcome.debates[0].answer == "7"
    assert max(turn.round for turn in outcome.turns if turn.kind == "answer") == 3

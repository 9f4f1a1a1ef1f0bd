"""Who followed whom, on the real protocols."""

import re

import pytest

from mad_eval.analysis import load_run, transcript
from mad_eval.analysis.persuasion import persuasion
from tests.scripted import Scripted, evaluate


def said(name, *answers):
    return [f"{name} works it out in round {n}.\n#### {a}" for n, a in enumerate(answers, 1)]


def play(method, panel, **arguments):
    done = evaluate(method, panel, **arguments)
    speeches = transcript(done.store, done.debates[0].id).speeches
    adopted = {(s.turn.seat, s.turn.round): s.adopted for s in speeches if s.adopted}
    sways = {
        (s.source and s.source.seat, s.listener.seat): (s.times, s.better, s.worse)
        for s in persuasion(load_run(done.store, done.run))
    }
    return speeches, adopted, sways


def test_a_switch_is_credited_to_those_whose_answer_it_took():
    panel = Scripted(a=said("a", 1, 7), b=said("b", 7, 1), c=said("c", 7, 5))
    _, adopted, sways = play("mad", panel)
    assert adopted == {(0, 2): (1, 2), (1, 2): (0,)}
    assert sways == {(1, 0): (1, 1, 0), (2, 0): (1, 1, 0), (0, 1): (1, 0, 1), (None, 2): (1, 0, 1)}


def test_a_peer_that_was_not_shown_persuades_no_one():
    panel = Scripted(a=said("a", 1, 1), b=said("b", 2, 7), c=said("c", 7, 7))
    assert play("mad", panel)[1] == {(1, 2): (2,)}
    _, adopted, sways = play("mad", panel, topology="star")
    assert (adopted, sways) == ({}, {(None, 1): (1, 1, 0)})


@pytest.mark.parametrize("speak", ["together", "in_turn"])
def test_a_copy_is_credited_only_if_it_was_read(speak):
    panel = Scripted(a=["#### 1", "#### 7"], b=["#### 2", "#### 7"], c="#### 7")
    assert play("mad", panel, speak=speak)[1][1, 2] == ((2,) if speak == "together" else (0, 2))


def test_a_shortened_quote_and_a_summary_still_count_as_read():
    long = " ".join(f"word{n}" for n in range(400))
    panel = Scripted(context=300, a=said("a", 1, 7), b=[f"{long}\n#### 7", "#### 7"])
    speeches, adopted, _ = play("mad", panel)
    assert speeches[2].turn.shortened
    assert adopted == {(0, 2): (1,)}

    def summing(request):
        messages = request.prompt.messages
        if "For each reply" in messages[-1].content:
            return "One says seven."
        return f"So.\n#### {7 if len(messages) > 1 else 1}"

    panel = Scripted(s=summing, t=said("t", 7, 7))
    assert play("mad", panel, summarize=True)[1] == {(0, 2): (1,)}


def test_a_judge_sides_with_one_debater():
    panel = Scripted(pro=said("pro", 1), con=said("con", 7), bench="I rule.\n#### 7")
    _, adopted, sways = play("mad_judge", panel, agents="pro+con", judge="bench")
    assert (adopted, sways) == ({(2, 1): (1,)}, {(1, 2): (1, 1, 0)})


def test_samples_of_one_seat_are_no_changes_of_mind(tmp_path):
    (tmp_path / "p.py").write_text(
        "from mad_eval.protocols import Verdict\n"
        "async def second(panel, rules):\n"
        "    turns = await panel.sample(3)\n"
        "    said = await panel.say(0, '{peers}', after=turns[1], peers=turns[2:])\n"
        "    return Verdict(said, route='debated')\n"
    )
    replies = iter(said("a", 1, 2, 7, 7))
    panel = Scripted(a=lambda _: next(replies))
    speeches, adopted, _ = play("mad", panel, protocol=f"{tmp_path}/p.py:second")
    assert [(s.sample, s.changed) for s in speeches] == [(0, 0), (1, 0), (2, 0), (1, 1)]
    assert (speeches[3].previous.answer, adopted) == ("2", {(0, 2): (0,)})


def test_the_command_line_says_it_too(cli):
    evaluate("mad", Scripted(a=said("a", 1, 7), b=said("b", 7, 7)), name="run")
    assert re.search("2 b +1 a +1 +1 +0\n", cli("show", "run", "--persuasion").out)
    assert "was 1, following agent 2" in cli("show", "run", "0").out

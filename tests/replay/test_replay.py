"""A replay gives what a real run of the same method gives."""

import pytest

from mad_eval.cost import Cost
from mad_eval.errors import MadError
from mad_eval.replay import NotStored, replay
from tests.analysis.test_debate_figures import erratic, questions
from tests.scripted import evaluate

OWN = """
async def second_opinion(panel, rules):
    first, second = await panel.answer([0, 1])
    if panel.unanimous([first, second]):
        return panel.vote([first, second])
    return panel.vote(await panel.revise(await panel.answer()))


async def other_words(panel, rules):
    [first] = await panel.answer([0])
    return panel.vote([await panel.say(0, "Think again. {format}", after=first)])
"""


def run(method, **arguments):
    return evaluate(method, erratic(*"abc"), questions(20), **arguments)


@pytest.fixture
def stored(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.py").write_text(OWN)
    return run("mad", rounds=3, stop="never", probe=True)


@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        ("mad_single", {}),
        ("mad_majority", {"n_agents": 2}),
        ("mad_majority", {"decide": "weighted"}),
        ("mad", {"rounds": 2, "stop": "decided"}),
        ("mad_hetero", {"rounds": 3, "decide": "lead"}),
        ("mad_hetero", {"rounds": 3, "decide": "lead", "gate": "cross_check"}),
        ("mad", {"rounds": 3, "decide": "pooled"}),
        ("mad_hetero", {"rounds": 2, "gate": "mean_prob", "threshold": 0.5, "decide": "lead"}),
        ("mad", {"protocol": "./own.py:second_opinion"}),
    ],
    ids=str,
)
def test_scores_routes_and_cost_equal_a_real_runs(stored, method, arguments):
    outcomes = replay(stored.store, stored.run, method, **arguments)
    real = run(method, **arguments)
    assert [(one.verdict.score, one.route) for one in outcomes] == [
        (debate.score, debate.route) for debate in real.debates
    ]
    assert Cost.total(one.cost for one in outcomes) == Cost.total(t.cost for t in real.turns)


@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        ("mad", {"rounds": 4, "stop": "never"}),
        ("mad", {"prompt": "long"}),
        ("mad", {"topology": "ring", "show_confidence": True}),
        ("mad_reflect", {}),
        ("mad_down", {}),
        ("mad", {"protocol": "./own.py:other_words"}),
    ],
    ids=str,
)
def test_a_turn_that_was_never_taken_is_not_made_up(stored, method, arguments):
    with pytest.raises(NotStored, match="has no such"):
        replay(stored.store, stored.run, method, **arguments)


def test_a_setting_that_changes_replies_is_refused(stored):
    with pytest.raises(MadError, match="temperature would change the turns"):
        replay(stored.store, stored.run, temperature=0.2)

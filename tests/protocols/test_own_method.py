"""A researcher's own protocol: its parameters, its calls, and its name."""

import json
from pathlib import Path

import pytest

from mad_eval.analysis.loaded import load_run
from mad_eval.analysis.thresholds import gate_curve
from mad_eval.errors import MadError
from mad_eval.extensions import settle
from mad_eval.protocols import Verdict
from mad_eval.replay import replay
from mad_eval.store import Store
from mad_eval.testing import ScriptedPanel
from tests.scripted import Scripted, evaluate

SOURCE = '''from __future__ import annotations
from pathlib import Path
from typing import Literal
from mad_eval.protocols import Verdict, counts_answers

Path("was_run").touch()

async def deep(panel, rules, *, layers: int = 1, tone: Literal["kind", "curt"] = "kind", tag: str = ""):
    """Ünïcode \\x1b"""
    [turn] = await panel.answer([0])
    for _ in range(layers):
        turn = await panel.say(0, f"Again, {tone}{tag}.", after=turn)
    return Verdict(turn)

async def needy(panel, rules, *, depth: float): ...
async def clashing(panel, rules, *, rounds: int = 3): ...
async def untyped(panel, rules, loud=False, size=2): ...
async def lonely(panel): ...

@counts_answers
async def pooled(panel, rules, *, n: int = 6):
    return panel.vote(await panel.sample(n))
'''  # noqa: E501
DEEP = "./own/p.py:deep"


@pytest.fixture(autouse=True)
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("own").mkdir()
    Path("own/p.py").write_text(SOURCE, encoding="utf-8-sig", newline="\r\n")


def test_keyword_parameters_are_model_arguments():
    models = Scripted(a="#### 7")
    run = evaluate("mad", models, protocol=DEEP, layers="3", tag=5)
    assert len(run.turns) == 4 and models.shown("a") == "Again, kind5."
    assert run.totals["options"] == {"layers": 3, "tag": "5", "tone": "kind"}
    assert [o.cost.calls for o in replay(run.store, run.run, protocol=DEEP, layers=2)] == [3]


def test_an_annotation_may_name_what_only_type_checkers_import():
    Path("own/typed.py").write_text("async def typed(panel: Panel, rules, size: int = 2): ...")
    given = {"protocol": "own/typed.py:typed", "pretrained": "a", "size": "3"}
    assert dict(settle("mad", given).options) == {"size": 3}


def test_a_protocol_may_be_imported_lazily_by_the_module_that_is_named(monkeypatch):
    monkeypatch.syspath_prepend("own")
    Path("own/lazy_methods.py").write_text("lazy from p import deep")
    given = {"protocol": "lazy_methods:deep", "pretrained": "a", "layers": "2"}
    assert dict(settle("mad", given).options)["layers"] == 2


def test_a_panel_file_may_hold_them():
    Path("panel.yaml").write_text(f"agents: [a]\nprotocol: {DEEP}\nlayers: 2\n")
    assert dict(settle("mad", {"panel": "panel.yaml"}).options)["layers"] == 2


@pytest.mark.parametrize(
    ("name", "given", "error"),
    [
        ("deep", {"layers": "many"}, "layers=many: need a valid integer"),
        ("deep", {"layers": 1.5}, "layers=1.5: need a valid integer"),
        ("deep", {"tone": "rude"}, "tone=rude: need 'kind' or 'curt'"),
        ("deep", {"layer": 2}, "layer is unknown.*did you mean layers"),
        ("deep", {"roundz": 2}, "did you mean rounds"),
        ("deep", {"layers": [1]}, "must be a number, a word"),
        ("deep", {"api_key": "sk-1"}, "api_key is refused"),
        ("needy", {}, "needy needs the model argument depth"),
        ("clashing", {}, "rounds is a model argument already"),
        ("untyped", {"loud": "maybe"}, "loud=maybe: need a valid boolean"),
        ("lonely", {}, r"must be `async def NAME\(panel, rules"),
    ],
)
def test_a_mistake_is_named_before_any_model_loads(name, given, error):
    with pytest.raises(MadError, match=error):
        settle("mad", {"pretrained": "a", "protocol": f"./own/p.py:{name}", **given})


def test_a_stopped_run_is_not_taken_over_by_one_with_other_arguments():
    def failing(request):
        raise MadError("down")

    with pytest.raises(MadError):
        evaluate("mad", Scripted(a=failing), protocol=DEEP, layers=1)
    evaluate("mad", Scripted(a="#### 7"), protocol=DEEP, layers=2)
    evaluate("mad", Scripted(a="#### 7"), protocol=DEEP)
    with Store() as store:
        assert [run.status for run in store.runs()] == ["finished"] * 2


def test_it_goes_by_its_own_name_and_its_source_is_kept_but_never_run(cli):
    run = evaluate("mad", Scripted(a="#### 7"), protocol=DEEP, layers=2)
    evaluate("mad_single", Scripted(a="#### 7"), name="one")
    name = run.store.run(run.run).name
    assert name.startswith("deep-")
    Path("was_run").unlink()

    assert " deep " in cli("runs").out
    assert "deep, layers=2" in cli("show", name).out
    assert " deep" in cli("compare", name, "one").out.replace(name, "")
    exported = cli("export", name, "--format", "leaderboard").out
    assert "deep (layers=2, tag=, tone=kind): a" in exported and "Debate" not in exported
    assert json.loads(cli("show", name, "--source", "--json").out) == SOURCE
    assert "async def deep" in cli("show", name, "--source").out
    assert "no protocol of its own" in cli("show", "one", "--source").err
    assert gate_curve(load_run(run.store, name)).at(0).gated == 1
    assert not Path("was_run").exists()


def test_each_call_has_its_own_settings():
    async def varied(panel, rules):
        first = await panel.say(
            0, "One.", system="Be {format}terse.", temperature=0.2, max_tokens=9
        )
        await panel.say(0, "Two.", after=first)
        await panel.say(0, "Three.", after=first, system="Be long.", kind="aside", temperature=0)
        await panel.sample(3, 0, "Four.", temperature=1.5)
        return Verdict(first)

    panel = ScriptedPanel("The answer is 7.", question="Q?")
    panel.run(varied, temperature=0.9, max_tokens=30)
    asked = [(request.sampling.temperature, request.max_tokens) for request in panel.requests]
    assert asked == [(0.2, 9), (0.9, 30), (0, 30), *[(1.5, 30)] * 3]
    one, two, three, four, *_ = (turn.prompt.messages for turn in panel.turns)
    assert one[0].role == "system" and two[:2] == one and len(two) == 4
    assert three[0].content == "Be long." and [m.content for m in four] == ["Q?\n\nFour."]
    assert len({request.seed for request in panel.requests[3:]}) == 3


def test_samples_come_from_the_shared_pool_however_few_the_seats(cli):
    models = Scripted(a=lambda request: f"#### {7 if request.seed else 1}", b="#### 2")
    vote = evaluate("mad_majority", models, pretrained="a", n_agents=6)
    own = evaluate("mad", models, protocol="./own/p.py:pooled")
    assert {turn.reply for turn in own.turns} == {turn.reply for turn in vote.turns}
    assert len(models.requests) == 6
    # The lead's first answer is its greedy one, and not the best of its samples.
    assert "sums:0" in cli("show", own.run, "--only", "wrong_to_right").out

import shlex
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lm_eval._cli.utils import key_val_to_dict, try_parse_json

from mad_eval.config import Settings, resolve
from mad_eval.errors import MadError
from mad_eval.store import store_path as default_store
from mad_eval.tui.launching.cloning import draft_of_command, draft_of_run
from mad_eval.tui.launching.commands import Command
from mad_eval.tui.launching.draft import PanelDraft, RunDraft


def command(more="", tasks=("gsm8k",), limit="", flags="", known=("gsm8k", "mmlu"), **fields):
    draft = RunDraft(PanelDraft("mad", {"panel": "tiny"} | fields, more), tasks, limit, flags)
    return draft.command(default_store(), known)


def as_the_harness_reads(found):
    written = found.arguments[found.arguments.index("--model_args") + 1]
    parsed = try_parse_json(written)
    return resolve(
        found.arguments[1], parsed if isinstance(parsed, dict) else key_val_to_dict(written)
    )


def test_the_command_is_what_one_would_type():
    found = command(
        "stop=never, ", ("gsm8k", "mmlu"), " 20 ", "--num_fewshot 0", rounds="3", seed=""
    )
    assert str(found) == (
        "lm_eval --model mad --model_args panel=tiny,rounds=3,stop=never "
        "--tasks gsm8k,mmlu --limit 20 --num_fewshot 0"
    )


@given(st.text("ab 01e.,'\"{}[]$;`=-é", min_size=1).map(str.strip).filter(bool))
def test_any_name_reaches_the_harness_unchanged(name):
    found = command(name=name)
    assert as_the_harness_reads(found).name == name
    assert tuple(shlex.split(str(found))[1:]) == found.arguments


def test_a_comma_inside_a_value_stays_in_it():
    settings = as_the_harness_reads(command("roles=Be brief, and kind.+critic, rounds=3"))
    assert (settings.agents[0].role, settings.rounds) == ("Be brief, and kind.", 3)


def test_another_store_is_named_in_the_command(tmp_path):
    draft = RunDraft(PanelDraft("mad", {}), ("gsm8k",))
    assert as_the_harness_reads(draft.command(tmp_path / "a,b.db")).store == tmp_path / "a,b.db"


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"rounds": "0"}, "need 1 or more"),
        ({"more": "roundz=2"}, "did you mean rounds"),
        ({"more": "never"}, "need key=value"),
        ({"more": "rounds=2", "rounds": "3"}, "given twice"),
        ({"more": "store=other.db"}, "--store"),
        ({"more": "prompt=lng"}, "did you mean long"),
        ({"more": "reader=numbr"}, "did you mean number"),
        ({"panel": ""}, "name a file"),
        ({"tasks": ()}, "choose one or more"),
        ({"tasks": ("gsm8",)}, "did you mean gsm8k"),
        *(({"limit": limit}, "need a count") for limit in ("0", "-1", "2.5", "nan", "inf", "ten")),
        ({"flags": "'open"}, "no closing quotation"),
        ({"flags": "mmlu"}, "is no option"),
        ({"flags": "--model=hf"}, "own fields"),
    ],
)
def test_a_mistake_is_named(fields, said):
    with pytest.raises(MadError, match=said):
        command(**fields)


def test_a_key_is_refused_without_being_repeated():
    with pytest.raises(MadError, match="key_env") as refused:
        command("api_key=sk-private")
    assert "sk-private" not in str(refused.value)


def test_tasks_that_the_list_cannot_know_are_let_through():
    assert "mmlu_*" in command(tasks=("mmlu_*",)).arguments
    assert "mine" in command(tasks=("mine",), flags="--include_path tasks").arguments
    assert "early" in command(tasks=("early",), known=()).arguments


@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        ("mad", "panel=poster,rounds=3,summarize=true"),
        ("mad", "agents=a/one,gate=none"),
        ("mad", "pretrained=a/one,n_agents=5,judge=b/two"),
        ("mad_rsa", "agents=a/one,subset=2,final_vote=true"),
        ("mad_down", "agents=a+b@http://127.0.0.1:1/v1,gate=none,price=0.1+0.4"),
        ("mad", '{"agents": [{"model": "a+b", "role": "Be brief, and kind."}, "c"], "seed": 2}'),
    ],
)
def test_a_clone_asks_for_the_same_run(method, arguments, store):
    words = ("run", "-M", method, "--model_args", arguments, "-t", "gsm8k", "mmlu", "-L", "5")
    original = Command("lm_eval", (*words, "--num_fewshot", "0"))
    settings = resolve(method, original.read().model_args)
    cloned = draft_of_command(original).command(default_store())
    assert as_the_harness_reads(cloned) == settings
    assert str(cloned).endswith("--tasks gsm8k,mmlu --limit 5 --num_fewshot 0")
    saved = settings.model_dump(mode="json")
    by_python = replace(store.run("single"), method=method, settings=saved, harness={})
    cloned = draft_of_run(by_python, ["gsm8k"]).command(default_store())
    assert as_the_harness_reads(cloned).model_dump() == Settings.saved(saved).model_dump()


def test_a_cap_is_raised_in_place_of_the_last_raise():
    capped = command("budget_tokens=10")
    raised = capped.with_cap("budget_tokens", "20").with_cap("budget_tokens", "40")
    assert raised.arguments == (*capped.arguments, "--model_args", "budget_tokens=40")
    assert raised.read().model_args == {"panel": "tiny", "budget_tokens": 40}
    with pytest.raises(MadError, match="in the file"):
        Command("lm_eval", ("--config", "run.yaml")).with_cap("budget_tokens", "20")

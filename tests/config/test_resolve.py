import pytest

from mad_eval.config import resolve, unused_arguments
from mad_eval.errors import MadError

LEAD = "ibm-granite/granite-3.3-2b-instruct"


def models(method, **arguments):
    return [agent.model for agent in resolve(method, arguments).agents]


def test_one_model_methods_take_the_default_panels_lead():
    assert models("mad_single") == models("mad_reflect") == [LEAD]
    assert models("mad_down") == [LEAD] * 3
    assert len(set(models("mad_hetero"))) == 3


def test_seats_go_round_the_models():
    assert models("mad", pretrained="a") == ["a", "a", "a"]
    assert models("mad", agents="a+b", n_agents=5) == ["a", "b", "a", "b", "a"]
    assert models("mad", agents=["a", {"model": "b"}]) == ["a", "b"]


def test_servers_and_folders_mix():
    served, local = resolve(
        "mad", {"agents": "llama@http://h:1/v1|http://h:2/v1/+./at@home"}
    ).agents
    assert (served.model, served.urls) == ("llama", ("http://h:1/v1", "http://h:2/v1"))
    assert (local.model, local.urls) == ("./at@home", ())


def test_values_arrive_as_the_harness_mangles_them():
    settings = resolve("mad_hetero", {"gate": None, "rounds": 3.0, "name": 7, "top_p": None})
    assert (settings.gate, settings.rounds, settings.name) == ("none", 3, "7")


def test_the_poster_panel_sets_the_posters_gate():
    settings = resolve("mad_hetero", {"panel": "poster"})
    assert (settings.gate, settings.threshold, settings.confidence) == ("mean_prob", 0.8, "sampled")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"round": 2}, "round is unknown: did you mean rounds?"),
        ({"rounds": 0}, "rounds=0: need 1 or more"),
        ({"rounds": 1.5}, "rounds=1.5"),
        ({"n_agents": -1.0}, "n_agents=-1"),
        ({"n_agents": 10**9}, "the most is"),
        ({"topology": "mesh"}, "topology=mesh: need 'full', 'ring' or 'star'"),
        ({"temperature": float("nan")}, "temperature=nan"),
        ({"panel": "smal"}, "did you mean small?"),
        ({"pretrained": "a", "panel": "tiny"}, "give only one"),
        ({"pretrained": ""}, "pretrained= is empty"),
        ({"agents": "a++b"}, "agent 2: model="),
        ({"agents": "a@ftp://h"}, "need an address"),
        ({"agents": "a+b", "roles": "critic"}, "1 given for 2 agents"),
        ({"stop": "decided", "decide": "judge"}, "cannot go with"),
    ],
)
def test_a_bad_argument_gets_one_line(arguments, message):
    with pytest.raises(MadError) as error:
        resolve("mad", arguments)
    assert message in str(error.value)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    "arguments",
    [
        {"api_key": "sk-s3cret"},
        {"key_env": "sk-s3cret"},
        {"agents": "a@http://me:s3cret@host/v1"},
        {"agents": "a@http://host/v1?key=s3cret"},
    ],
)
def test_a_key_is_refused_and_not_repeated(arguments):
    with pytest.raises(MadError) as error:
        resolve("mad", arguments)
    assert "s3cret" not in str(error.value)


def test_arguments_that_a_method_ignores_are_named():
    arguments = {"pretrained": "a", "threshold": 0.5, "rounds": 3}
    assert unused_arguments(resolve("mad", arguments), arguments) == ["threshold"]


PANEL = """\
rounds: 3
temperature: 0.5
agents:
  - model: a
    temperature: 0.9
    parameters: 8B
    price: {input: 1, output: 2}
    role: Réponds en français.
  - b
"""


@pytest.mark.parametrize(
    "saved",
    [
        PANEL.encode(),
        PANEL.encode("utf-8-sig"),
        PANEL.encode("utf-16"),
        PANEL.replace("\n", "\r\n").encode(),
    ],
    ids=["plain", "bom", "utf-16", "crlf"],
)
def test_arguments_override_agents_which_override_their_file(tmp_path, saved):
    path = tmp_path / "panel.yaml"
    path.write_bytes(saved)
    settings = resolve("mad", {"panel": str(path)})
    first, second = settings.agents
    assert (settings.rounds, first.temperature, second.temperature) == (3, 0.9, 0.5)
    assert (first.parameters, first.price.output) == (8_000_000_000, 2)
    assert first.role == "Réponds en français."
    overridden = resolve("mad", {"panel": str(path), "temperature": 0.1, "rounds": 1})
    assert (overridden.rounds, overridden.agents[0].temperature) == (1, 0.1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "need `agents:`"),
        ("rounds: 2", "no agents"),
        ("agents: [a\nrounds: 2", "line 2: not valid YAML"),
        ("agents: [a]\nagents: [b]", "line 2: not valid YAML"),
        ("agents: [{model: a, temprature: 1}]", "agent 1: temprature is unknown: did you mean"),
        ("agents: [{role: critic}]", "agent 1: model"),
        ("agents: [a, null]", "agent 2: model"),
        ("agents: {a: {role: critic}}", "need a list"),
        ("agnets: [a]", "did you mean agents?"),
    ],
)
def test_a_bad_panel_file_names_the_place(tmp_path, text, message):
    path = tmp_path / "panel.yaml"
    path.write_text(text)
    with pytest.raises(MadError) as error:
        resolve("mad", {"panel": str(path)})
    assert message in str(error.value)

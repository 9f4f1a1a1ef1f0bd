"""From what users type to checked settings, before any model loads."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from mad_eval.config.agent import Agent, AgentOptions, Count, Price, Strict, refuse_passwords
from mad_eval.config.panel_file import read_panel
from mad_eval.config.settings import Rules, RunOptions, Settings
from mad_eval.errors import MadError, suggest
from mad_eval.methods import METHODS, OPTIONS, PARAMETERS, Method, Seats

DEFAULT_PANEL = "small"
MOST_AGENTS = 1024
SOURCES = ("agents", "pretrained", "panel")
"""The arguments that name the models."""


class Seating(Strict):
    """The model arguments that say who sits on the panel."""

    agents: Any = None
    pretrained: str | None = None
    panel: str | None = None
    n_agents: Count | None = None
    roles: Any = None
    judge: Any = None


ARGUMENTS = frozenset(
    name for part in (Seating, AgentOptions, Rules, RunOptions) for name in part.model_fields
)
_OFF_THE_LADDER = {"stop", "summarize", "topology", "peers", "speak"}
_SECRET_WORDS = ("key", "token", "password", "secret", "auth_token")


def resolve(method: str, arguments: Mapping[str, Any]) -> Settings:
    """Settings for `--model method --model_args arguments`."""
    return _fit_method(as_asked(method, arguments))


def as_asked(method: str, arguments: Mapping[str, Any], options: Collection[str] = ()) -> Settings:
    """Checked and seated, but without what the method itself fixes or prefers.

    An argument overrides the panel file, whose agents' own settings override its general ones.
    `options` are further names to accept. Beside a `protocol`, any is taken to be its parameter.
    """
    if method not in METHODS:
        raise MadError(f"no method {method}: {suggest(method, METHODS)}")
    refuse_passwords(arguments)
    typed = {k: v for k, v in arguments.items() if v not in (None, "") or k == "gate"}
    sources = [name for name in SOURCES if name in typed]
    if not sources and (empty := [name for name in SOURCES if arguments.get(name) == ""]):
        # Most likely a shell variable that is not set: the default panel must not stand in for it.
        raise MadError(f"{empty[0]}= is empty: give it a value, or drop it for the default panel")
    if len(sources) > 1:
        raise MadError(f"{' and '.join(sources)} both name the models: give only one of them")

    panel: dict[str, Any] = {}
    where = ""
    if sources in ([], ["panel"]):
        where = f"panel {typed.get('panel', DEFAULT_PANEL)}: "
        panel = read_panel(str(typed.get("panel", DEFAULT_PANEL)))
        refuse_passwords(panel)
    given = panel | typed
    is_open = ":" in str(given.get("protocol"))
    _check_names(arguments, "model argument", options, is_open)
    _check_names(panel, f"{where}setting", options, is_open)
    seating = _check(Seating, _among(given, Seating))
    overrides = _among(typed, AgentOptions)
    _check(AgentOptions, overrides)

    def agent(entry: Any, label: str) -> Agent:
        if not isinstance(entry, Mapping | Agent):
            entry = {"model": entry.strip() if isinstance(entry, str) else entry}
        own = dict(entry)
        return _check(Agent, _among(panel, AgentOptions) | own | overrides, f"{where}{label}: ")

    if isinstance(seating.agents, Mapping):
        raise MadError(f"{where}agents: need a list, each entry starting with `- model:`")
    entries = _listed(seating.agents or seating.pretrained)
    if not entries:
        raise MadError(f"{where}no agents: list one or more models under `agents`")
    models = [agent(entry, f"agent {number}") for number, entry in enumerate(entries, 1)]
    fields = _among(given, Rules) | _among(given, RunOptions)
    fields |= {"method": method, "agents": _seat(METHODS[method], models, seating)}
    own = {name: given[name] for name in sorted(given.keys() - ARGUMENTS)}
    for name in (name for name, value in own.items() if not isinstance(value, str | int | float)):
        raise MadError(f"{name}: a protocol's argument must be a number, a word, true or false")
    fields |= {"options": own, "n_agents": seating.n_agents}
    if seating.judge:
        fields["judge"] = agent(seating.judge, "judge")
        fields["decide"] = (typed if "judge" in typed else given).get("decide", "judge")
    return _check_stop(_check(Settings, fields))


def unused_arguments(settings: Settings, arguments: Iterable[str]) -> list[str]:
    """Those that the method ignores. They are allowed, so that one list serves all methods."""
    if ":" in (settings.protocol or ""):
        return []
    method = METHODS.get(settings.protocol or "") or METHODS[settings.method]
    unused = (OPTIONS if settings.protocol else PARAMETERS | OPTIONS) - method.parameters
    if method.has_ladder and not settings.protocol:
        unused |= _OFF_THE_LADDER if climbs(settings) else {"effort"}
    return sorted(unused.intersection(arguments))


def climbs(settings: Settings) -> bool:
    """Whether it is `mad_hetero`'s ladder, and not the whole debate that another `decide` gives."""
    is_pooled = settings.decide == "pooled" or "decide" not in settings.model_fields_set
    return is_pooled and METHODS[settings.method].has_ladder and not settings.protocol


def _seat(method: Method, models: list[Agent], seating: Seating) -> list[Agent]:
    """Fill the method's seats, going round the models again if there are more seats."""
    seats = method.seats
    count = seating.n_agents or method.agents or (3 if seating.pretrained else len(models))
    if count > MOST_AGENTS:
        raise MadError(f"n_agents={count}: the most is {MOST_AGENTS}")
    if seats is Seats.COPIES:
        if len(models) == 1 and not (seating.n_agents or method.agents):
            count = 3
        models = [m if m.model == models[0].model else models[0] for m in models]
    agents = [models[seat % len(models)] for seat in range(count)]
    if roles := _listed(seating.roles):
        if len(roles) != count:
            raise MadError(f"roles: {len(roles)} given for {count} agents; give one for each")
        agents = [a.model_copy(update={"role": str(r)}) for a, r in zip(agents, roles, strict=True)]
    if method.agents and "n_agents" not in method.parameters:
        return [agents[seat % count] for seat in range(method.agents)]
    return agents[:1] if seats is Seats.LEAD else agents


def _fit_method(settings: Settings) -> Settings:
    """Make the saved settings say what the method really does."""
    options = dict(settings.options)
    unused = unused_arguments(settings, {*PARAMETERS, *options})
    fixed: dict[str, Any] = {"n_agents": None}
    fixed["options"] = tuple(pair for pair in settings.options if pair[0] not in unused)
    if settings.protocol:
        return settings.model_copy(update=fixed)
    method, asked = METHODS[settings.method], settings.model_fields_set
    fixed |= {name: value for name, value in method.defaults.items() if name not in asked}
    fixed |= {name: Settings.model_fields[name].default for name in PARAMETERS.intersection(unused)}
    fixed |= {} if method.revises else {"rounds": 1}
    fixed |= {} if method.is_gated else {"gate": "none"}
    if climbs(settings) and "gate" not in asked:
        fixed["gate"] = "none" if options.get("effort") == "high" else "cross_check"
    if settings.decide == "lead" and "stop" not in {*asked, *fixed}:
        fixed["stop"] = "decided"
    if method.has_judge and not settings.judge:
        fixed["judge"] = settings.agents[0].model_copy(update={"role": None})
    return settings.model_copy(update=fixed)


def _check_stop(settings: Settings) -> Settings:
    votes = settings.votes_on()[: len(settings.agents)]
    if {agent.weight for agent in settings.agents} == {0}:
        raise MadError("every agent has weight 0, so none has a vote")
    if (settings.stop, settings.decide) == ("decided", "pooled") and not climbs(settings):
        raise MadError("stop=decided counts one round, and decide=pooled all: use stop=consensus")
    if settings.stop == "decided" and (settings.decide == "judge" or None in votes):
        raise MadError(
            "stop=decided needs each agent's vote to be known beforehand, so it cannot go with "
            f"decide={settings.decide}"
            + ("" if settings.decide == "judge" else " unless each has a weight")
            + ": use stop=consensus"
        )
    return settings


def _listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple) else str(value).split("+")


def _among(given: Mapping[str, Any], part: type[BaseModel]) -> dict[str, Any]:
    return {name: value for name, value in given.items() if name in part.model_fields}


def _check_names(
    given: Mapping[str, Any], what: str, options: Collection[str], is_open: bool
) -> None:
    valid = ARGUMENTS | {*OPTIONS, *options}
    for name in map(str, given.keys() - valid):
        if _is_secret(name) or not (is_open and name.isidentifier()):
            raise MadError(f"{what} {_unknown(name, valid)}")


def _is_secret(name: str) -> bool:
    return name in _SECRET_WORDS or name.endswith("_key")


def _unknown(name: str, valid: frozenset[str]) -> str:
    if _is_secret(name):
        return f"{name} is refused: put the key in a variable and name that with key_env"
    return f"{name} is unknown: {suggest(name, valid)}"


def _check[Model: BaseModel](
    model: type[Model], fields: Mapping[str, Any], where: str = ""
) -> Model:
    try:
        return model.model_validate(fields)
    except ValidationError as invalid:
        error = invalid.errors()[0]
    name = ".".join(map(str, error["loc"]))
    problem = error["msg"].removeprefix("Value error, ").replace("Input should be", "need")
    if error["type"] == "extra_forbidden":
        valid = frozenset((Price if name.startswith("price.") else model).model_fields)
        raise MadError(where + _unknown(name, valid))
    # A refused address or variable name may be a key.
    hidden = error["type"] == "missing" or name in ("key_env", "urls", "vllm_args", "extra_body")
    raise MadError(f"{where}{name}{'' if hidden else '=' + str(error['input'])}: {problem}")

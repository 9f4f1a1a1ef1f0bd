"""One method's settings, less those that it ignores, so that equal runs have equal settings."""

from collections.abc import Callable, Mapping
from itertools import chain
from typing import Any

from mad_eval.config import Agent, Rules, Settings, unused_arguments
from mad_eval.config.arguments import arguments_of
from mad_eval.config.panel_file import read_panel
from mad_eval.config.resolve import climbs
from mad_eval.extensions import load_protocol, settle
from mad_eval.methods import DEBATE, MAJORITY, METHODS, REFLECTION, SINGLE
from mad_eval.protocols.parameters import parameters_of
from mad_eval.protocols.prompts import STYLES, load_templates
from mad_eval.sweep.plan import Plan

_SAMPLING = {"temperature", "top_p", "top_k"}


def own_parameters(plan: Plan) -> set[str]:
    """Those of all the user's protocols."""

    def values(name: str) -> list[Any]:
        axes = (axis.values for axis in (*plan.grid, *plan.vary) if axis.name == name)
        return list(filter(None, [plan.model_args.get(name), *chain(*axes)]))

    filed = (read_panel(str(panel)).get("protocol") for panel in values("panel"))
    named = {str(one) for one in (*plan.methods, *values("protocol"), *filed) if ":" in str(one)}
    return {name for protocol in named for name in parameters_of(load_protocol(protocol))}


def settings_for(method: str, asked: Settings, thinks: Callable[[Agent], bool]) -> Settings:
    """`method` may be a user's protocol. One named by `protocol=` replaces the debate only."""
    protocol = method if ":" in method else asked.protocol if method == DEBATE else None
    method = DEBATE if protocol else method
    seated = arguments_of(asked.model_copy(update={"protocol": None, "options": ()}))
    # Methods differ in their defaults, so only the rules that were really asked for carry over.
    given = {name: value for name, value in seated.items() if name not in Rules.model_fields}
    given |= asked.model_dump(
        mode="json", include=Rules.model_fields.keys() & asked.model_fields_set
    )
    taken = parameters_of(load_protocol(protocol or method))
    given |= {name: value for name, value in asked.options if name in taken}
    count = asked.n_agents or METHODS[method].agents or len(asked.agents)
    unseen = {"fitted_on": asked.fitted_on}
    settings = settle(method, given | unseen | {"protocol": protocol, "n_agents": count})
    if protocol:
        return settings
    arguments = arguments_of(settings)
    ignored = (
        _ignored_rules(settings, arguments) if "prompt" in METHODS[method].parameters else set()
    )
    thinking_only = {"think_tokens"}
    if method == SINGLE:
        ignored |= {"confidence"}
        thinking_only |= _SAMPLING
    if thinking_only & arguments.keys() and not any(map(thinks, settings.seats)):
        ignored |= thinking_only
    return settle(method, {n: arguments[n] for n in arguments if n not in ignored} | unseen)


def _ignored_rules(settings: Settings, arguments: Mapping[str, Any]) -> set[str]:
    # Once past its gate, a debate of one agent is reflection, and one of one round is a vote.
    alone, revises = len(settings.agents) == 1, settings.rounds > 1
    acts_as = REFLECTION if alone else DEBATE if revises else MAJORITY
    ignored = set(unused_arguments(settings.model_copy(update={"method": acts_as}), arguments))
    ignored -= {"n_agents", "rounds", "gate", "threshold", "gate_weights"}
    if METHODS[settings.method].has_ladder:
        ignored = set() if climbs(settings) else ignored - {"decide"}
    if settings.gate == "none":
        ignored |= {"threshold", "gate_weights", *(["confidence"] if alone else [])}
    if not revises and settings.stop == "never":
        ignored.add("stop")
    uses = {
        "reflect": revises,
        "revise": revises and not alone,
        "dispute": revises and climbs(settings),
        "summarize": revises and not alone and settings.summarize,
        "judge": settings.decide == "judge" and not alone,
    }
    given, usual = load_templates(settings.prompt), STYLES["short"]
    if all(getattr(given, name) == getattr(usual, name) for name, used in uses.items() if used):
        ignored.add("prompt")
    return ignored

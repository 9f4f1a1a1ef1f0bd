"""A protocol's keyword parameters, which are model arguments."""

import inspect
from annotationlib import Format
from collections.abc import Callable, Mapping
from typing import Any

from pydantic import ConfigDict, PydanticUserError, TypeAdapter, ValidationError

from mad_eval.config import ARGUMENTS, Rules, Settings, unused_arguments
from mad_eval.errors import MadError, suggest
from mad_eval.methods import OPTIONS
from mad_eval.protocols.methods import Protocol, single
from mad_eval.protocols.panel import Panel
from mad_eval.records import Verdict

_NUMBERS_AS_TEXT = ConfigDict(coerce_numbers_to_str=True)
"""The harness reads `label=3` as a number."""
_BY_DEFAULT: dict[type, Any] = {bool: bool, int: int | float, float: float, str: str}
"""The type of a parameter with no annotation, by its default's."""


def parameters_of(protocol: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """Those after `panel` and `rules`."""
    try:
        signature = inspect.signature(protocol, eval_str=True)
    except NameError:  # An annotation names what is imported only for type checkers.
        signature = inspect.signature(protocol, annotation_format=Format.STRING)
    try:
        taken = signature.bind_partial("panel", "rules").arguments
    except TypeError:
        raise MadError("a protocol must be `async def NAME(panel, rules, ...)`") from None
    return {
        name: own
        for name, own in signature.parameters.items()
        if name not in taken and own.kind not in (own.VAR_POSITIONAL, own.VAR_KEYWORD)
    }


def completed(settings: Settings, protocol: Callable[..., Any]) -> Settings:
    """With the protocol's arguments checked, in their own types, and its defaults filled in."""
    values = _values(settings, parameters_of(protocol))
    options = dict(settings.options) | {
        name: value for name, value in values.items() if type(value) in _BY_DEFAULT
    }
    used = values.keys() - unused_arguments(settings, values)
    kept = sorted(pair for pair in options.items() if pair[0] in used)
    return settings.model_copy(update={"options": tuple(kept)})


def bound(settings: Settings, protocol: Callable[..., Any]) -> Protocol:
    values, counts = (
        _values(settings, parameters_of(protocol)),
        getattr(protocol, "counts_answers", False),
    )

    async def debate(panel: Panel, rules: Rules) -> Verdict:
        if counts and not panel.question.reader.votes:
            return await single(panel, rules)
        return await protocol(panel, rules, **values)

    return debate


def _values(settings: Settings, parameters: Mapping[str, inspect.Parameter]) -> dict[str, Any]:
    given, owner = dict(settings.options), settings.method_name
    for name in parameters.keys() & ARGUMENTS:
        raise MadError(
            f"{owner}'s parameter {name} is a model argument already: rename it, "
            "or read that one from `rules`"
        )
    for name in given.keys() - parameters.keys() - OPTIONS:
        taken = f"it takes {', '.join(parameters) or 'none'}"
        hint = suggest(name, {*parameters, *ARGUMENTS}, taken)
        raise MadError(f"model argument {name} is unknown, and no parameter of {owner}: {hint}")
    values = {}
    for name, parameter in parameters.items():
        if name in given:
            values[name] = _checked(parameter, given[name])
        elif parameter.default is parameter.empty:
            raise MadError(f"{owner} needs the model argument {name}")
        else:
            values[name] = parameter.default
    return values


def _checked(parameter: inspect.Parameter, value: object) -> object:
    kind = parameter.annotation
    if kind is parameter.empty or isinstance(kind, str):
        kind = _BY_DEFAULT.get(type(parameter.default), Any)
    try:
        adapter = TypeAdapter(kind, config=_NUMBERS_AS_TEXT)
    except PydanticUserError:
        raise MadError(f"{parameter.name}: its type cannot be given as a model argument") from None
    try:
        return adapter.validate_python(value)
    except ValidationError as invalid:
        problem = invalid.errors()[0]["msg"].replace("Input should be", "need")
        raise MadError(f"{parameter.name}={value}: {problem}") from None

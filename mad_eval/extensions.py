"""Loading a user's own protocol, gate or reader."""

import inspect
import pkgutil
import runpy
import tokenize
from collections.abc import Mapping
from pathlib import Path
from types import LazyImportType
from typing import Any

from mad_eval.config import Settings, resolve
from mad_eval.errors import MadError, suggest
from mad_eval.methods import METHODS
from mad_eval.protocols.parameters import completed


def settle(method: str, arguments: Mapping[str, Any]) -> Settings:
    """As `resolve`, with the protocol's own arguments checked. That runs a user's file."""
    settings = resolve(method, arguments)
    return completed(settings, load_protocol(settings.protocol or settings.method))


def load_protocol(name: str) -> Any:
    """A method's own, by the method's name, or a user's."""
    found = load("protocol", name, METHODS)
    return pkgutil.resolve_name(found.protocol) if name in METHODS else found


def source_of(function: Any) -> str | None:
    """The whole file that defines it, since its prompts and helpers are there too."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    if code is None or not Path(code.co_filename).is_file():
        return None
    with tokenize.open(code.co_filename) as file:
        return file.read()


def load(setting: str, name: str, built_in: Mapping[str, Any]) -> Any:
    """What `setting=name` means: a built-in, `FILE.py:NAME` or `package.module:NAME`."""
    if name in built_in:
        return built_in[name]
    source, _, attribute = name.rpartition(":")
    if not source:
        raise MadError(
            f"{setting}={name} is unknown: {suggest(name, built_in)} "
            "(your own is given as FILE.py:NAME)"
        )
    try:
        if source.endswith(".py"):
            # Run from the source each time, so that an edit always takes effect.
            names = runpy.run_path(str(Path(source).expanduser()))
        else:
            names = dict(vars(pkgutil.resolve_name(source)))
        if isinstance(names.get(attribute), LazyImportType):
            names[attribute] = names[attribute].resolve()
    except Exception as error:
        raise MadError(f"{setting}={name}: {type(error).__name__}: {error}") from error
    if not callable(names.get(attribute)):
        valid = [found for found, value in names.items() if callable(value)]
        raise MadError(
            f"{setting}={name}: {source} has no function or class {attribute}; "
            + suggest(attribute, valid)
        )
    return names[attribute]

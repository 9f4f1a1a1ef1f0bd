"""From what the forms hold to a checked command."""

import json
import math
import re
import shlex
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from mad_eval import extensions
from mad_eval.answers import READERS
from mad_eval.config import Settings, resolve
from mad_eval.config.resolve import SOURCES
from mad_eval.errors import MadError, suggest
from mad_eval.gates import built_in
from mad_eval.methods import METHODS
from mad_eval.protocols import prompts
from mad_eval.protocols.parameters import completed
from mad_eval.store import store_path
from mad_eval.tui.launching.commands import Command

# Anything else could be split or evaluated by the harness's `key=value` parser.
_SIMPLE = re.compile(r"[\w @:/.+~|-]*")
_WORD = re.compile(r"(?!(?:true|false|none|inf|infinity|nan)$)[a-z][\w .-]*", re.IGNORECASE)
_OWN_FLAGS = ("--model", "-M", "--model_args", "-a", "--tasks", "-t", "--limit", "-L")


@cache
def preset_models(preset: str) -> list[str]:
    return [agent.model for agent in resolve("mad", {"panel": preset}).agents]


def as_typed(value: object) -> str:
    """What a field holds for a model argument."""
    return value if isinstance(value, str) else "none" if value is None else json.dumps(value)


def _value(typed: str) -> Any:
    """Lists and mappings are typed as JSON."""
    with suppress(ValueError):
        return json.loads(typed) if typed.startswith(("[", "{")) else typed
    return typed


@dataclass(frozen=True)
class PanelDraft:
    method: str
    fields: Mapping[str, str]
    """Model arguments that have a field of their own. Empty ones are left at their defaults."""
    more: str = ""
    """Any others, as `key=value,key=value`."""
    models: tuple[Any, ...] | None = None
    """The user's own, each as `agents` takes it."""

    def arguments(self) -> dict[str, Any]:
        arguments = {name: value.strip() for name, value in self.fields.items() if value.strip()}
        # A comma that no `key=` follows belongs to the value, as in a role's sentence.
        for pair in filter(str.strip, re.split(r",(?=\s*(?:\w+\s*=|$))", self.more)):
            name, equals, value = map(str.strip, pair.partition("="))
            if not equals:
                raise MadError(f"{name}: need key=value, such as stop=never")
            if name in arguments:
                raise MadError(f"{name} is given twice: keep one")
            if name == "store":
                raise MadError("store: runs go to the open store; start mad-tui with --store")
            arguments[name] = value
        return self._seating(arguments) | {
            name: typed if name == "name" else _value(typed) for name, typed in arguments.items()
        }

    def _seating(self, given: Collection[str]) -> dict[str, Any]:
        if not (models := self.models):
            return {}
        for name in {*SOURCES}.intersection(given):
            raise MadError(f"{name}: the models are chosen in the list of seats")
        if all(isinstance(model, str) and "+" not in model for model in models):
            return {"agents" if models[1:] else "pretrained": "+".join(models)}
        # As many copies as `pretrained` would give.
        copies = not models[1:] and not METHODS[self.method].agents and "n_agents" not in given
        return {"agents": list(models) * (3 if copies else 1)}

    def settings(self) -> Settings:
        """Every check that loads no model and runs none of the user's code."""
        if self.models == () or self.fields.get("panel") == "":
            raise MadError(f"models: {'add one or more' if self.models == () else 'name a file'}")
        settings = resolve(self.method, self.arguments())
        prompts.load_templates(settings.prompt)
        gates = built_in(settings)
        for name, known in (("gate", gates), ("protocol", METHODS), ("reader", READERS)):
            if (value := getattr(settings, name)) and ":" not in value:
                extensions.load(name, value, known)
        for agent in settings.seats:
            prompts.role_text(agent.role)
        if ":" in (protocol := settings.protocol or settings.method):
            return settings
        return completed(settings, extensions.load_protocol(protocol))

    def flags(self, store: Path) -> tuple[str, ...]:
        self.settings()
        arguments = self.arguments() | ({} if store == store_path() else {"store": str(store)})
        if not arguments:
            return ("--model", self.method)
        name = arguments.get("name", "unnamed")
        is_simple = all(isinstance(v, str) and _SIMPLE.fullmatch(v) for v in arguments.values())
        if is_simple and _WORD.fullmatch(name):
            written = ",".join(f"{name}={value}" for name, value in arguments.items())
        else:
            written = json.dumps(arguments, ensure_ascii=False)
        return ("--model", self.method, "--model_args", written)


@dataclass(frozen=True)
class RunDraft:
    panel: PanelDraft
    tasks: tuple[str, ...]
    limit: str = ""
    flags: str = ""
    """Further options of `lm_eval`."""

    @property
    def title(self) -> str:
        return self.panel.arguments().get("name") or self.panel.method

    def command(self, store: Path, known: Collection[str] = ()) -> Command:
        """`known` are the harness's task names, once they have been listed."""
        panel, flags = self.panel.flags(store), self._flags()
        limit = self._limit()
        if not self.tasks:
            raise MadError("tasks: choose one or more")
        if known and not any(flag.startswith("--include_path") for flag in flags):
            for task in self.tasks:
                if task not in known and "*" not in task and not Path(task).exists():
                    hint = suggest(task, known, "for your own, add --include_path")
                    raise MadError(f"tasks: {task} is unknown: {hint}")
        return Command("lm_eval", (*panel, "--tasks", ",".join(self.tasks), *limit, *flags))

    def _limit(self) -> tuple[str, ...]:
        if not (limit := self.limit.strip()):
            return ()
        try:
            number = float(limit)
        except ValueError:
            number = math.nan
        if not (0 < number < 1 or (number >= 1 and number.is_integer())):
            raise MadError(f"limit={limit}: need a count of questions, or a share below 1")
        return ("--limit", limit)

    def _flags(self) -> list[str]:
        try:
            flags = shlex.split(self.flags)
        except ValueError as error:
            raise MadError(f"flags: {str(error).lower()}") from None
        if flags and not flags[0].startswith("-"):
            raise MadError(f"flags: {flags[0]} is no option; write them as --num_fewshot 0")
        for flag in flags:
            if flag.partition("=")[0] in _OWN_FLAGS:
                raise MadError(f"flags: {flag} is set by the form's own fields")
        return flags

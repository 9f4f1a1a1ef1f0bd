"""From a run, or a launch that failed, back to what the run form would hold."""

import json
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from mad_eval.config import Settings, resolve
from mad_eval.config.arguments import arguments_of
from mad_eval.errors import MadError
from mad_eval.methods import METHODS
from mad_eval.store import RunRow
from mad_eval.tui.launching.commands import Command, command_of
from mad_eval.tui.launching.draft import PanelDraft, RunDraft, as_typed

_NOT_CLONED = ("name", "store", "sweep")


def draft_of_command(command: Command) -> RunDraft:
    said = command.read()
    if command.program != "lm_eval" or said.model not in METHODS:
        raise MadError("its command names no method: copy it with y, and edit it in a shell")
    panel = _panel(said.model, said.model_args)
    return RunDraft(panel, said.tasks, said.limit, shlex.join(said.others))


def draft_of_run(run: RunRow, tasks: Sequence[str]) -> RunDraft:
    """As its command put it, or if it came from a sweep, a file or Python, from its settings."""
    command = command_of(run)
    if command and command.program == "lm_eval" and command.read().model == run.method:
        return draft_of_command(command)
    settings = Settings.saved(run.settings)
    caps = settings.model_dump(include={"budget_tokens", "budget_dollars"}, exclude_none=True)
    flags = []
    for name in ("samples", "system_instruction"):
        if value := run.harness.get(name):
            flags += [f"--{name}", value if isinstance(value, str) else json.dumps(value)]
    limit = f"{limit:g}" if (limit := run.harness.get("limit")) else ""
    panel = _panel(run.method, arguments_of(settings) | caps)
    return RunDraft(panel, tuple(tasks), limit, shlex.join(flags))


def _panel(method: str, arguments: Mapping[str, Any]) -> PanelDraft:
    given = {name: value for name, value in arguments.items() if name not in _NOT_CLONED}
    listed = given.pop("agents", None)
    models = listed or given.pop("pretrained", None)
    if models is not None:
        models = tuple(models if isinstance(models, list) else str(models).split("+"))
        # In the form, a single model fills three seats unless their number is given.
        if listed and len(models) == 1 and "n_agents" in METHODS[method].parameters:
            given.setdefault("n_agents", len(resolve(method, {"agents": list(models)}).agents))
    return PanelDraft(method, {name: as_typed(value) for name, value in given.items()}, "", models)

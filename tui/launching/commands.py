"""The two programs that the app starts, and which stored commands it will start again."""

import argparse
import re
import shlex
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import Any, Literal, NamedTuple

from mad_eval.errors import MadError
from mad_eval.harness.arguments import mapping
from mad_eval.store import RunRow

Program = Literal["lm_eval", "mad-eval"]

_MODULES: dict[Program, str] = {"lm_eval": "lm_eval", "mad-eval": "mad_eval.cli"}
# How `sys.argv[0]` ends, for a console script and for `python -m`.
_SCRIPTS: dict[str, Program] = {
    "lm_eval": "lm_eval",
    "lm-eval": "lm_eval",
    "lm_eval/__main__.py": "lm_eval",
    "mad-eval": "mad-eval",
    "mad_eval/__main__.py": "mad-eval",
    "mad_eval/cli/__main__.py": "mad-eval",
}


class Said(NamedTuple):
    """A command's options."""

    model: str | None
    model_args: dict[str, Any]
    tasks: tuple[str, ...]
    limit: str
    others: list[str]


@dataclass(frozen=True)
class Command:
    program: Program
    arguments: tuple[str, ...]
    folder: Path = field(default_factory=Path.cwd)

    def __str__(self) -> str:
        return shlex.join((self.program, *self.arguments))

    @property
    def argv(self) -> list[str]:
        """Always this installation's program: `-P` keeps the folder from supplying another."""
        return [sys.executable, "-P", "-m", _MODULES[self.program], *self.arguments]

    def read(self) -> Said:
        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        parser.add_argument("--model", "-M", nargs="?")
        parser.add_argument("--limit", "-L", nargs="?")
        for names in (("--model_args", "--model-args", "-a"), ("--tasks", "-t")):
            parser.add_argument(*names, nargs="*", action="extend", default=[])
        said, others = parser.parse_known_args(self.arguments[self.arguments[:1] == ("run",) :])
        tasks = tuple(task for listed in said.tasks for task in listed.split(",") if task)
        given = mapping("--model_args", said.model_args)
        return Said(said.model, given, tasks, said.limit or "", others)

    def with_cap(self, cap: str, amount: str) -> Command:
        """A later `--model_args` adds to the earlier ones, but would replace a file's."""
        if not self.read().model_args:
            raise MadError(f"raise {cap} in the file that the command names, and run it again")
        was_raised = self.arguments[-2] == "--model_args" and re.fullmatch(
            rf"{cap}=[^,]*", self.arguments[-1]
        )
        kept = self.arguments[:-2] if was_raised else self.arguments
        return replace(self, arguments=(*kept, "--model_args", f"{cap}={amount}"))


def command_of(run: RunRow) -> Command | None:
    """The command that started the run, if it was `lm_eval` or `mad-eval sweep`."""
    argv = run.harness.get("command")
    if not argv or not isinstance(argv, list):
        return None
    script, *arguments = map(str, argv)
    for ending, program in _SCRIPTS.items():
        if PurePath(script).match(ending) and (program == "lm_eval" or "sweep" in arguments[:1]):
            return Command(program, tuple(arguments), Path(str(run.harness.get("folder"))))
    return None


def resuming(run: RunRow) -> Command:
    """The command that resumes the run. A store can come from anyone, so have it confirmed."""
    if run.status != "stopped":
        raise MadError(f"{run.name} is {run.status}: only a stopped run can be resumed")
    command = command_of(run)
    if command is None:
        raise MadError(
            f"{run.name} was not started by lm_eval or mad-eval sweep: "
            "to resume it, run what started it again"
        )
    if not command.folder.is_dir():
        raise MadError(
            f"{run.name} was started in {command.folder}, which is not on this machine: "
            f"resume it on {run.host}"
        )
    if not run.settings.get("resume", True):
        raise MadError(
            f"{run.name} was started with resume=false, so its command would begin afresh: "
            "run that command without it"
        )
    return command


def cap_reached(run: RunRow) -> str | None:
    """The name of the cap that stopped it."""
    found = re.match(r"(budget_\w+)=\S+ is reached", run.error or "")
    return found[1] if found else None

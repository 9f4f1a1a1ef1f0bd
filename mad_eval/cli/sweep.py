"""`mad-eval sweep`."""

import logging
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Annotated, Any

from cyclopts import Parameter

from mad_eval.cli.shared import Several, Shared
from mad_eval.errors import MadError
from mad_eval.harness.arguments import mapping
from mad_eval.methods import METHODS
lazy from mad_eval.sweep import commands
lazy from mad_eval.sweep.pages import report_json, report_text
lazy from mad_eval.sweep.plan import Axis, HarnessOptions, Plan

_MOST_IN_RANGE = 2000
_METHODS = Parameter(
    help=f"Of {', '.join(METHODS)}, equal_vote, members, all, and your own as FILE.py:NAME. "
    "By default Du et al.'s four, a gated method, equal_vote and members."
)


@Parameter(name="*", group="Passed to lm_eval", name_transform=str)
@dataclass(frozen=True, kw_only=True)
class Passed:
    num_fewshot: int | None = None
    system_instruction: str | None = None
    gen_kwargs: Several = ()
    metadata: Several = ()
    include_path: str | None = None
    confirm_run_unsafe_code: bool = False


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Asked:
    tasks: Several = ()
    """As lm_eval takes them."""
    model_args: Annotated[Several, Parameter("--model_args")] = ()
    """As lm_eval takes them. By default panel=small."""
    methods: Annotated[Several, _METHODS] = ()
    against: str | None = None
    """The method that every other is tested against."""
    grid: tuple[str, ...] = ()
    """[TASK:]NAME=A,B. Try a model argument's values with every other --grid's."""
    vary: tuple[str, ...] = ()
    """[TASK:]NAME=A,B. Try its values with all else unchanged. 1..4 is 1,2,3,4."""
    seeds: Several = ()
    """Report the mean and spread over these."""
    sample: Several = ()
    """[TASK=]N. A seeded sample, stratified over subtasks."""
    sample_seed: int = 0
    hold_out: Several = ()
    """[TASK=]A:B. Never ask these rows, as in gsm8k=-400:"""
    until_decided: bool = False
    """Ask in growing batches, and stop each comparison once it is settled."""
    margin: float | None = None
    """The points within which --until-decided calls two methods level. By default 2."""
    name: str | None = None
    """Of its folder and runs. By default it is drawn from the command."""
    out: str | None = None
    """Where its folder goes. By default sweeps, beside the store."""


def run(
    *,
    asked: Asked = Asked(),
    dry_run: bool = False,
    pilot: int | None = None,
    report: str | None = None,
    passed: Passed = Passed(),
    shared: Shared,
) -> None:
    """
    Args:
        dry_run: Estimate time and cost from a pilot.
        pilot: The pilot's questions for each task. By default 8.
        report: Run nothing: only write the tables and figures of the sweep in this folder.
    """
    logging.getLogger("mad_eval.sweep").setLevel(logging.INFO)
    logging.getLogger("lm_eval").setLevel(logging.ERROR)
    # Some tasks print as they load or score, which would spoil the JSON.
    if dry_run or pilot is not None:
        size = commands.PILOT if pilot is None else pilot
        with redirect_stdout(sys.stderr):
            forecast = commands.dry_run(_plan(asked, passed, shared.store), size)
        shared.print(forecast, lambda _: forecast.table().text())
        return
    with redirect_stdout(sys.stderr):
        if report:
            results = commands.report(report, shared.store)
        else:
            results = commands.sweep(_plan(asked, passed, shared.store))
    print(report_json(results) if shared.json else report_text(results))


def _plan(asked: Asked, passed: Passed, store: str | None) -> Plan:
    if not asked.tasks:
        raise MadError("give --tasks, such as --tasks mad_arithmetic, or --report FOLDER")
    return Plan(
        tasks=_listed(*asked.tasks),
        model_args=mapping("--model_args", asked.model_args),
        methods=_listed(*asked.methods),
        grid=[Axis(*_axis("--grid", text)) for text in asked.grid],
        vary=[Axis(*_axis("--vary", text)) for text in asked.vary],
        seeds=[_whole("--seeds", seed) for seed in _values(*asked.seeds)],
        sample=_by_task("--sample", asked.sample, _whole),
        sample_seed=asked.sample_seed,
        hold_out=_by_task("--hold-out", asked.hold_out, _rows),
        harness=HarnessOptions(
            passed.num_fewshot,
            passed.system_instruction,
            mapping("--gen_kwargs", passed.gen_kwargs) or None,
            mapping("--metadata", passed.metadata) or None,
            passed.include_path,
            passed.confirm_run_unsafe_code,
        ),
        name=asked.name,
        store=store,
        out=asked.out,
        against=asked.against,
        until_decided=asked.until_decided,
        margin=asked.margin,
    )


def _listed(*texts: str) -> list[str]:
    return [word.strip() for word in ",".join(texts).split(",") if word.strip()]


def _values(*texts: str) -> list[str]:
    values: list[str] = []
    for word in _listed(*texts):
        span = re.fullmatch(r"(\d{1,9})\.\.(\d{1,9})", word)
        steps = range(int(span[1]), int(span[2]) + 1) if span else [word]
        if not 0 < len(steps) <= _MOST_IN_RANGE:
            raise MadError(f"{word}: a range must rise, and hold {_MOST_IN_RANGE:,} values at most")
        values += map(str, steps)
    return values


def _axis(option: str, text: str) -> tuple[str, list[str], str]:
    target, _, listed = text.partition("=")
    task, _, name = target.rpartition(":")
    if not (values := _values(listed)):
        raise MadError(f"{option} {text}: need NAME=A,B, such as rounds=1,2,3")
    return name, values, task or "*"


def _by_task(option: str, texts: Sequence[str], read: Callable[[str, str], Any]) -> dict[str, Any]:
    given = {}
    for word in _listed(*texts):
        task, _, value = word.rpartition("=")
        if (task or "*") in given:
            raise MadError(f"{option} is given twice for {task or 'every task'}: give it once")
        given[task or "*"] = read(option, value)
    return given


def _whole(option: str, text: str) -> int:
    if not re.fullmatch(r"-?\d{1,18}", text):
        raise MadError(f"{option} {text}: need a whole number")
    return int(text)


def _rows(option: str, text: str) -> slice:
    if text.count(":") != 1:
        raise MadError(f"{option} {text}: need rows as Python slices them, such as -400: or 0:100")
    return slice(*(_whole(option, end) if end else None for end in text.split(":")))

"""What a sweep is asked to do."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mad_eval.config.settings import RunOptions
from mad_eval.errors import MadError, suggest
from mad_eval.methods import MAJORITY, METHODS, REFLECTION, SINGLE, method_name

EQUAL_VOTE, MEMBERS = "equal_vote", "members"
_OTHERS = {SINGLE: {MEMBERS: "Alone"}, MAJORITY: {EQUAL_VOTE: "Equal-cost vote"}}
LABELS = {
    name: label
    for method in METHODS.values()
    for name, label in {method.name: method.label, **_OTHERS.get(method.name, {})}.items()
}
"""The names that `--methods` takes, in the order of a report. Users' protocols follow them."""
ALL = "all"
BASELINES = (SINGLE, MEMBERS, REFLECTION, MAJORITY, EQUAL_VOTE)
"""Every other method is on trial, and so gets an equal-cost vote."""
EVERY_TASK = "*"
MARGIN = 2


@dataclass(frozen=True)
class Axis:
    """A model argument and the values to try, on one task or group or on all."""

    name: str
    values: Sequence[Any]
    task: str = EVERY_TASK

    def __post_init__(self) -> None:
        if self.name == "seed":
            raise MadError("seed is not an axis, since its runs are averaged: use --seeds")
        if self.name in RunOptions.model_fields:
            raise MadError(f"cannot sweep {self.name}: it changes no answer")
        if not self.values or isinstance(self.values, str):
            raise MadError(f"axis {self.name} needs a list of values")


@dataclass(frozen=True)
class HarnessOptions:
    """Named as lm-eval names them, and the same for every run."""

    num_fewshot: int | None = None
    system_instruction: str | None = None
    gen_kwargs: Mapping[str, Any] | None = None
    metadata: Mapping[str, Any] | None = None
    include_path: str | None = None
    confirm_run_unsafe_code: bool = False


@dataclass(frozen=True)
class Plan:
    tasks: Sequence[str]
    model_args: Mapping[str, Any] = field(default_factory=dict)
    methods: Sequence[str] = ()
    """Names, `all`, or protocols as `FILE.py:NAME`. By default the paper's four, the gated one,
    the equal-cost votes, and each member alone."""
    grid: Sequence[Axis] = ()
    """Every combination is run."""
    vary: Sequence[Axis] = ()
    """Each is changed alone, with everything else as the grid has it."""
    seeds: Sequence[int] = ()
    sample: int | Mapping[str, int] | None = None
    """Questions for each task or group. In a mapping, `*` stands for those not named."""
    sample_seed: int = 0
    hold_out: slice | Mapping[str, slice] | None = None
    """Rows that are never asked."""
    harness: HarnessOptions = HarnessOptions()
    name: str | None = None
    store: str | Path | None = None
    out: str | Path | None = None
    """Where the sweep's folder goes: by default `sweeps`, beside the store."""
    against: str | None = None
    """The method that all others are tested against, by its name."""
    until_decided: bool = False
    """Ask in growing batches, and stop each comparison once it is settled."""
    margin: float | None = None
    """The points within which two methods then count as level: `MARGIN` if unset."""

    def __post_init__(self) -> None:
        if not self.tasks or isinstance(self.tasks, str):
            raise MadError("a sweep needs a list of tasks")
        taken = set(LABELS)
        for method in dict.fromkeys(self.methods):
            if ":" not in method and method not in (*LABELS, ALL):
                hint = suggest(method, LABELS)
                raise MadError(f"no method {method}: {hint} (your own is given as FILE.py:NAME)")
            if ":" in method:
                if name_of(method) in taken:
                    raise MadError(f"two methods are called {name_of(method)}: rename one")
                taken.add(name_of(method))
        if EQUAL_VOTE in self.methods and set(self.methods) <= set(BASELINES):
            raise MadError("equal_vote spends what a method spent: add one, such as mad")
        for name in self.model_args.keys() & {"name", "sweep"}:
            raise MadError(f"model argument {name}: a sweep sets it for each run; use --name")
        for seed, count in Counter(self.seeds).items():
            if count > 1:
                raise MadError(f"seed {seed} is given {count} times: give each once")
        for size in by_task(self.sample).values():
            if size < 1:
                raise MadError(f"--sample {size}: need 1 or more")
        if self.margin is not None and not self.until_decided:
            raise MadError("--margin says when --until-decided may stop: give both, or neither")
        if self.margin is not None and not 0 < self.margin < 100:
            raise MadError(
                f"--margin {self.margin:g}: need points above 0 and below 100, such as 2"
            )
        if self.name is not None and not re.fullmatch(r"\w[\w.-]{0,79}", self.name):
            raise MadError(f"--name {self.name}: need up to 80 letters, digits, . _ and -")

    @property
    def named_tasks(self) -> set[str]:
        """The tasks and groups that an option is limited to."""
        axes = (axis.task for axis in (*self.grid, *self.vary))
        return {*axes, *by_task(self.sample), *by_task(self.hold_out)} - {EVERY_TASK}


def name_of(method: str) -> str:
    """Of an entry of `Plan.methods`. It holds no folder."""
    return method_name(method, method if ":" in method else None)


def place_of(name: str) -> int:
    return [*LABELS, name].index(name)


def by_task(option: Any) -> Mapping[str, Any]:
    if option is None:
        return {}
    return option if isinstance(option, Mapping) else {EVERY_TASK: option}

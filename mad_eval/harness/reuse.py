"""Tasks that are loaded once, and run through the harness many times."""

import random
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

import lm_eval.api.task
import lm_eval.evaluator
import numpy as np
from lm_eval.api.group import GroupConfig
from lm_eval.defaults import DEFAULT_OTHER_SEED, DEFAULT_RANDOM_SEED
from lm_eval.tasks import TaskManager
from lm_eval.tasks._index import Kind

from mad_eval.harness.scoring import held_steady

_BARE_GROUP = GroupConfig.__dataclass_fields__.keys() - {"aggregate_metric_list"}


@dataclass(frozen=True)
class Loaded:
    """Takes the `TaskManager`'s place, and gives the harness tasks that are already loaded."""

    task_dict: dict[str, Any]
    generators: tuple[Any, Any]
    """Python's and NumPy's, as loading left them. Some tasks shuffle their options with these."""
    task_index: dict[str, Any]

    @classmethod
    def of(cls, index: TaskManager, spec: str) -> Self:
        random.seed(DEFAULT_RANDOM_SEED)
        np.random.seed(DEFAULT_OTHER_SEED)
        return cls(index.load([spec]), (random.getstate(), np.random.get_state()), index.task_index)

    @property
    def name(self) -> str:
        return next(iter(self.task_dict["groups"] or self.tasks))

    @property
    def tasks(self) -> dict[str, Any]:
        return self.task_dict["tasks"]

    def only(self, names: Iterable[str]) -> Self:
        """Groups keep all their tasks, and the harness scores them on those that it is given."""
        tasks = {name: self.tasks[name] for name in names}
        return replace(self, task_dict=self.task_dict | {"tasks": tasks})

    def load(self, _: object) -> dict[str, Any]:
        random.setstate(self.generators[0])
        np.random.set_state(self.generators[1])
        return self.task_dict


def parts(index: TaskManager, name: str) -> Iterator[tuple[str, ...]]:
    """Tags, and groups that only list names, come apart: each part, followed by its parents."""
    entry = index.task_index.get(name)
    members = []
    if entry and entry.kind is Kind.TAG:
        members = sorted(entry.tags)
    elif entry and entry.kind is Kind.GROUP and entry.cfg.keys() <= _BARE_GROUP:
        members = entry.cfg["task"]
    if not members or not all(isinstance(member, str) for member in members):
        yield (name,)
        return
    for member in members:
        yield from ((*part, name) for part in parts(index, member))


@contextmanager
def repeating(tasks: Iterable[Any]) -> Iterator[None]:
    """Spares each run judging a reply again, the harness's bar and its report on the machine."""
    stand_ins = (
        (lm_eval.evaluator, "add_env_info", lambda *_: None),
        (lm_eval.evaluator, "get_git_commit_hash", lambda *_: None),
        (lm_eval.evaluator, "_log_selected_tasks", lambda *_: None),
        (lm_eval.api.task, "tqdm", lambda steps, **_: steps),
    )
    with ExitStack() as stack:
        for module, name, stand_in in stand_ins:
            stack.callback(setattr, module, name, getattr(module, name))
            setattr(module, name, stand_in)
        for task in tasks:
            stack.enter_context(held_steady(task))
        yield

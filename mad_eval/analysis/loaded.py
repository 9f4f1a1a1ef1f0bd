"""One run's rows, each kind read once and only when a figure needs it."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeGuard

from mad_eval.errors import MadError, suggest
from mad_eval.methods import METHODS
from mad_eval.store import DebateId, DebateRow, RunRow, Store, TaskRow, TurnRow
from mad_eval.store.tallies import DebateTally, debate_tallies
lazy from mad_eval.config import Settings
lazy from mad_eval.replay import Outcome, Replay
lazy from mad_eval.replay.stored import StoredDebate, stored_reader


@dataclass(frozen=True, eq=False)
class LoadedRun:
    """Load a run that is still going again to see its newer debates."""

    store: Store
    row: RunRow
    tasks: Mapping[str, TaskRow]
    debates: Sequence[DebateRow]
    """Those that have ended."""

    @cached_property
    def sections(self) -> dict[str, list[TaskRow]]:
        return sections_of(self.tasks.values())

    @cached_property
    def results(self) -> dict[str, Any]:
        """The harness's own, once the run has finished."""
        return self.store.results(self.row.id) or {}

    @cached_property
    def tallies(self) -> Mapping[DebateId, DebateTally]:
        return defaultdict(DebateTally, debate_tallies(self.store, self.row.id))

    @cached_property
    def turns(self) -> Mapping[DebateId, list[TurnRow]]:
        turns: defaultdict[DebateId, list[TurnRow]] = defaultdict(list)
        for turn in self.store.turns(self.row.id):
            turns[turn.debate].append(turn)
        return turns

    @cached_property
    def replay(self) -> Replay:
        """Under its own settings. Loaded on use, since listing runs must be quick."""
        return Replay(Settings.saved(self.row.settings))

    def check_first_answers(self) -> None:
        """Before they stand for a plain vote, or for the lead alone."""
        if not METHODS[self.row.method].opens_alone:
            raise MadError(
                f"run {self.row.name} is of {self.row.method}, whose first round holds no plain "
                "answers: use a run of mad or mad_majority"
            )

    def stored(self, debate: DebateRow) -> StoredDebate:
        reader = stored_reader(self.tasks[debate.task].reader)
        return StoredDebate(self.store, debate, reader, self.turns[debate.id])

    def outcome(self, debate: DebateRow) -> Outcome:
        """As it was run."""
        turns = self.turns[debate.id]
        verdict = next(turn for turn in turns if turn.number == debate.turn)
        return Outcome(verdict, turns, debate.route, debate.gate_value)

    def is_bounded(self, section: str) -> bool:
        """Whether its scores lie from 0 to 1."""
        return all(0 <= (debate.score or 0) <= 1 for debate in self.debates_in(section))

    def section(self, name: str | None = None) -> str:
        """Checks the name of a group or task. `None` is the run's first section."""
        known = {n for task in self.tasks.values() for n in (task.name, *task.groups)}
        if name is None and known:
            return next(iter(self.sections))
        if name is None or name not in known:
            raise MadError(f"run {self.row.name} has no task {name}: {suggest(str(name), known)}")
        return name

    def tasks_in(self, section: str) -> list[TaskRow]:
        return [task for task in self.tasks.values() if section in (task.name, *task.groups)]

    def debates_in(self, section: str) -> list[DebateRow]:
        names = {task.name for task in self.tasks_in(section)}
        return [debate for debate in self.debates if debate.task in names]


def load_run(store: Store, run: str) -> LoadedRun:
    """`run` is a name or an id."""
    row = store.run(run)
    tasks = {task.name: task for task in store.tasks(row.id)}
    return LoadedRun(store, row, tasks, [d for d in store.debates(row.id) if d.route])


def same_answer(reader: str, first: str | None, second: str | None) -> bool:
    """As the reader of that name counts votes. No answer equals none."""
    if first is None or second is None or first == second or reader != "math":
        return first is not None and first == second
    return stored_reader(reader).same(first, second)


def with_provisional(store: Store) -> Store:
    """The store as screens show it: an unfinished run's ended debates are scored by our reader.

    Write no file from it.
    """
    store.show_provisional(same_answer)
    return store


def sections_of(tasks: Iterable[TaskRow]) -> dict[str, list[TaskRow]]:
    """Each task under the outermost group whose tasks all have one metric, or else alone."""
    tasks = list(tasks)
    metrics = defaultdict(set)
    for task in tasks:
        for group in task.groups:
            metrics[group].add((task.metric, task.filter, task.higher_is_better))
    sections = defaultdict(list)
    for task in tasks:
        sections[next((g for g in task.groups if len(metrics[g]) == 1), task.name)].append(task)
    return dict(sections)


def reported(results: Mapping[str, Any], section: str, task: TaskRow) -> float | None:
    """The harness's own figure for a task or group, by the metric that `task` is scored with."""
    value = results.get("results", {}).get(section, {}).get(f"{task.metric},{task.filter}")
    return float(value) if is_number(value) else None


def is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and math.isfinite(value)


def seat_models(run: RunRow) -> tuple[str, ...]:
    """Each seat's model, the judge's last."""
    judge = run.settings.get("judge")
    return tuple(agent["model"] for agent in (*run.settings["agents"], *([judge] if judge else [])))


def judge_seat(run: RunRow) -> int | None:
    return len(run.settings["agents"]) if run.settings.get("judge") else None


def first_round(turns: Iterable[TurnRow]) -> list[TurnRow]:
    """The first answers in order of seat, each followed by any turn that forced its choice."""
    opening = (turn for turn in turns if turn.round == 1 and turn.kind in ("answer", "forced"))
    return sorted(opening, key=lambda turn: turn.seat)


def mean(values: Iterable[float | None]) -> float | None:
    """Of the values that are known."""
    known = [value for value in values if value is not None]
    return math.fsum(known) / len(known) if known else None


def share(amount: float | None, count: float) -> float | None:
    """Unknown if the amount is, or if there is nothing to share it among."""
    return amount / count if amount is not None and count else None


def is_right(score: float | None) -> bool | None:
    """`None` for a score that is missing or lies between right and wrong."""
    return bool(score) if score in (0, 1) else None


def marks_right_or_wrong(tasks: Iterable[TaskRow], scores: Iterable[float | None]) -> bool:
    """Whether 1 means right and 0 wrong, and there is nothing else."""
    return all(task.higher_is_better for task in tasks) and set(scores) <= {0, 1, None}


def change(before: float | None, after: float | None, higher_is_better: bool) -> int:
    """1 for better, -1 for worse, and 0 for the same or unknown."""
    if before is None or after is None or before == after:
        return 0
    return 1 if (after > before) == higher_is_better else -1


def first_answer(turns: Iterable[TurnRow], seat: int | None) -> list[TurnRow]:
    """A seat's first answer, then any turn that forced its choice."""
    own = [turn for turn in first_round(turns) if turn.seat == seat]
    return own[: 1 + own[0].forced] if own else []

"""A run's debates as a list to filter and search."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from mad_eval.analysis.loaded import LoadedRun, change, is_right, marks_right_or_wrong
from mad_eval.errors import MadError, suggest
from mad_eval.store import DebateId, DebateRow
from mad_eval.store.tallies import DebateTally, answer_lists, question_openings, search

OPENING = 160


class DebateLine(NamedTuple):
    """A named tuple, since a run has up to 100,000 and they are the quickest records to build."""

    debate: DebateRow
    tally: DebateTally
    question: str
    """How it begins. Not yet safe for a terminal."""
    right: bool | None
    """`None` if the verdict has no score, or a graded one."""
    change: int
    """From the lead's first answer to the verdict: 1 for better, -1 for worse, else 0."""
    bounded: bool


FILTERS: dict[str, Callable[[DebateLine], bool]] = {
    "gated": lambda line: line.debate.route == "gated",
    "voted": lambda line: line.debate.route == "voted",
    "debated": lambda line: line.debate.route == "debated",
    "right": lambda line: line.right is True,
    "wrong": lambda line: line.right is False,
    "right_to_wrong": lambda line: line.change < 0,
    "wrong_to_right": lambda line: line.change > 0,
    "all_wrong_to_right": lambda line: (
        line.right is True and line.tally.speakers > 1 and line.tally.best_first_score == 0
    ),
    "no_consensus": lambda line: (
        line.debate.route != "gated" and line.tally.speakers > 1 and not line.debate.agreed
    ),
    "no_answer": lambda line: line.debate.answer is None,
    "truncated": lambda line: line.tally.truncated > 0,
    "filtered": lambda line: line.tally.filtered > 0,
}


@dataclass(frozen=True)
class DebateList:
    run: LoadedRun
    lines: tuple[DebateLine, ...]

    def select(
        self,
        filters: Iterable[str] = (),
        text: str | Iterable[str] = "",
        section: str | Iterable[str] | None = None,
    ) -> list[DebateLine]:
        """Those that pass every filter, hold every `text`, and are in any `section`.

        Text may be in the question, a reply or its thinking. Only a search for it reads the store.
        """
        lines = list(self.lines)
        for name in filters:
            if name not in FILTERS:
                raise MadError(f"no filter {name}: {suggest(name, FILTERS)}")
            lines = list(filter(FILTERS[name], lines))
        if sections := [section] if isinstance(section, str) else list(section or ()):
            tasks = {t.name for name in sections for t in self.run.tasks_in(self.run.section(name))}
            lines = [line for line in lines if line.debate.task in tasks]
        for words in filter(None, [text] if isinstance(text, str) else text):
            found = search(self.run.store, self.run.row.id, words) if lines else ()
            lines = [line for line in lines if line.debate.id in found]
        return lines


class Given(NamedTuple):
    answer: str | None
    right: bool | None


@dataclass(frozen=True)
class AnswerSheet:
    """Every answer of a run, for a list that shows a few debates at a time."""

    packed: Mapping[DebateId, str]

    @classmethod
    def of(cls, run: LoadedRun) -> AnswerSheet:
        return cls(answer_lists(run.store, run.row.id))

    def rounds(self, line: DebateLine) -> list[list[Given]]:
        """Each round's answers, in order of seat."""
        rounds: dict[int, list[Given]] = {}
        for round, _, _, answer, score in sorted(json.loads(self.packed[line.debate.id])):
            right = None if line.right is None else is_right(score)
            rounds.setdefault(round, []).append(Given(answer, right))
        return list(rounds.values())


def list_debates(run: LoadedRun) -> DebateList:
    """The debates that have ended, in order of task and document."""
    openings = question_openings(run.store, run.row.id, OPENING)
    binary = {
        task.name: marks_right_or_wrong(tasks, (debate.score for debate in run.debates_in(name)))
        for name, tasks in run.sections.items()
        for task in tasks
    }
    within = {name: run.is_bounded(name) for name in run.sections}
    bounded = {task.name: within[name] for name, tasks in run.sections.items() for task in tasks}
    lines = []
    for debate in run.debates:
        id = debate.id
        tally = run.tallies[id]
        right = bool(debate.score) if binary[debate.task] and debate.score is not None else None
        moved = change(tally.lead_score, debate.score, run.tasks[debate.task].higher_is_better)
        lines.append(
            DebateLine(debate, tally, openings.get(id, ""), right, moved, bounded[debate.task])
        )
    return DebateList(run, tuple(lines))


def debate_name(debate: DebateId | DebateRow) -> str:
    """`gsm8k:12`, or `gsm8k:12.1` for a repeat."""
    return f"{debate.task}:{debate.doc_id}" + (f".{debate.repeat}" if debate.repeat else "")


def find_debate(run: LoadedRun, name: str) -> DebateId:
    """By its `debate_name`; the task may be left out if the number alone is enough."""
    task, _, number = name.rpartition(":")
    number = number.removesuffix(".0")
    found = [
        debate
        for debate in run.debates
        if task in ("", debate.task) and debate_name(debate) == f"{debate.task}:{number}"
    ]
    if len(found) == 1:
        return found[0].id
    if found:
        raise MadError(f"{len(found)} tasks have a debate {name}: say {debate_name(found[0])}")
    if task and task not in run.tasks:
        raise MadError(f"run {run.row.name} has no task {task}: {suggest(task, run.tasks)}")
    raise MadError(
        f"run {run.row.name} has no ended debate {name}: `mad-eval show {run.row.name} --list` "
        "names those it has"
    )

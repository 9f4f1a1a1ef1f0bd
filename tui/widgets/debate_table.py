"""The columns of a run's list of debates, and what the list is narrowed to."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from textual.content import Content

from mad_eval.analysis.debates import FILTERS, AnswerSheet, DebateLine, DebateList, debate_name
from mad_eval.store import Store
from mad_eval.text import one_line, quantity, score_text
from mad_eval.tui.widgets.answer_grid import answer_line, answer_text
from mad_eval.tui.widgets.table import Column
from mad_eval.tui.wording import BAD, CAUTION, GOOD, line, muted

_MOVES = {1: line(" ↑", f"bold {GOOD}"), -1: line(" ↓", f"bold {BAD}"), 0: Content()}


def debate_columns(listing: DebateList, sheet: AnswerSheet) -> list[Column[DebateLine]]:
    tasks = listing.run.tasks

    def answers(listed: DebateLine) -> Iterator[Content]:
        is_free = tasks[listed.debate.task].reader == "text"
        yield from (
            [Content()] if is_free and listed.right is None else answer_line(sheet.rounds(listed))
        )

    usual = max([17, *(next(answers(listed)).cell_length for listed in listing.lines[:20])])
    widest = min(max(map(len, ("Task ", *tasks))), 16)
    task: Column[DebateLine] = Column("Task", _task, widest, drop=2, order=lambda d: d.debate.task)
    route: Column[DebateLine] = Column("Route", _route, 7, drop=1, order=_gate_value)
    return [
        Column("No.", _number, 4, right=True, order=lambda d: d.debate.doc_id),
        *([task] if len(tasks) > 1 else []),
        Column("Question", _question, 16, grow=3, order=lambda d: d.question),
        Column("Answers by round", answers, min(usual, 37), grow=1, order=lambda d: d.tally.rounds),
        Column("Verdict", _verdict, 11, order=_merit),
        *([route] if len({d.debate.route for d in listing.lines}) > 1 else []),
        Column("Tokens", _tokens, 7, right=True, drop=3, order=lambda d: d.tally.tokens),
    ]


def _number(listed: DebateLine) -> Content:
    return muted(debate_name(listed.debate).rpartition(":")[2])


def _task(listed: DebateLine) -> Content:
    """A group's tasks differ in how they end."""
    name = listed.debate.task
    return muted(name if len(name) <= 16 else f"…{name[-15:]}")


def _question(listed: DebateLine) -> str:
    return one_line(listed.question).removeprefix("Question: ")


def _verdict(listed: DebateLine) -> Content:
    debate, said = listed.debate, answer_text(listed.debate.answer, listed.right, 5)
    if listed.right is None and debate.score is not None:
        said = line(score_text(debate.score, listed.bounded))
    return said + _MOVES[listed.change] + line(" !" * bool(listed.tally.truncated), CAUTION)


def _merit(listed: DebateLine) -> tuple[float, int] | None:
    return None if listed.debate.score is None else (listed.debate.score, listed.change)


def _route(listed: DebateLine) -> Content:
    return muted(listed.debate.route or "")


def _gate_value(listed: DebateLine) -> tuple[str | None, float]:
    return listed.debate.route, listed.debate.gate_value or 0


def _tokens(listed: DebateLine) -> Content:
    return muted(quantity(listed.tally.tokens))


def search_terms(typed: str) -> tuple[str, ...]:
    """Words, and phrases in double quotes."""
    found = re.findall(r'"([^"]+)"?|([^\s"]+)', typed)
    return tuple(dict.fromkeys(phrase or word for phrase, word in found))


@dataclass(frozen=True)
class Narrowing:
    """A debate must pass every filter, and be in any of the tasks or groups."""

    filters: frozenset[str] = frozenset()
    sections: frozenset[str] = frozenset()

    def __str__(self) -> str:
        filters = sorted(name.replace("_", " ") for name in self.filters)
        return " · ".join(filter(None, [*filters, " or ".join(sorted(self.sections))]))

    def select(self, store: Store, listing: DebateList, terms: tuple[str, ...]) -> list[DebateLine]:
        listing = replace(listing, run=replace(listing.run, store=store))
        return listing.select(self.filters, terms, self.sections)

    def options(self, listing: DebateList) -> dict[str, tuple[int, Narrowing]]:
        """For a menu: each entry's debates, given the others, and what choosing it leads to."""
        options = {"  every debate": (len(listing.lines), Narrowing())}
        within = listing.select(self.filters, section=self.sections)
        for name, passes in FILTERS.items():
            label = f"{'○●'[name in self.filters]} {name.replace('_', ' ')}"
            options[label] = sum(map(passes, within)), replace(self, filters=self.filters ^ {name})
        run, counts = listing.run, Counter(d.debate.task for d in listing.select(self.filters))
        for name in dict.fromkeys([*run.sections, *run.tasks]) if len(run.tasks) > 1 else ():
            options[f"{'○●'[name in self.sections]} task {name}"] = (
                sum(counts[task.name] for task in run.tasks_in(name)),
                replace(self, sections=self.sections ^ {name}),
            )
        return options

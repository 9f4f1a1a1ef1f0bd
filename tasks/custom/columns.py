"""Which of a table's columns hold the question, the answer and the choices."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from string import ascii_lowercase
from typing import Literal, Self

from mad_eval.errors import MadError
from mad_eval.tasks.custom.tables import Cell
from mad_eval.tasks.options import Options

_NAMES = {
    "question": ("question", "questions", "questiontext", "problem", "prompt", "query", "input"),
    "answer": (
        *("answer", "answers", "correctanswer", "finalanswer", "goldanswer", "answerkey", "gold"),
        *("target", "groundtruth", "expected", "correct", "label", "solution", "output"),
    ),
    "choices": ("choices", "options"),
    "context": ("context", "passage"),
}
"""The first that a table has is taken."""
_ONE_CHOICE = re.compile(r"(?:choice|option|opt|answer)([a-z]|\d\d?)|([a-j])")


class CustomOptions(Options):
    data: Path | None = None
    question_column: str | None = None
    answer_column: str | None = None
    choices_column: str | list[str] | None = None
    decimal: Literal[".", ","] | None = None
    first_choice: int | None = None
    """The number that stands for the first choice, where answers are numbers."""


def is_header(cells: Sequence[Cell], options: CustomOptions) -> bool:
    return all(_places(cells, role, options) for role in ("question", "answer"))


@dataclass(frozen=True)
class Columns:
    question: int
    answer: int
    choices: Sequence[int]
    context: int | None

    @classmethod
    def of(cls, header: Sequence[Cell], options: CustomOptions, path: Path) -> Self:
        found = {role: _places(header, role, options) for role in _NAMES}
        listed = ", ".join(str(name)[:30] for name in header[:20] if name)
        for role in ("question", "answer", "choices"):
            named = getattr(options, f"{role}_column")
            several = len(named) if isinstance(named, list) else 1
            if len(found[role]) > several:
                raise MadError(f"{path}: two columns are called {header[found[role][0]]}: keep one")
            if len(found[role]) < several and (named or role != "choices"):
                raise MadError(
                    f"{path} has no {named or role} column, only {listed}: name it in --metadata, "
                    f'as "{role}_column": "NAME"'
                )
        taken = (found["question"][0], found["answer"][0])
        context = next((place for place in found["context"] if place not in taken), None)
        return cls(*taken, found["choices"] or _one_for_each_choice(header, taken), context)

    def choices_in(self, cells: Sequence[Cell]) -> list[str]:
        """Of one cell for each, or of one that lists them all. Raises `ValueError`."""
        listed = [cells[place] for place in self.choices]
        choices = _split(listed[0]) if len(listed) == 1 else list(map(str, listed))
        while choices and not choices[-1]:
            choices.pop()
        if len(choices) == 1:
            raise ValueError("only one choice; part them with | or give each a column")
        if not all(choices) or len(choices) > 26:
            raise ValueError("need 2 to 26 choices, with none empty")
        labels = [re.match(r"\(?([A-Za-z])[.):]\s+", choice) for choice in choices]
        if (
            "".join(label[1].lower() for label in labels if label)
            == ascii_lowercase[: len(choices)]
        ):
            return [label.string[label.end() :] for label in labels if label]
        return choices


def _key(name: Cell) -> str:
    return re.sub(r"[\W_]+", "", str(name).casefold())


def _places(header: Sequence[Cell], role: str, options: CustomOptions) -> list[int]:
    keys = list(map(_key, header))

    def called(name: str) -> list[int]:
        return [place for place, key in enumerate(keys) if key == _key(name)]

    if named := getattr(options, f"{role}_column", None):
        return [
            at for name in (named if isinstance(named, list) else [named]) for at in called(name)
        ]
    return next(filter(None, map(called, _NAMES[role])), [])


def _one_for_each_choice(header: Sequence[Cell], taken: Sequence[int]) -> list[int]:
    """Such as `A`, `B`, `C`, or `option_1`, `option_2`."""
    marks = {
        (found[1] or found[2]).zfill(2): place
        for place, name in enumerate(header)
        if place not in taken and (found := _ONE_CHOICE.fullmatch(_key(name)))
    }
    has_first = marks.keys() & {"0a", "00", "01"}
    return [marks[mark] for mark in sorted(marks)] if len(marks) > 1 and has_first else []


def _split(cell: Cell) -> list[str]:
    if isinstance(cell, list):
        return list(cell)
    if re.fullmatch(r"\[.*\]", cell, re.DOTALL) and (listed := _literal_list(cell)):
        return listed
    mark = next((mark for mark in "\n|;" if mark in cell), "\n")
    return [choice.strip() for choice in cell.split(mark)]


def _literal_list(cell: str) -> list[str] | None:
    """As JSON or Python writes one."""
    try:
        listed = ast.literal_eval(cell)
    except ValueError, SyntaxError, MemoryError, RecursionError:
        return None
    return [str(item).strip() for item in listed] if isinstance(listed, list) else None

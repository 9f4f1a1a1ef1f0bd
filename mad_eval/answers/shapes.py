"""What a task's targets have in common: their kind, and how they are written."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from mad_eval.answers.numerals import as_number
from mad_eval.answers.phrase import ShortReader
from mad_eval.answers.statements import first_sentence, statements

WORD_PAIRS = (("yes", "no"), ("true", "false"), ("valid", "invalid"))
_LETTER = re.compile(r"\(?[A-Za-z]\)?")
_LATEX = re.compile(r"\\[a-z]{2,}|\w\^")
_CASES: tuple[Callable[[str], str], ...] = (
    str.lower,
    str.upper,
    lambda text: text[:1].upper() + text[1:],
)

Kind = Literal["number", "math", "letter", "word", "short", "text"]


@dataclass(frozen=True)
class Shape:
    kind: Kind = "short"
    words: tuple[str, ...] = ()
    """For `word`: the pair that the targets are drawn from."""
    case: Callable[[str], str] = str
    """Puts an answer in the letter case that all the targets have."""
    brackets: bool = False
    commas: bool = False
    fractions: bool = False
    places: int = 0
    """The decimal places that every target has."""

    @classmethod
    def of(cls, answers: Sequence[str]) -> Shape:
        """A few odd targets, which most data sets have, change nothing."""

        def share(test: Callable[[str], object]) -> float:
            return sum(map(bool, map(test, answers))) / len(answers)

        def written_so(case: Callable[[str], str]) -> bool:
            return share(lambda answer: case(answer) == answer) >= 0.98

        has_letters = share(lambda answer: answer.lower() != answer.upper()) > 0.5
        case = next(filter(written_so, _CASES), str) if has_letters else str
        if share(_LATEX.search) >= 0.05:
            return cls("math")
        if share(as_number) >= 0.98:
            places = {len(answer.partition(".")[2]) for answer in answers}
            large = [answer for answer in answers if re.match(r"-?(\d{4}|\d+,\d{3})", answer)]
            return cls(
                "number",
                commas=bool(large) and all("," in answer for answer in large),
                fractions=share(lambda answer: "/" in answer) > share(lambda answer: "." in answer),
                places=min(places),
            )
        if share(_LETTER.fullmatch) >= 0.9:
            return cls("letter", case=case, brackets=share(lambda answer: "(" in answer) > 0.5)
        for pair in WORD_PAIRS:
            if sum(answer.lower() in pair for answer in answers) >= 0.98 * len(answers):
                return cls("word", pair, case)
        return cls("short" if share(_reads_whole) >= 0.9 else "text", case=case)

    def write(self, answer: str) -> str:
        """A reader's excerpt, as the targets would have it."""
        if self.kind == "number" and (number := as_number(answer)):
            value = Fraction(number)
            if self.fractions or "/" in number:
                return str(value)
            whole, _, part = number.partition(".")
            whole = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", whole) if self.commas else whole
            return f"{whole}.{part.ljust(self.places, '0')}".removesuffix(".")
        return f"({self.case(answer)})" if self.brackets else self.case(answer)


def answer_in(target: str) -> str:
    """What a worked solution ends in, or else the whole target."""
    last = next(statements(target), None)
    if last is None or not last.text:
        return target.strip()
    return last.text if last.boxed else first_sentence(last.text).strip("$*. ")


def _reads_whole(answer: str) -> bool:
    reader = ShortReader()
    read = reader.read(f"Answer: {answer}", "")
    return read is not None and read == reader.spelling(answer)

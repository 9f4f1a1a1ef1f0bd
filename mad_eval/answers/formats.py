"""How a task is handed a reply, so that it scores the answer and not its wording.

The form that a task wants is found by trying a few of its own targets on its own scoring.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from mad_eval.answers.filters import ALONE, ENDINGS, WORKING, Filter, cuts_prose, stated
from mad_eval.answers.reader import Reader
from mad_eval.answers.shapes import Shape

TRIED = 2
"""How many targets are tried."""
PROGRAM = "\n\n{}\n"
"""Whole, so that it replaces any function that the question began."""
_PROSE = ("The answer is {}.", "So it must be {}.")
_WRONG = "zq90817"

Scoring = Callable[[Sequence[tuple[int, str]]], list[float]]
"""The task's headline score for each row and reply."""


@dataclass(frozen=True)
class Format:
    """With none of these set, a task is asked and answered as under `--model hf`."""

    reader: Reader = field(default_factory=Reader)
    form: str | None = None
    """How the answer must be stated. `None`: the task gets the reply as it is."""
    shape: Shape = field(default_factory=Shape)
    filter: Filter | None = None
    """What the task takes from a reply in that form, where its patterns show that."""
    instruction: str = ""
    """Goes below the question."""
    allows_prose: bool = False
    """Stop strings that would cut a sentence short are not used."""

    def stops(self, stops: Sequence[str]) -> tuple[str, ...]:
        if self.form == PROGRAM:
            return tuple(stop for stop in stops if not stop.startswith(("\n", "`")))
        return tuple(stop for stop in stops if not (self.allows_prose and cuts_prose(stop)))

    def response(self, reply: str, question: str, prefill: str = "") -> str:
        """The reply itself if the task will find its answer there, or if it has none."""
        if self.form is None or (found := self.reader.excerpt(prefill + reply, question)) is None:
            return reply
        if self.form == PROGRAM:
            return PROGRAM.format(found) + "\n```" * (prefill.count("```") % 2)
        closing = self.form.replace("{}", self.shape.write(found))
        if self.form == ALONE:
            return closing
        if self.filter is None:
            opening = self.form.partition("{}")[0]
            return reply if 0 < reply.count(closing) == reply.count(opening) else closing
        wanted, texts = self.filter(closing), (reply, f"{reply.rstrip()}\n\n{closing}")
        return next((text for text in texts if self.filter(text) == wanted), closing)


def finds_in_prose(answers: Sequence[str], shape: Shape, score: Scoring) -> bool:
    """Whether the task scores an answer in whatever sentence a reply ends with."""
    said = [f"${a}$" if shape.kind == "math" else a.strip("()") for a in answers[:TRIED]]
    accepted = _accepted(said, [WORKING + sentence for sentence in _PROSE], score)
    return all(accepted)


def form_wanted(answers: Sequence[str], filters: Sequence[Filter], score: Scoring) -> str | None:
    """One that can end a reasoned reply, if the task takes any such."""
    own = (candidate.ending for candidate in filters if candidate.ending.strip() != ALONE)
    forms = list(dict.fromkeys((*ENDINGS, *own, ALONE)))
    accepted = _accepted(answers[:TRIED], [stated(form, "{}") for form in forms], score)
    return next((form for form, right in zip(forms, accepted, strict=True) if right), None)


def _accepted(answers: Sequence[str], replies: Sequence[str], score: Scoring) -> list[bool]:
    """For each reply, whether some row's answer in it gets the best score, and a wrong one less."""
    tried = [(row, text) for row, answer in enumerate(answers) for text in (answer, _WRONG)]
    scores = score([(row, reply.replace("{}", text)) for reply in replies for row, text in tried])
    best = max(1.0, *scores)
    right = [own >= best > wrong for own, wrong in zip(scores[::2], scores[1::2], strict=True)]
    return [any(right[at : at + len(answers)]) for at in range(0, len(right), len(answers))]

"""What a task's filters and stop strings show of its answers, going by its config alone."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

lazy from lm_eval.filters.extraction import RegexFilter

ALONE = "{}"
ENDINGS = (
    "The answer is {}.",
    "#### {}",
    "So the answer is {}.",
    "The final answer is {}",
    "The best answer is {}",
    "Answer: {}",
    "\\boxed{{}}",
    "Final Answer: The final answer is ${}$. I hope it is correct.",
)
"""The forms in which the harness's tasks want an answer stated."""
WORKING = "Given that $x$ and 7 rule out (A), No or False would be invalid.\n"
"""Stands for the reasoning, which a filter that takes its first match mistakes for the answer."""
NUMBER, LETTER, BRACKETED, PHRASE = "42", "B", "(B)", "quiet river"

_PASSIVE = ("take_first", "take_first_k", "majority_vote", "remove_whitespace")
_PLAIN = r"(?:\\\W|[^\\()\[\]|.*+?^${}])*"


@dataclass(frozen=True)
class Filter:
    """One of a task's filters, reduced to its patterns. With none, it scores the whole reply."""

    name: str
    steps: tuple[tuple[str, int], ...]

    def __call__(self, reply: str) -> str:
        for pattern, select in self.steps:
            try:
                step = RegexFilter(pattern, select, fallback="")
                reply = next(iter(step.apply([[reply]], [{}])))[0]
            except IndexError:
                return ""
        return reply

    @property
    def ending(self) -> str:
        """The plain words around its pattern's group, in whatever language."""
        pattern = re.sub(r"^\(\?[a-z]+\)|\(\?<=|\\\W\?", "", self.steps[0][0] if self.steps else "")
        pattern = re.sub(r"\\s[*+?]?", " ", pattern)
        before, after = re.match(_PLAIN, pattern), re.search(rf"\)\??({_PLAIN}|\.)$", pattern)
        ending = f"{before[0] if before else ''}{{}}{after[1] if after else ''}"
        return re.sub(r"\\(\W)", r"\1", ending)

    def forms(self, answer: str) -> list[str]:
        """Those in which it finds such an answer."""
        found = {
            form: self(stated(form, answer)).strip().removesuffix(".")
            for form in (*ENDINGS, self.ending, ALONE)
        }
        return [form for form in found if found[form] in (answer, answer.strip("()"))]

    @property
    def has_own_wording(self) -> bool:
        """Whether it wants words of its own, and takes none of the usual ones."""
        forms = {form for answer in (NUMBER, LETTER, BRACKETED) for form in self.forms(answer)}
        return len(self.steps) == 1 and not forms & {*ENDINGS, ALONE}

    def takes_only(self, answer: str) -> bool:
        """Whether it finds answers of this kind and no other."""
        others = (PHRASE, LETTER if answer == NUMBER else NUMBER)
        return bool(self.steps and self.forms(answer) and not any(map(self.forms, others)))


def stated(form: str, answer: str) -> str:
    """A reply that ends in that form."""
    return ("" if form == ALONE else WORKING) + form.replace("{}", answer)


def filters_of(config: Mapping[str, Any]) -> list[Filter]:
    """Filters whose code is the task's own, and has no pattern to show, are left out."""
    filters = []
    for entry in config.get("filter_list") or [{"name": "none", "filter": []}]:
        steps = [step for step in entry["filter"] if step.get("function") not in _PASSIVE]
        if all("regex_pattern" in step or step.get("function") == "regex" for step in steps):
            filters.append(Filter(entry["name"], tuple(map(_pattern, steps))))
    return filters


def stops_of(config: Mapping[str, Any]) -> tuple[str, ...]:
    stops = (config.get("generation_kwargs") or {}).get("until") or ()
    return (stops,) if isinstance(stops, str) else tuple(stops)


def cuts_prose(stop: str) -> bool:
    """As a line break, a full stop or `Q` does. `Question:` only keeps a model from going on."""
    return len(stop.strip()) <= 1 or not any(map(str.isalnum, stop))


def _pattern(step: Mapping[str, Any]) -> tuple[str, int]:
    """The harness's `regex` filter looks for GSM8K's marker unless told otherwise."""
    return step.get("regex_pattern", r"#### (\-?[0-9\.\,]+)"), step.get("group_select", 0)

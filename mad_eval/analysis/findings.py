"""A paired difference in plain words."""

from enum import StrEnum
from typing import TYPE_CHECKING

from scipy.special import ndtri

from mad_eval.analysis.intervals import ALPHA
from mad_eval.text import p_text, score_text

if TYPE_CHECKING:
    from mad_eval.analysis.comparison import Difference, SectionComparison

MARGIN = 0.01
POWER = 0.8
"""The chance with which the further questions that a verdict names should settle it."""


class Outcome(StrEnum):
    """How the second run stands to the first."""

    BETTER = "better"
    WORSE = "worse"
    LEVEL = "level"
    """A gap of the margin either way is ruled out."""
    UNCLEAR = "unclear"


def outcome_of(section: SectionComparison, pair: Difference, margin: float = MARGIN) -> Outcome:
    gap = pair.difference
    if pair.p_holm < ALPHA:
        return Outcome.BETTER if (gap.value > 0) == section.higher_is_better else Outcome.WORSE
    if gap.low is None or gap.high is None or not section.bounded:
        return Outcome.UNCLEAR
    return Outcome.LEVEL if -margin < gap.low <= gap.high < margin else Outcome.UNCLEAR


def questions_to_settle(section: SectionComparison, pair: Difference, tests: int) -> int | None:
    """How many more would show a gap of this size, or show that it is within the margin."""
    gap = pair.difference
    if pair.outcome is not Outcome.UNCLEAR or gap.low is None or gap.high is None:
        return None
    error = (gap.high - gap.low) / (2 * ndtri(1 - ALPHA / 2))
    # Each is a distance to be told from 0, and the level at which that is judged.
    goals = [(abs(gap.value), ALPHA / tests), (section.bounded * MARGIN - abs(gap.value), ALPHA)]
    needed = [
        section.questions * (error * (ndtri(1 - level / 2) + ndtri(POWER)) / distance) ** 2
        for distance, level in goals
        if distance > 1e-9
    ]
    return int(float(f"{max(min(needed) - section.questions, 1):.2g}")) if needed else None


def finding(section: SectionComparison, pair: Difference, margin: float = MARGIN) -> str:
    gap = pair.difference

    def amount(value: float | None, signed: bool = False) -> str:
        return score_text(value, section.bounded, signed)

    unit = " points" if section.bounded else ""
    if pair.outcome in (Outcome.BETTER, Outcome.WORSE):
        said = (
            f"{pair.second} is {pair.outcome} than {pair.first} by {amount(abs(gap.value))}{unit} "
            f"({p_text(pair.p_holm, named=True)})."
        )
    elif pair.outcome is Outcome.LEVEL:
        within = f"{100 * margin:g} point" + "s" * (margin != 0.01)
        said = f"{pair.second} and {pair.first} are level, to within {within}."
    else:
        said = f"Cannot tell {pair.second} from {pair.first} with this many questions"
        said += f" ({section.questions:,})"
        if gap.low is not None:
            said += f": the gap may be from {amount(gap.low, True)} to {amount(gap.high, True)}"
            said += unit
        said += "."
        if pair.p < ALPHA:
            said += " The gap would stand as the only test, but not among several."
        if pair.more_questions:
            said += f" If it stays as it is, about {pair.more_questions:,} more would settle it."
    if _is_formatting(section, pair):
        said += (
            " Most of that is formatting: by our reader the gap is "
            f"{amount(pair.reader_difference, True)}{unit}."
        )
    return f"{said} {_cost(pair)}".strip()


def _is_formatting(section: SectionComparison, pair: Difference) -> bool:
    if pair.outcome not in (Outcome.BETTER, Outcome.WORSE) or pair.reader_difference is None:
        return False
    return section.right_or_wrong and pair.reader_difference / pair.difference.value < 0.5


def _cost(pair: Difference) -> str:
    ratio = pair.cost_ratio
    if ratio is None:
        return ""
    if abs(ratio - 1) < 0.05:
        return f"They spend about the same {pair.cost_unit}."
    times = f"{ratio:.1f} times" if ratio > 1 else f"{100 * ratio:.2g}% of"
    return f"{pair.second} spends {times} the {pair.cost_unit}."

"""A paired difference in plain words."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from mad_eval.analysis.intervals import ALPHA
from mad_eval.analysis.text import p_text, points_text

if TYPE_CHECKING:
    from mad_eval.analysis.comparison import Difference, SectionComparison

Outcome = Literal["better", "worse", "level", "unclear"]
"""How the second run stands to the first. `level` rules out a gap of `MARGIN` either way."""

MARGIN = 0.01


def outcome_of(section: SectionComparison, pair: Difference) -> Outcome:
    gap = pair.difference
    if pair.p_holm < ALPHA:
        return "better" if (gap.value > 0) == section.higher_is_better else "worse"
    if gap.low is None or gap.high is None:
        return "unclear"
    return "level" if section.bounded and -MARGIN < gap.low <= gap.high < MARGIN else "unclear"


def finding(section: SectionComparison, pair: Difference) -> str:
    gap = pair.difference

    def amount(value: float | None, signed: bool = False) -> str:
        return points_text(value, section.bounded, signed)

    unit = " points" if section.bounded else ""
    if pair.outcome in ("better", "worse"):
        p = p_text(pair.p_holm)
        said = (
            f"{pair.second} is {pair.outcome} than {pair.first} by {amount(abs(gap.value))}{unit} "
            f"(p {'< ' + p[1:] if p[0] == '<' else '= ' + p})."
        )
    elif pair.outcome == "level":
        said = f"{pair.second} and {pair.first} are level, to within 1 point."
    else:
        said = f"Cannot tell {pair.second} from {pair.first} with this many questions"
        said += f" ({section.questions:,})"
        if gap.low is not None:
            said += f": the gap may be from {amount(gap.low, True)} to {amount(gap.high, True)}"
            said += unit
        said += "."
        if pair.p < ALPHA:
            tests = "The gap would stand as the only test, but not after Holm's correction."
            said += f" {tests}"
    if _is_formatting(section, pair):
        said += (
            " Most of that is formatting: by our reader the gap is "
            f"{amount(pair.reader_difference, True)}{unit}."
        )
    return f"{said} {_cost(pair)}".strip()


def _is_formatting(section: SectionComparison, pair: Difference) -> bool:
    if pair.outcome not in ("better", "worse") or pair.reader_difference is None:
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

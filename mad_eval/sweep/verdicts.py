"""A sweep's tests, corrected for their number, and which cells they need more questions of."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from mad_eval.analysis.comparison import (
    Decision,
    Difference,
    SectionComparison,
    Test,
    compare,
    decide,
    judge,
)
from mad_eval.analysis.findings import Outcome
from mad_eval.analysis.intervals import paired_test
from mad_eval.analysis.loaded import load_run
from mad_eval.analysis.sequential import anytime_test
from mad_eval.store import Store
from mad_eval.sweep.cells import Cell
from mad_eval.sweep.pairs import variation_pairs, verdict_pairs
from mad_eval.sweep.plan import place_of

FAMILIES = ("verdicts", "variations")
"""Each is corrected apart from the other."""


class Field:
    """The cells of one task or group, by label and in the order of a report."""

    def __init__(self, store: Store, cells: Sequence[Cell]) -> None:
        self.store = store
        self.cells: dict[str, Cell] = {}
        seen: Counter[str] = Counter()
        for cell in in_order(cells):
            seen[cell.label] += 1
            again = f" #{seen[cell.label]}" if seen[cell.label] > 1 else ""
            self.cells[cell.label + again] = cell
        self.runs = {
            label: [load_run(store, run.id) for run in cell.runs]
            for label, cell in self.cells.items()
        }

    def pairs(self, family: str, against: str | None) -> list[tuple[str, str]]:
        is_main = family == FAMILIES[0]
        found = verdict_pairs(self.cells, against) if is_main else variation_pairs(self.cells)
        return list(dict.fromkeys(found))

    def compare(self, *labels: str, test: Test = paired_test) -> Sequence[SectionComparison]:
        entrants = {label: self.runs[label] for label in labels}
        return compare(self.store, entrants, test=test).sections

    @property
    def sections(self) -> int:
        return max(len(run.sections) for runs in self.runs.values() for run in runs)


@dataclass(frozen=True)
class Tested:
    field: Field
    section: SectionComparison
    pair: Difference

    @property
    def is_settled(self) -> bool:
        return self.section.bounded and self.pair.outcome is not Outcome.UNCLEAR


def in_order(cells: Sequence[Cell]) -> list[Cell]:
    return sorted(cells, key=lambda c: (not c.on_grid, place_of(c.method), place_of(c.rival)))


def tested(
    fields: Sequence[Field], family: str, against: str | None, margin: float | None
) -> list[Tested]:
    """With a `margin`, by tests that may be looked at after every batch."""
    pairs = [(field, pair) for field in fields for pair in field.pairs(family, against)]
    count = sum(field.sections for field, _ in pairs)
    test = paired_test if margin is None else partial(anytime_test, tests=count)
    found = [
        Tested(field, section, difference)
        for field, pair in pairs
        for section in field.compare(*pair, test=test)
        for difference in section.differences
    ]
    tests = [(one.section, one.pair) for one in found]
    judged: Sequence[Difference | Decision]
    judged = judge(tests) if margin is None else [decide(*one, count, margin) for one in tests]
    return [replace(one, pair=pair) for one, pair in zip(found, judged, strict=True)]


def undecided(fields: Sequence[Field], against: str | None, margin: float) -> Iterator[Cell]:
    """The cells of the comparisons that are still open.

    One that is in no comparison keeps up until the first of its task's others stops. A task whose
    questions have no scores of their own is never decided.
    """
    tests = [one for family in FAMILIES for one in tested(fields, family, against, margin)]
    for field in fields:
        own = [one for one in tests if one.field is field]
        compared = {label for one in own for label in (one.pair.first, one.pair.second)}
        still = {x for one in own if not one.is_settled for x in (one.pair.first, one.pair.second)}
        yield from (c for label, c in field.cells.items() if label in still or still == compared)

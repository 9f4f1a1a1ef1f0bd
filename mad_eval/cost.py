"""What turns are charged."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

FLAT = {"flat": ""}
"""As a field's metadata: in JSON and CSV, the amounts stand beside the record's other fields."""


class Unit(StrEnum):
    """From the fairest measure of cost to the roughest."""

    FLOPS = "flops"
    TOKENS = "tokens"
    CALLS = "calls"
    DOLLARS = "dollars"

    @property
    def label(self) -> str:
        return "FLOPs" if self is Unit.FLOPS else self.value

    @property
    def heading(self) -> str:
        return self.label[0].upper() + self.label[1:]

    @classmethod
    def known_for(cls, costs: Iterable[Cost]) -> Unit:
        """The fairest that is known for them all."""
        whole = Cost.total(costs)
        return next(unit for unit in cls if getattr(whole, unit) is not None)


class Cost(NamedTuple):
    """`None` is unknown, and makes any sum unknown."""

    calls: float = 0
    tokens: float | None = 0
    flops: float | None = 0.0
    dollars: float | None = 0.0

    @classmethod
    def total(cls, costs: Iterable[Cost]) -> Cost:
        return cls(*map(total, zip(*costs, strict=True)))  # type: ignore[arg-type]

    def amount(self, unit: Unit) -> float:
        """0 if it is unknown, so ask `Unit.known_for` first."""
        return getattr(self, unit) or 0

    def __add__(self, other: Cost) -> Cost:  # type: ignore[override]
        return Cost.total((self, other))

    def __mul__(self, factor: float) -> Cost:  # type: ignore[override]
        return Cost._make(None if amount is None else amount * factor for amount in self)

    def __truediv__(self, count: float) -> Cost:
        """Shared among nothing, it is unknown."""
        if not count:
            return Cost(0, None, None, None)
        return Cost._make(None if amount is None else amount / count for amount in self)


def total(values: Iterable[float | None]) -> float | None:
    """Unknown if any part is."""
    listed = list(values)
    return None if None in listed else sum(listed)  # type: ignore[arg-type]

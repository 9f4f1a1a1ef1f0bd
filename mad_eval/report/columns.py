"""The columns that many tables have, so that a score or a cost reads the same in all."""

from collections.abc import Callable
from typing import Any

from mad_eval.cost import Cost
from mad_eval.report.jsonable import fields_of
from mad_eval.report.table import Column, Record
from mad_eval.text import dollars_text, interval_text, quantity, score_text
lazy from mad_eval.analysis.intervals import Estimate

INTERVAL = "95% interval"


def score(
    header: str, value: Callable[[Any], float | None], bounded: bool, detail: int = 0
) -> Column[Any]:
    def cell(row: Any) -> str | None:
        return None if (found := value(row)) is None else score_text(found, bounded)

    return Column(header, cell, detail=detail)


def estimate(
    header: str, value: Callable[[Any], Estimate], bounded: bool, signed: bool = False
) -> list[Column[Any]]:
    return [
        Column(header, lambda row: score_text(value(row).value, bounded, signed)),
        Column(INTERVAL, lambda row: interval_text(value(row), bounded, signed) or "too few"),
    ]


def costs(cost: Callable[[Any], Cost]) -> list[Column[Any]]:
    def dollars(row: Any) -> str | None:
        return dollars_text(amount) if (amount := cost(row).dollars) else None

    return [
        Column("Calls", lambda row: f"{cost(row).calls:,.1f}", detail=3),
        Column("Tokens", lambda row: quantity(cost(row).tokens)),
        Column("FLOPs", lambda row: quantity(cost(row).flops)),
        Column("Dollars", dollars, detail=4),
    ]


def mean_cost(cost: Callable[[Any], Cost], has_flops: bool) -> list[Column[Any]]:
    """Tokens stand in for FLOPs that are unknown."""

    def cell(amount: float | None, shown: bool) -> str | None:
        return quantity(amount) if shown and amount is not None else None

    return [
        Column("Mean FLOPs", lambda row: cell(cost(row).flops, has_flops), detail=1),
        Column("Mean tokens", lambda row: cell(cost(row).tokens, not has_flops), detail=1),
    ]


def record(row: Any, estimate: str, *left_out: str) -> Record:
    """The row's fields, with the one that is an `Estimate` as its value, `low` and `high`."""
    flat: Record = {}
    for name, value in fields_of(row).items():
        if name == estimate:
            flat |= {name: value.value, "low": value.low, "high": value.high}
        elif name not in left_out:
            flat[name] = value
    return flat

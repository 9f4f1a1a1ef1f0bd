"""Small charts as data, which the TUI draws in cells, and the same as files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

lazy from matplotlib.axes import Axes

from mad_eval.report.markup import csv_text
lazy from mad_eval.report.plots import COLOURS, draw


class Point(NamedTuple):
    x: float
    y: float
    low: float | None = None
    """With `high`, the 95% interval of `y`."""
    high: float | None = None


@dataclass(frozen=True)
class Series:
    name: str
    points: Sequence[Point]
    place: int
    """Its colour's."""
    mark: str = ""
    """One character, drawn at each point. Intervals are whiskers with it, and a band without."""


@dataclass(frozen=True)
class Axis:
    title: str
    label: Callable[[float], str]
    scale: Literal["linear", "whole", "log"] = "linear"


@dataclass(frozen=True)
class Chart:
    series: Sequence[Series]
    x: Axis
    y: Axis

    @property
    def title(self) -> str:
        return f"{self.y.title} against {self.x.title}" + " (log)" * (self.x.scale == "log")


def chart_files(charts: Sequence[Chart]) -> dict[str, str | bytes]:
    """By suffix."""
    rows = [
        {"plot": chart.title, "series": series.name, **point._asdict()}
        for chart in charts
        for series in chart.series
        for point in series.points
    ]
    return {**draw([partial(_plot, chart) for chart in charts]), "csv": csv_text(rows)}


def _plot(chart: Chart, axes: Axes) -> None:
    for series in (series for series in chart.series if series.points):
        colour = COLOURS[series.place % len(COLOURS)]
        marker = "osD^"[series.place // len(COLOURS) % 4] if series.mark else ""
        xs, ys, *_ = zip(*series.points, strict=True)
        axes.plot(xs, ys, color=colour, marker=marker, label=series.name)
        if spans := [(p.x, p.low, p.high) for p in series.points if p.low is not None]:
            spread = axes.vlines if series.mark else partial(axes.fill_between, alpha=0.2)
            at, lows, highs = zip(*spans, strict=True)
            spread(at, lows, highs, color=colour)
    axes.set(xlabel=chart.x.title, ylabel=chart.y.title)
    if chart.x.scale == "log":
        axes.set_xscale("log")
        low, high = axes.get_xlim()
        axes.set_xlim(low / 1.6, high * 1.6)
        axes.locator_params("x", subs=(1, 2, 5) if high < 100 * low else (1,))
        axes.minorticks_off()
    elif chart.x.scale == "whole":
        axes.locator_params("x", integer=True, min_n_ticks=1)
    axes.xaxis.set_major_formatter(lambda value, _: chart.x.label(value))
    axes.yaxis.set_major_formatter(lambda value, _: chart.y.label(value))

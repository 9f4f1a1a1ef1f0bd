"""A small chart whose marks are named where they stand, so that it needs no colour key.

plotext draws runs that tie on top of each other, so that only the last is seen.
"""

import math
from collections.abc import Callable
from itertools import pairwise

from textual.content import Content
from textual.widget import Widget

from mad_eval.report.charts import Chart, Point, Series
from mad_eval.tui.themes import colour_of
from mad_eval.tui.wording import line

_MARGIN = 7
_AXIS = "$border-blurred"
_FAINT = "$text-muted"
# The bit of each dot in a Braille cell, by row and column.
_DOTS = ((0x01, 0x08), (0x02, 0x10), (0x04, 0x20), (0x40, 0x80))


def ticks(low: float, high: float, most: int, least_step: float = 0) -> list[float]:
    """Round values that enclose `low` and `high`."""
    if math.isclose(low, high):
        margin = least_step or abs(low) / 10 or 0.1
        low, high = low - margin * (low != 0 and not least_step), high + margin
    rough = (high - low) / max(most, 1)
    unit = 10 ** math.floor(math.log10(rough))
    step = max(next(unit * size for size in (1, 2, 5, 10) if unit * size >= rough), least_step)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    return [count * step for count in range(first, last + 1)]


def log_ticks(low: float, high: float, most: int) -> list[float]:
    """Of ones, twos and fives, or if those are too many, powers of ten."""
    powers = range(math.floor(math.log10(low)) - 1, math.ceil(math.log10(high)) + 2)
    for sizes in ((1, 2, 5), (1,)):
        steps = [size * 10.0**power for power in powers for size in sizes]
        first = max(place for place, step in enumerate(steps) if step <= low)
        last = next(place for place, step in enumerate(steps) if step >= high and place > first)
        if last - first <= most:
            break
    return steps[first : last + 1]


class Plot(Widget):
    ALLOW_SELECT = False

    def __init__(self, title: str, *, id: str) -> None:
        super().__init__(id=id, classes="box")
        self.border_title = title
        self.chart: Chart | None = None
        self._instead = ""

    def show(self, chart: Chart, instead: str) -> None:
        """`instead` is said if the chart has no points."""
        self.chart = chart if any(series.points for series in chart.series) else None
        self._instead, self.border_title = instead, line(chart.title)
        self.refresh()

    def render(self) -> Content:
        width, height = self.size.width - _MARGIN - 3, self.size.height - 2
        if self.chart is None or width < 8 or height < 2:
            return Content.styled(self._instead, _FAINT)
        return Drawing(self.chart, width, height).content()


class Drawing:
    def __init__(self, chart: Chart, width: int, height: int) -> None:
        self.chart, self.width, self.height = chart, width, height
        points = [point for series in chart.series for point in series.points]
        xs = [point.x for point in points]
        ys = [y for point in points for y in point[1:] if y is not None]
        self._stretch: Callable[[float], float] = float
        if chart.x.scale == "log":
            self.x_ticks, self._stretch = log_ticks(min(xs), max(xs), width // 7), math.log
        else:
            whole = chart.x.scale == "whole"
            self.x_ticks = ticks(min(xs) if whole else min(0, *xs), max(xs), width // 11, whole)

        def span(scale: list[float]) -> int:
            """Ticks that are a whole number of rows apart look evenly spaced."""
            return (height - 1) // (len(scale) - 1) * (len(scale) - 1) or height - 1

        scales = [ticks(min(ys), max(ys), most) for most in range(1, min(height // 2, 10) + 1)]
        self.y_ticks = max(scales, key=lambda scale: span(scale) / (scale[-1] - scale[0]))
        self.span = span(self.y_ticks)
        self.cells: dict[tuple[int, int], tuple[str, str]] = {}
        self._shaded: dict[tuple[int, int], str] = {}

    def content(self) -> Content:
        for series in self.chart.series:
            self._join(series)
            if not series.mark:
                self._shade(series)
        self._marks()
        labels = {round(self._y(tick)): self.chart.y.label(tick) for tick in self.y_ticks}
        lines = []
        for row in range(self.height):
            cells = (self._cell(column, row) for column in range(self.width + 2))
            label = (f"{labels.get(row, ''):>{_MARGIN - 1}} "[:_MARGIN], _FAINT)
            lines.append(Content.assemble(label, ("┤" if row in labels else "│", _AXIS), *cells))
        return Content("\n").join([*lines, *self._x_axis()])

    def _cell(self, column: int, row: int) -> tuple[str, str] | str:
        if shade := self._shaded.get((column, row)):
            stroke, style = self.cells.get((column, row), ("·", f"{shade} 50%"))
            return stroke, f"{style} on {shade} 12%"
        return self.cells.get((column, row), " ")

    def _x(self, x: float) -> float:
        x, first, last = map(self._stretch, (x, self.x_ticks[0], self.x_ticks[-1]))
        return (x - first) / (last - first) * (self.width - 4) + 1

    def _y(self, y: float) -> float:
        share = (y - self.y_ticks[0]) / (self.y_ticks[-1] - self.y_ticks[0])
        return self.height - 1 - share * self.span

    def _join(self, series: Series) -> None:
        dots: dict[tuple[int, int], int] = {}
        placed = [(self._x(x) * 2 + 1, self._y(y) * 4 + 2) for x, y, *_ in series.points]
        for (x0, y0), (x1, y1) in pairwise(placed):
            steps = math.ceil(max(abs(x1 - x0), abs(y1 - y0), 1))
            for step in range(steps + 1):
                x, y = int(x0 + (x1 - x0) * step / steps), int(y0 + (y1 - y0) * step / steps)
                dots[x // 2, y // 4] = dots.get((x // 2, y // 4), 0) | _DOTS[y % 4][x % 2]
        colour = colour_of(series.place)
        self.cells |= {cell: (chr(0x2800 + bits), colour) for cell, bits in dots.items()}

    def _rows(self, point: Point) -> range:
        """Those that its interval covers."""
        if point.low is None or point.high is None:
            return range(0)
        return range(round(self._y(point.high)), round(self._y(point.low)) + 1)

    def _shade(self, series: Series) -> None:
        for point, after in pairwise([*series.points, *series.points[-1:]]):
            for column in range(round(self._x(point.x)), round(self._x(after.x)) + 1):
                cells = ((column, row) for row in self._rows(point))
                self._shaded |= dict.fromkeys(cells, colour_of(series.place))

    def _marks(self) -> None:
        """Runs often tie, and none may hide another: each point has a column, in true order."""
        marked = [(p, s) for s in self.chart.series for p in s.points if s.mark]
        if len(marked) > self.width // 2:
            marked = [(point, series) for point, series in marked if point is series.points[-1]]
        marked.sort(key=lambda pair: pair[0].x)
        columns: list[int] = []
        for place, (point, _) in enumerate(marked):
            column = max(round(self._x(point.x)), columns[-1] + 1 if columns else 0)
            columns.append(min(column, self.width + 2 - len(marked) + place))
        for column, (point, series) in zip(columns, marked, strict=True):
            rows = self._rows(point) if point is series.points[-1] else range(0)
            for row in rows:
                stroke = "┬" if row == rows[0] else "┴" if row == rows[-1] else "│"
                self.cells[column, row] = (stroke, colour_of(series.place))
            mark = (series.mark, f"bold {colour_of(series.place)}")
            self.cells[column, round(self._y(point.y))] = mark

    def _x_axis(self) -> list[Content]:
        rule, labels = ["─"] * (self.width + 2), ""
        for tick in self.x_ticks:
            column, label = round(self._x(tick)), self.chart.x.label(tick)
            rule[column] = "┬"
            start = _MARGIN + 1 + min(column - len(label) // 2, self.width + 2 - len(label))
            if start > len(labels):
                labels = labels.ljust(start) + label
        return [
            Content.styled(f"{' ' * _MARGIN}└{''.join(rule)}", _AXIS),
            Content.styled(labels, _FAINT),
        ]

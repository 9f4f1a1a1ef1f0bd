"""What a run would have scored and cost with the gate at another threshold."""

from collections.abc import Callable, Mapping
from operator import itemgetter
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import Static

from mad_eval.analysis.intervals import Estimate
from mad_eval.analysis.thresholds import GateCurve, GatePoint
from mad_eval.config import Rules
from mad_eval.cost import Unit
from mad_eval.errors import MadError
from mad_eval.report import columns
from mad_eval.report import table as report
from mad_eval.report.charts import Axis, Chart, Point, Series
from mad_eval.store import RunRow
from mad_eval.text import percent, quantity
from mad_eval.tui import readings
from mad_eval.tui.background import background
from mad_eval.tui.screens.exporting import chart_exports, offer_export
from mad_eval.tui.screens.page import BACK, Page
from mad_eval.tui.widgets import report_table
from mad_eval.tui.widgets.comparison_parts import score_axis, tick
from mad_eval.tui.widgets.plot import Plot
from mad_eval.tui.widgets.slider import Slider
from mad_eval.tui.widgets.table import Table
from mad_eval.tui.wording import boxed, line, muted, problem

_TUNED = "A threshold picked here is tuned on these questions: report it on others."


def _threshold(point: GatePoint) -> str:
    return f"{point.threshold:.{2 if round(point.threshold, 2) == point.threshold else 4}f}"


def _table(points: Mapping[str, GatePoint], bounded: bool) -> report.Table[tuple[str, GatePoint]]:
    own: list[report.Column[GatePoint]] = [
        report.Column("Threshold", _threshold),
        report.Column("Gated", lambda point: percent(point.gated)),
        *columns.estimate("Score", lambda p: Estimate(p.score, p.low, p.high), bounded),
        *columns.costs(lambda point: point.cost),
    ]
    shown = [report.Column("", itemgetter(0), words=True), *(c.of(itemgetter(1)) for c in own)]
    return report.Table("", shown, list(points.items()))


class ThresholdScreen(Page):
    TITLE = "Gate"
    AUTO_FOCUS = "Slider"
    HELP = """
        The lead's first answer stands where the gate's value is above the threshold, and
        elsewhere the stored debate counts. No model runs. Costs are for one question. The band is
        the score's 95% interval: a peak that stays within it may well be chance.

        Move the threshold with ← and →, by ten steps with shift, or with the mouse.

        A run that had a gate holds no debates above its own threshold, so that is the highest.
        A run that had none is put behind `mean_prob`; `mad-eval calibrate` tries every gate.
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("e", "export", "Export", tooltip="Export the plots and their points"),
        BACK,
    ]

    def __init__(self, run: RunRow, section: str) -> None:
        super().__init__()
        self.sub_title = f"{run.name} on {section}"
        self._run, self._section = run, section
        self._curve: GateCurve | None = None
        self._points: list[GatePoint] = []
        self._slider = Slider()
        self._table = Table[tuple[str, GatePoint]](
            id="points", cursor=False, empty="Reading the turns…"
        )
        self._scores = Plot("Score against threshold", id="gate-scores")
        self._costs = Plot("Cost against threshold", id="gate-costs")

    def body(self) -> ComposeResult:
        yield boxed(Vertical(self._slider, self._table, id="gate"), "Threshold")
        yield Horizontal(self._scores, self._costs)
        yield Static(muted(_TUNED), id="check")

    @background
    async def on_mount(self) -> None:
        try:
            self._curve, self._points = await self.app.library.work_out(
                [self._run], readings.curve, self._run.id, self._section
            )
        except MadError as error:
            self._table.display = False
            self.query_one("#check", Static).update(problem(str(error)))
            return
        self._slider.steps = len(self._points)
        own = self._curve.highest if self._is_gated else Rules().threshold
        self._slider.position = sum(point.threshold < own for point in self._points)
        self._draw()

    @property
    def _is_gated(self) -> bool:
        return self._run.settings["gate"] != "none"

    @background
    async def action_export(self) -> None:
        if charts := [plot.chart for plot in (self._scores, self._costs) if plot.chart]:
            await offer_export(self.app, chart_exports(charts))

    @on(Slider.Moved)
    def _draw(self) -> None:
        if not (points := self._points) or not (curve := self._curve):
            return
        here = points[self._slider.position]
        as_run = "As it was run" if self._is_gated else "Always debate"
        lowest = "Lead alone" if points[0].gated == 1 else "At its lowest"
        rows = {"● With this gate": here, f"  {lowest}": points[0], f"  {as_run}": points[-1]}
        report_table.show(self._table, _table(rows, curve.bounded))
        title = f"Gate {curve.gate}, threshold {_threshold(here)}"
        self.query_one("#gate").border_title = line(title)
        unit = Unit.known_for([here.cost])

        def chart(axis: Axis, place: Callable[[GatePoint], Point]) -> Chart:
            course = Series(self._run.name, list(map(place, points)), 0)
            mark = Series("chosen", [Point(*place(here)[:2])], 3, "●")
            return Chart([course, mark], Axis(f"{curve.gate} threshold", tick), axis)

        scores = chart(
            score_axis(curve.bounded), lambda p: Point(p.threshold, p.score, p.low, p.high)
        )
        costs = chart(
            Axis(unit.heading, quantity), lambda p: Point(p.threshold, p.cost.amount(unit))
        )
        self._scores.show(scores, "")
        self._scores.border_subtitle = "shaded: 95% interval"
        self._costs.show(costs, "")

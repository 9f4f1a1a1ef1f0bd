"""Whether one run beats another, and at what cost."""

from collections.abc import Sequence
from typing import Any, ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.widgets import Static, Tab, Tabs

from mad_eval.analysis.comparison import Comparison, Difference, SectionComparison, Standing
from mad_eval.analysis.rounds import Dynamics
from mad_eval.analysis.summary import Section
from mad_eval.methods import MAJORITY, REFLECTION, SINGLE
from mad_eval.report.comparison import section_tables
from mad_eval.report.summary import heading
from mad_eval.store import RunRow
from mad_eval.text import counted
from mad_eval.tui import readings
from mad_eval.tui.background import background
from mad_eval.tui.screens.differences import DifferencesScreen
from mad_eval.tui.screens.exporting import chart_exports, comparison_exports, offer_export
from mad_eval.tui.screens.page import BACK, Page
from mad_eval.tui.screens.threshold import ThresholdScreen
from mad_eval.tui.widgets import comparison_parts as parts
from mad_eval.tui.widgets import report_table
from mad_eval.tui.widgets.dialogs import Menu
from mad_eval.tui.widgets.plot import Plot
from mad_eval.tui.widgets.run_details import routes_table, starts_part
from mad_eval.tui.widgets.table import Table
from mad_eval.tui.wording import CAUTION, boxed, line, lines, muted, text

_VIEWS = {"scores": "Scores", "plots": "Plots", "courses": "Routes"}
_EVERY_PAIR = "none"


class CompareScreen(Page):
    TITLE = "Compare"
    AUTO_FOCUS = "#pairs"
    HELP = """
        Runs are compared on the questions that they share, question by question, as by
        mad-eval compare. Costs are for one question, and Time for all. By our reader is the score
        by our own reading of the answers, which forgives their format.

        Each pair is tested with McNemar's exact test or a paired bootstrap, and p is corrected
        for all the pairs by Holm's method. A baseline makes for fewer tests, and so sharper ones.

        Routes and rounds cover all of a run's questions. Changes run from the lead's first
        answer to the verdict.
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("d", "differences", "Differences", tooltip="Read where the pair's runs differ"),
        Binding("g", "threshold", "Gate", tooltip="Move the gate's threshold"),
        Binding("t", "task", "Task", tooltip="Choose another task"),
        Binding("b", "baseline", "Baseline", tooltip="Test each run against one alone"),
        Binding("e", "export", "Export", tooltip="Export the comparison, its plots or scores"),
        Binding("left", "turn(-1)", show=False, tooltip="Previous tab"),
        Binding("right", "turn(1)", show=False, tooltip="Next tab"),
        *(Binding(str(n), f"view({view!r})", show=False) for n, view in enumerate(_VIEWS, 1)),
        BACK,
    ]

    def __init__(self, runs: Sequence[RunRow]) -> None:
        super().__init__()
        self._runs = {run.name: run for run in runs}
        self._places = places = {name: place for place, name in enumerate(self._runs)}
        self._comparison: Comparison | None = None
        self._section: SectionComparison | None = None
        self._baseline: str | None = None
        many = len(runs) > 5
        self._standings = Table[Standing](id="standings", cursor=many)
        self._pairs = Table[Difference](id="pairs")
        self._routes = Table[Any](id="routes", cursor=many)
        self._changes = Table(parts.change_columns(places), id="changes", cursor=many)
        self._costs = Plot("Score against cost", id="by-cost")
        self._rounds = Plot("Score against round", id="by-round")
        self._tabs = Tabs(
            *(Tab(f"{n} {t}", id=f"to-{v}") for n, (v, t) in enumerate(_VIEWS.items(), 1))
        )
        self._tabs.can_focus = False
        for table in (self._standings, self._routes, self._changes):
            table.empty = "Working it out…"

    def body(self) -> ComposeResult:
        yield self._tabs
        with Vertical(id="scores", classes="view -shown"):
            yield boxed(Vertical(self._standings, id="standings-box"), "Scores")
            with boxed(Vertical(id="verdicts"), "Verdicts"):
                yield self._pairs
                yield VerticalScroll(Static(id="verdict"))
        with Vertical(id="plots", classes="view"):
            yield Horizontal(self._costs, self._rounds)
            yield Static(id="key")
        with VerticalScroll(id="courses", classes="view"):
            yield boxed(Vertical(self._routes), "Routes")
            yield boxed(Vertical(self._changes), "What the debate did")

    def on_mount(self) -> None:
        self._compare()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        offered = {
            "differences": bool(self._pairs.rows),
            "threshold": self._section is not None,
            "export": self._section is not None,
            "task": self._comparison is not None and len(self._comparison.sections) > 1,
            "baseline": self._section is not None and len(self._runs) > 2,
        }
        return offered.get(action, True)

    @background
    async def _compare(self) -> None:
        ids = [run.id for run in self._runs.values()]
        self._comparison = found = await self.app.library.work_out(
            self._runs.values(), readings.comparison, ids, self._baseline
        )
        before = self._section and self._section.name
        self._show(next((s for s in found.sections if s.name == before), None))

    def _show(self, section: SectionComparison | None) -> None:
        assert self._comparison
        before = self._section
        self._section = section = section or next(iter(self._comparison.sections), None)
        self._standings.empty = self._routes.empty = self._changes.empty = "Nothing to compare."
        if section:
            scores, gaps = section_tables(section)
            named = {"Run": lambda _, name: parts.run_label(name, self._places)}
            report_table.show(self._standings, scores, named)
            report_table.show(self._pairs, gaps, parts.pair_looks(self._places))
        else:
            self._standings.show(())
            self._pairs.show(())
        self._pairs.display = bool(self._pairs.rows)
        self.refresh_bindings()
        if section is None:
            return
        title = heading(section.name, section.metric, section.filter, section.higher_is_better)
        box = self.query_one("#standings-box")
        box.border_title = line(title)
        box.border_subtitle = muted(counted(section.questions, "question"))
        self.retitle("Compare", section.name)
        self._costs.show(parts.cost_chart(section, self._places), "")
        key = [parts.run_label(standing.label, self._places) for standing in section.standings]
        self.query_one("#key", Static).update(line("   ").join([*key, muted("┬┴ 95% interval")]))
        if before is None or before.name != section.name:
            self._trace(section)

    @background
    async def _trace(self, section: SectionComparison) -> None:
        """The slow part, which reads every turn: a run at a time."""
        routes: dict[str, Section] = {}
        courses: dict[str, Dynamics] = {}
        self._routes.empty = self._changes.empty = "Working it out…"
        self._show_courses(routes, courses)
        for name in (standing.label for standing in section.standings):
            run = self._runs[name]
            routes[name], courses[name] = await self.app.library.work_out(
                [run], readings.course, run.id, section.name
            )
            self._show_courses(routes, courses)

    def _show_courses(self, routes: dict[str, Section], courses: dict[str, Dynamics]) -> None:
        def named(row: Any, name: str) -> Content | str:
            return parts.run_label(name, self._places) if starts_part(row) else ""

        report_table.show(self._routes, routes_table("Run", routes), {"Run": named})
        self._changes.show(list(courses.items()))
        self._rounds.show(parts.round_chart(courses, self._places), "Working it out…")

    @on(Table.Highlighted, "#pairs")
    def _say_verdict(self, event: Table.Highlighted) -> None:
        notes = self._comparison.notes if self._comparison else ()
        said = [text(event.row.verdict)] if event.row else []
        if len(self._runs) == 1:
            said.append(muted("One run has no verdict: mark two or more in the list, with space."))
        said += [text(f"! {note}", CAUTION) for note in notes]
        self.query_one("#verdict", Static).update(lines(said))

    @on(Tabs.TabActivated)
    def _switch_view(self, event: Tabs.TabActivated) -> None:
        for view in self.query(".view"):
            view.set_class(event.tab.id == f"to-{view.id}", "-shown")
        wanted = {"to-scores": self._pairs, "to-courses": self.query_one("#courses")}
        self.set_focus(wanted.get(str(event.tab.id)))

    def action_view(self, view: str) -> None:
        if self._tabs.display:
            self._tabs.active = f"to-{view}"

    def action_turn(self, step: int) -> None:
        views = list(_VIEWS)
        self.action_view(views[(views.index(self._tabs.active[3:]) + step) % len(views)])

    @on(Table.Selected, "#pairs")
    def action_differences(self) -> None:
        if (pair := self._pairs.row) and self._section:
            runs = self._runs[pair.first], self._runs[pair.second]
            self.app.push_screen(DifferencesScreen(runs, self._places, self._section.name))

    @background
    async def action_task(self) -> None:
        sections = {s.name: s for s in self._comparison.sections} if self._comparison else {}
        sizes = {name: f"{section.questions:,}" for name, section in sections.items()}
        if name := await self.app.push_screen_wait(Menu("Task", sizes, "Task", "Shared questions")):
            self._show(sections[name])

    @background
    async def action_baseline(self) -> None:
        entries = {_EVERY_PAIR: "test every pair"} | {
            n: r.method_name for n, r in self._runs.items()
        }
        if name := await self.app.push_screen_wait(Menu("Baseline", entries, "Run", "Method")):
            self._baseline = name if name in self._runs else None
            self._compare()

    @background
    async def action_threshold(self) -> None:
        assert self._section
        runs = [self._runs[standing.label] for standing in self._section.standings]
        # The first has the most to gate: a debate among several agents, with no gate of its own.
        runs = [run for run in runs if run.method != SINGLE]
        runs.sort(key=lambda run: (run.method in (REFLECTION, MAJORITY), _has_gate(run)))
        entries = {run.name: f"{run.method_name}, gate={run.settings['gate']}" for run in runs}
        if not entries:
            return self.app.say("A gate needs a debate to skip: add a run of mad, or of gate=none.")
        name: str | None = runs[0].name
        if len(entries) > 1:
            name = await self.app.push_screen_wait(
                Menu("Move the gate of", entries, "Run", "Method")
            )
        if name:
            self.app.push_screen(ThresholdScreen(self._runs[name], self._section.name))
        return None

    @background
    async def action_export(self) -> None:
        assert self._comparison
        charts = [plot.chart for plot in (self._costs, self._rounds) if plot.chart]
        await offer_export(self.app, comparison_exports(self._comparison) | chart_exports(charts))


def _has_gate(run: RunRow) -> bool:
    return run.settings["gate"] != "none"

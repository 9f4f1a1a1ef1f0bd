"""The columns and charts of a comparison. `places` gives each run's letter, by its name."""

from collections.abc import Mapping

from textual.content import Content

from mad_eval.analysis.comparison import Difference, SectionComparison
from mad_eval.analysis.findings import Outcome
from mad_eval.analysis.rounds import Dynamics
from mad_eval.cost import Unit
from mad_eval.report.charts import Axis, Chart, Point, Series
from mad_eval.text import percent, quantity
from mad_eval.tui.widgets.report_table import Look
from mad_eval.tui.widgets.run_table import LETTERS, letter
from mad_eval.tui.widgets.table import Column
from mad_eval.tui.wording import BAD, FAINT, GOOD, line

Places = Mapping[str, int]

_OUTCOMES = {
    Outcome.BETTER: ("▲", GOOD),
    Outcome.WORSE: ("▼", BAD),
    Outcome.LEVEL: ("=", ""),
    Outcome.UNCLEAR: ("?", FAINT),
}


def run_label(name: str, places: Places) -> Content:
    return letter(places[name]) + " " + line(name)


def pair_looks(places: Places) -> dict[str, Look]:
    def verdict(pair: Difference, words: str) -> Content:
        mark, colour = _OUTCOMES[pair.outcome]
        return line(f"{mark} {words}", colour)

    lettered = dict.fromkeys(("Run", "Against"), lambda _, name: letter(places[name]))
    return {**lettered, "Verdict": verdict}


def change_columns(places: Places) -> list[Column[tuple[str, Dynamics]]]:
    def rescued(found: Dynamics) -> str:
        return f"{found.all_wrong_to_right:,} of {found.all_wrong:,}" if found.all_wrong else "-"

    def last(found: Dynamics, share: str) -> str:
        return percent(getattr(found.rounds[-1], share))

    return [
        Column("Run", lambda row: run_label(row[0], places), 12, grow=1),
        Column("Wrong→right", lambda row: f"{row[1].wrong_to_right:,}", 11, right=True),
        Column("Right→wrong", lambda row: f"{row[1].right_to_wrong:,}", 11, right=True),
        Column("All wrong→right", lambda row: rescued(row[1]), 15, right=True),
        Column("Agreed", lambda row: last(row[1], "agreed"), 6, right=True, drop=1),
        Column("Wrongly", lambda row: last(row[1], "agreed_wrongly"), 7, right=True, drop=2),
    ]


def tick(value: float) -> str:
    return f"{value:z.4g}"


def score_axis(bounded: bool) -> Axis:
    return Axis("Score", (lambda value: tick(100 * value)) if bounded else tick)


def cost_chart(section: SectionComparison, places: Places) -> Chart:
    """With the best unit of cost that is known for every run."""
    unit = Unit.known_for(standing.cost for standing in section.standings)
    series = []
    for standing in section.standings:
        place, score = places[standing.label], standing.score
        point = Point(standing.cost.amount(unit), score.value, score.low, score.high)
        series.append(Series(standing.label, [point], place, LETTERS[place]))
    has_log = all(one.points[0].x > 0 for one in series)
    cost = Axis(f"mean {unit.label}", quantity, "log" if has_log else "linear")
    return Chart(series, cost, score_axis(section.bounded))


def round_chart(courses: Mapping[str, Dynamics], places: Places) -> Chart:
    series = [
        Series(
            name,
            [Point(r.round, r.score, r.low, r.high) for r in course.rounds if r.score is not None],
            places[name],
            LETTERS[places[name]],
        )
        for name, course in courses.items()
    ]
    bounded = all(course.bounded for course in courses.values())
    return Chart(series, Axis("round", tick, "whole"), score_axis(bounded))

"""The columns and charts of a comparison. `places` gives each run's letter, by its name."""

from collections.abc import Mapping, Sequence

from textual.content import Content

from mad_eval.analysis.comparison import Difference, Standing
from mad_eval.analysis.intervals import Estimate
from mad_eval.analysis.loaded import UNITS, cost_unit
from mad_eval.analysis.rounds import Dynamics, RoundLine
from mad_eval.analysis.text import dollars_text, duration, p_text, percent, quantity, score_text
from mad_eval.tui.themes import colour_of
from mad_eval.tui.widgets.plot import Chart, Series
from mad_eval.tui.widgets.run_table import LETTERS, letter
from mad_eval.tui.widgets.table import Column
from mad_eval.tui.wording import BAD, FAINT, GOOD, line, muted

Places = Mapping[str, int]

_OUTCOMES = {
    "better": ("▲ better", GOOD),
    "worse": ("▼ worse", BAD),
    "level": ("= level", ""),
    "unclear": ("? can't tell", FAINT),
}


def run_label(name: str, places: Places) -> Content:
    return letter(places[name]) + " " + line(name)


def interval(estimate: Estimate, signed: bool = False) -> str:
    if estimate.low is None:
        return "too few questions"
    return f"{score_text(estimate.low, signed)} to {score_text(estimate.high, signed)}"


def standing_columns(places: Places) -> list[Column[Standing]]:
    return [
        Column(
            "Run", lambda s: run_label(s.label, places), min(max(map(len, places)) + 2, 30), grow=1
        ),
        Column("Score", lambda s: line(score_text(s.score.value), "bold"), 6, right=True),
        Column("95% interval", lambda s: muted(interval(s.score)), 17),
        Column("Reader", lambda s: score_text(s.reader_score), 6, right=True, drop=2),
        Column("Calls", lambda s: f"{s.calls:.1f}", 5, right=True, drop=3),
        Column("Tokens", lambda s: quantity(s.tokens), 7, right=True),
        Column("FLOPs", lambda s: quantity(s.flops), 7, right=True),
        Column("Dollars", lambda s: dollars_text(s.dollars), 7, right=True, drop=4),
        Column("Time", lambda s: duration(s.seconds), 7, right=True, drop=1),
    ]


def pair_columns(places: Places) -> list[Column[Difference]]:
    def pair(difference: Difference) -> Content:
        return letter(places[difference.second]) + " − " + letter(places[difference.first])

    def cost(difference: Difference) -> str:
        return "-" if difference.cost_ratio is None else f"{difference.cost_ratio:.2f}×"

    return [
        Column("Pair", pair, 5),
        Column("Verdict", lambda d: line(*_OUTCOMES[d.outcome]), 12, grow=1),
        Column("Gap", lambda d: score_text(d.difference.value, True), 7, right=True),
        Column("95% interval", lambda d: muted(interval(d.difference, True)), 18),
        Column("p, Holm", lambda d: p_text(d.p_holm), 7, right=True),
        Column("Won:lost", lambda d: f"{d.wins}:{d.losses}", 9, right=True, drop=2),
        Column("Cost", cost, 6, right=True, drop=1),
    ]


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


def _whisker(score: Estimate | RoundLine) -> tuple[float, float] | None:
    return None if score.low is None or score.high is None else (score.low, score.high)


def tick(value: float) -> str:
    return f"{value:z.4g}"


def cost_chart(standings: Sequence[Standing], places: Places) -> tuple[Chart, str]:
    """With the best unit of cost that is known for every run."""
    unit = cost_unit(standings)
    series = []
    for standing in standings:
        place, score = places[standing.label], standing.score
        point = (getattr(standing, unit), score.value)
        series.append(Series([point], colour_of(place), LETTERS[place], _whisker(score)))
    return Chart(series, quantity, tick), UNITS[unit]


def round_chart(courses: Mapping[str, Dynamics], places: Places) -> Chart:
    series = [
        Series(
            [(after.round, after.score) for after in course.rounds if after.score is not None],
            colour_of(places[name]),
            LETTERS[places[name]],
            _whisker(course.rounds[-1]),
        )
        for name, course in courses.items()
    ]
    return Chart(series, tick, tick, whole_x=True)

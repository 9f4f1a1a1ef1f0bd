import csv
import json
import re

from hypothesis import example, given
from hypothesis import strategies as st

from mad_eval.analysis import compare, disagreements, gate_curve, load_run
from mad_eval.report.charts import Axis, Chart, Point, Series
from mad_eval.text import interval_text, score_text
from mad_eval.tui import background
from mad_eval.tui.widgets.plot import Drawing
from tests.synthetic import Suite, add_run
from tests.tui.driving import LARGE, driven, using


def pairs(user):
    return list(map("".join, re.findall(r"([ABC]) +([ABC]) +[-+]", user.sees)))


def runs(store, *names):
    return [store.run(name) for name in names]


@driven
async def test_marked_runs_get_the_figures_and_verdict_of_the_command_line(store):
    gsm8k, mmlu = compare(store, ["gated", "vote"]).sections
    async with using(LARGE) as user:
        await user.press("space", "down", "space", "c")
        for section in (gsm8k, mmlu):
            assert section.differences[0].verdict[:70] in user.sees
            assert all(score_text(s.score.low, True) in user.sees for s in section.standings)
            await user.press("t", "down", "enter")


@driven
async def test_a_baseline_leaves_only_its_own_pairs(store):
    async with using(runs=runs(store, "single", "vote", "debate")) as user:
        assert pairs(user) == ["BA", "CA", "CB"]
        await user.press("b", "down", "enter")
        assert pairs(user) == ["BA", "CA"]


@driven
async def test_runs_with_nothing_in_common_say_why(store):
    async with using(runs=runs(store, "halted", "chess", "awkward")) as user:
        await user.press("d", "g", "e", "2", "3", "1")
        assert "Nothing to compare." in user.sees
        assert "halted is unfinished" in user.sees


@driven
async def test_differing_questions_open_side_by_side(store):
    found = disagreements(load_run(store, "single"), load_run(store, "debate"), "gsm8k")
    won = [difference for difference in found if difference.second_is_better]
    async with using(runs=runs(store, "single", "debate")) as user:
        await user.press("enter")
        assert f"{len(found)} questions" in user.sees
        await user.press("f", "j")
        assert f"{len(won)} questions won by B" in user.sees
        shown = [view.transcript.debate for view in user.app.screen.views]
        assert shown == [won[1].first, won[1].second]


@driven
async def test_the_threshold_moves_by_key_and_by_mouse(store):
    curve = gate_curve(load_run(store, "debate"), "gsm8k")

    def row(user):
        return next(line for line in user.sees.split("\n") if "With this gate" in line)

    async with using(runs=runs(store, "single", "debate")) as user:
        await user.press("g", "shift+left", "right")
        assert "0.71" in row(user)
        assert score_text(curve.at(0.71).score, True) in row(user)
        await user.pilot.click("Slider", offset=(0, 0))
        await user.settle()
        assert "100%" in row(user)


@driven
async def test_exports_are_written_where_asked(store, tmp_path):
    async with using(runs=runs(store, "single", "debate")) as user:
        await user.press("e", *["down"] * 3, "enter", "e", *["down"] * 4, "tab")
        await user.press("backspace")
        await user.type("json")
        await user.press("enter")
        assert "Wrote mad_exports/comparison_" in user.told
    [table], [whole] = tmp_path.glob("mad_exports/*.csv"), tmp_path.glob("json/*.json")
    rows = list(csv.DictReader(table.read_text().splitlines()))
    standing = compare(store, ["single", "debate"]).sections[0].standings[1]
    assert (rows[1]["run"], float(rows[1]["score"])) == ("debate", standing.score.value)
    assert json.loads(whole.read_text())["sections"][0]["name"] == "gsm8k"


@driven
async def test_a_child_process_gives_the_same_figures_and_errors(store, monkeypatch):
    async with using(runs=runs(store, "single", "debate")) as user:
        by_thread = user.sees
        await user.press("escape")
        monkeypatch.setattr(background, "_LARGE", 0)
        user.app.compare(runs(store, "single", "debate"))
        await user.settle()
        assert user.sees == by_thread
        with store.database.writing() as sql:
            sql.execute("UPDATE turns SET confidence = NULL")
        await user.press("g")
        assert "its lead gave no token probabilities" in user.sees


_figures = st.floats(-1e15, 1e15).map(lambda value: round(value, 6))


def drawn(points, width, height, scale="linear"):
    series = [
        Series("", [Point(x, y, y, y)], 0, mark)
        for (x, y), mark in zip(points, "ABCDE", strict=False)
    ]
    chart = Chart(series, Axis("", lambda _: "x", scale), Axis("", lambda _: "y"))
    return Drawing(chart, width, height).content().plain.split("\n")


@given(
    st.lists(st.tuples(_figures.map(lambda x: abs(x) + 1), _figures), min_size=1, max_size=5),
    st.integers(8, 90),
    st.integers(2, 40),
    st.sampled_from(["linear", "log"]),
)
@example([(1.7, 1), (5, 2), (17, 3), (6.5, 4), (300, 5)], 45, 20, "linear")
def test_a_chart_keeps_its_size_and_its_runs_in_true_order(points, width, height, scale):
    rows = drawn(points, width, height, scale)
    assert len(rows) == height + 2
    columns = {mark: row.index(mark) for row in rows for mark in "ABCDE" if mark in row}
    by_cost = sorted(zip("ABCDE", points, strict=False), key=lambda pair: pair[1][0])
    assert sorted(columns, key=columns.get) == [mark for mark, _ in by_cost]


def test_equal_ratios_are_equally_far_apart_on_a_log_axis():
    row = next(row for row in drawn([(1, 0), (10, 0), (100, 0)], 64, 5, "log") if "A" in row)
    assert row.index("B") - row.index("A") == row.index("C") - row.index("B")


@driven
async def test_a_gate_opens_at_its_own_threshold_with_its_name_and_band(store, tmp_path):
    add_run(store, "own", "mad_down", threshold=0.87, figures=True)
    point = gate_curve(load_run(store, "own")).at(0.87)
    async with using(runs=runs(store, "own", "single")) as user:
        await user.press("g")
        assert "Gate mean_prob, threshold 0.87" in user.sees
        assert interval_text(point, True) in user.sees
        assert "·····" in user.sees
        await user.press("e", "enter")
    assert {path.suffix for path in tmp_path.glob("mad_exports/*")} == {".png", ".pdf", ".csv"}
    [points] = tmp_path.glob("mad_exports/*.csv")
    assert f"own,0.87,{point.score},{point.low},{point.high}" in points.read_text()


@driven
async def test_a_large_cost_ratio_and_a_long_legend_are_whole(store):
    names = [f"a sweep/gsm8k/mad/n_agents={n}" for n in (2, 30, 60)]
    for name, agents in zip(names, (2, 30, 60), strict=True):
        add_run(store, name, "mad", Suite("gsm8k", 3), n_agents=agents, rounds=3, stop="never")
    async with using(runs=runs(store, "single", *names)) as user:
        for size in ((160, 40), (120, 40), (80, 24)):
            await user.pilot.resize_terminal(*size)
            await user.settle()
            assert len(re.findall(r"\d\.\d\d× FLOPs", user.sees)) >= 5
        await user.press("2")
        assert all(name in " ".join(user.sees.split()) for name in (*names, "95% interval"))

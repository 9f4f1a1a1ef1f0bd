"""The manual's tables are those that the committed outcomes give."""

from pathlib import Path

import pytest

from benchmarks import outcomes, study
from mad_eval.sweep import Axis
from tests.sweep.world import models, run

RESULTS = Path(__file__).parents[1] / "docs" / "results.md"


@pytest.mark.parametrize("name", study.TABLES)
def test_a_table_in_the_manual_is_rebuilt_with_no_model(name):
    assert study.TABLES[name]() in RESULTS.read_text()


def test_saved_outcomes_give_each_cells_score_and_cost(tmp_path):
    report = run(
        models({"parameters": 10**9}),
        name="kept",
        methods=["mad_single", "mad_down"],
        grid=[Axis("threshold", [0.7, 0.9])],
        sample=20,
    )
    outcomes.save(report.folder, tmp_path)
    cells = ["mad_single", "mad_down threshold=0.7", "mad_down threshold=0.9"]
    for cell, line in zip(cells, report.tasks[0].lines, strict=True):
        kept = outcomes.load("kept", cell, tmp_path)
        assert len(kept) == 20
        assert kept.score.mean() == pytest.approx(line.standing.score.value)
        assert kept.gflops.mean() * 1e9 == pytest.approx(line.standing.cost.flops)
        assert ("route" in kept) == (cell != "mad_single")

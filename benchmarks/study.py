"""The study's outcomes, kept apart from its turns, and the tables that are made from them.

    python -m benchmarks.study save SWEEP_FOLDER...    # writes docs/outcomes/NAME.csv
    python -m benchmarks.study table NAME [--against LABEL]

A file has a row for each question and two columns for each cell: its score, and its GFLOPs.
"""

import argparse
from pathlib import Path

import pandas as pd

from mad_eval.analysis.intervals import estimate, paired_test
from mad_eval.frames import questions_frame
from mad_eval.report.table import Column, Table
from mad_eval.store import Store
from mad_eval.sweep.journal import Journal
from mad_eval.sweep.verdicts import in_order
from mad_eval.text import estimate_text

OUTCOMES = Path(__file__).parents[1] / "docs" / "outcomes"
COST = ": GFLOPs"


def save(folder: Path) -> None:
    journal, tasks = Journal.read(folder), {}
    with Store(journal.store) as store:
        for cell in in_order(journal.cells):
            rows = questions_frame(store, cell.runs[0].id).astype({"task": str})
            rows = rows.set_index(["task", "doc_id"])
            own = {cell.label: rows.score.round(4), cell.label + COST: (rows.flops / 1e9).round()}
            tasks.setdefault(cell.task, {}).update(own)
    OUTCOMES.mkdir(exist_ok=True)
    outcomes = pd.concat(map(pd.DataFrame, tasks.values()))
    outcomes.to_csv(OUTCOMES / f"{folder.name}.csv", float_format="%.10g")


def table(name: str, against: str | None = None) -> str:
    """Scores; or with a label, each cell's gap to that one and its share of that one's FLOPs."""
    outcomes = pd.read_csv(OUTCOMES / f"{name}.csv")
    labels = [label for label in outcomes.columns[2:] if not label.endswith(COST)]
    columns = [Column("", str, words=True)]
    for task, rows in outcomes.groupby("task", sort=False):
        scores, costs = {}, {}
        for label in (label for label in labels if rows[label].notna().all()):
            bounded, cost = rows[label].between(0, 1).all(), rows[label + COST].mean()
            if against is None:
                scores[label] = estimate_text(estimate(rows[label]), bounded)
                costs[label] = f"{cost / 1000:.1f}"
            elif label != against:
                gap = paired_test(rows[against], rows[label]).difference
                scores[label] = estimate_text(gap, bounded, signed=True)
                costs[label] = f"{cost / rows[against + COST].mean():.0%}"
        columns.append(Column(f"{task} ({len(rows)})", scores.get, words=True))
        columns.append(Column("Cost" if against else "TFLOPs", costs.get))
    return Table("", columns, [label for label in labels if label != against]).markdown()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["save", "table"])
    parser.add_argument("names", nargs="+")
    parser.add_argument("--against")
    options = parser.parse_args()
    for name in options.names:
        if options.command == "save":
            save(Path(name))
        else:
            print(table(name, options.against))


if __name__ == "__main__":
    main()

"""Each question's outcome and cost in a sweep, kept apart from the sweep's turns.

    python -m benchmarks.outcomes SWEEP_FOLDER...

It writes docs/outcomes/NAME.csv for each: a row for each question, and for each cell its score and
GFLOPs, and its route and gate value if it has a gate.
"""

import sys
from pathlib import Path

import pandas as pd

from mad_eval.frames import questions_frame
from mad_eval.store import Store
from mad_eval.sweep.cells import details_text
from mad_eval.sweep.journal import Journal

FOLDER = Path(__file__).parents[1] / "docs" / "outcomes"


def save(sweep: Path, folder: Path = FOLDER) -> None:
    """Of the first seed."""
    journal = Journal.read(sweep)
    tasks: dict[str, dict[str, pd.DataFrame]] = {}
    with Store(journal.store) as store:
        for cell in journal.cells:
            rows = questions_frame(store, cell.runs[0].id).astype({"task": str})
            rows = rows.assign(gflops=(rows.flops / 1e9).round()).set_index(["task", "doc_id"])
            gated = ["route", "gate_value"] if rows.gate_value.notna().any() else []
            name = f"{cell.method} {details_text(cell.details)}".strip()
            tasks.setdefault(cell.task, {})[name] = rows[["score", "gflops", *gated]]
    outcomes = pd.concat(pd.concat(cells, axis=1) for cells in tasks.values())
    folder.mkdir(exist_ok=True)
    outcomes.to_csv(folder / f"{sweep.name}.csv", float_format="%.6g")


def load(sweep: str, cell: str, folder: Path = FOLDER) -> pd.DataFrame:
    """A cell's outcomes, by task and row."""
    outcomes = pd.read_csv(folder / f"{sweep}.csv", header=[0, 1], index_col=[0, 1])
    return outcomes[cell].dropna(subset="score")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        save(Path(argument))

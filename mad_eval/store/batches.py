"""A run that grows by batches of questions."""

import json

from mad_eval.store.pooled_results import Part, pooled_results
from mad_eval.store.removal import RUN_TABLES, remove_rows
from mad_eval.store.store import Store
from mad_eval.store.tallies import keep_tally


def absorb(store: Store, run: str, batch: str) -> None:
    """Move a finished run into one with the same settings and other `--samples`."""
    with store.database.writing() as sql:
        whole, part = store.run(run), store.run(batch)
        results = pooled_results([Part.of(store, whole.id), Part.of(store, part.id)])
        samples = dict(whole.harness["samples"])
        for task, rows in part.harness["samples"].items():
            samples[task] = sorted([*samples.get(task, ()), *rows])
        parts = [*whole.parts, part.id]
        sql.execute(
            "UPDATE runs SET harness = ?, results = ?, questions = questions + ?, "
            "seconds = seconds + ?, updated = ? WHERE id = ?",
            (
                json.dumps(whole.harness | {"samples": samples, "parts": parts}),
                *(json.dumps(results), part.questions, part.seconds, part.updated, whole.id),
            ),
        )
        for table in RUN_TABLES:
            sql.execute(f"UPDATE OR IGNORE {table} SET run = ? WHERE run = ?", (whole.id, part.id))
        remove_rows(sql, part.id)
        keep_tally(sql, whole.id)

"""Joining runs that had the same settings and different `--samples`."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any

from mad_eval.identity.runs import RunIdentity
from mad_eval.records import digest
from mad_eval.store.pooled_results import Part, pooled_results
from mad_eval.store.removal import RUN_TABLES, remove_rows
from mad_eval.store.rows import RunRow, TaskRow
from mad_eval.store.store import Store
from mad_eval.store.tallies import keep_tally
from mad_eval.store.transfer import columns

_OWN_HARNESS = {"samples", "parts", "command", "folder"}
_MOST_CAUSES = 5


@dataclass(frozen=True)
class Joined:
    id: str
    name: str
    questions: int
    parts: tuple[str, ...]
    """The names of the runs that went into it, which stay in the store."""


@dataclass(frozen=True)
class Joining:
    joined: tuple[Joined, ...]
    notes: tuple[str, ...]
    """Why a run with `--samples` stayed out."""


@dataclass(frozen=True)
class _Shard:
    row: RunRow
    tasks: dict[str, TaskRow]
    documents: set[tuple[str, int]]
    identity: RunIdentity
    configs: dict[str, Any]
    """Each task's, less the metadata, into which the harness merges the model's arguments."""


def join_shards(store: Store) -> Joining:
    """Add one whole run for each set of finished shards. It replaces one made of fewer."""
    joined, notes = [], []
    # One transaction, since each job of a cluster may merge as it ends.
    with store.database.writing() as sql:
        rows = [r for r in store.runs() if r.harness.get("samples") and not r.settings.get("sweep")]
        sets = _sets(sorted((_shard(store, r) for r in rows), key=lambda s: -len(s.documents)))
        chosen = []
        for alike in sets:
            taken, outgrown, refusals = _choose(alike)
            notes += refusals
            chosen.append(taken)
            if len(taken) > 1:
                joined.append(_join(store, sql, taken))
                outgrown += taken
            for shard in outgrown:
                if "parts" in shard.row.harness:
                    remove_rows(sql, shard.row.id)
    return Joining(tuple(joined), (*notes, *_kept_apart(chosen)))


def _sets(shards: Sequence[_Shard]) -> list[list[_Shard]]:
    """Those that may be parts of one run."""
    sets: list[list[_Shard]] = []
    for shard in shards:
        fitting = (alike for alike in sets if not any(_differences(shard, s) for s in alike))
        if (found := next(fitting, None)) is None:
            sets.append(found := [])
        found.append(shard)
    return sets


def _choose(shards: Sequence[_Shard]) -> tuple[list[_Shard], list[_Shard], list[str]]:
    """The shards to join, largest first; those that they already hold; and why not the rest."""
    taken: list[_Shard] = []
    held, refusals = [], []
    for shard in shards:
        name = shard.row.name
        overlapping = [other for other in taken if shard.documents & other.documents]
        if shard.row.status != "finished":
            if len(shards) > 1:
                refusals.append(
                    f"{name} is not joined: it is unfinished; resume it, then merge again."
                )
        elif set(shard.row.parts) <= {part for other in taken for part in other.row.parts}:
            held.append(shard)
        elif overlapping:
            refusals.append(
                f"{name} is not joined: it repeats questions of {overlapping[0].row.name}."
            )
        else:
            taken.append(shard)
    return taken, held, refusals


def _kept_apart(sets: Sequence[Sequence[_Shard]]) -> Iterator[str]:
    """Sets of one method that hold different rows of a task were likely meant to be one run."""
    for earlier, later in combinations(filter(None, sets), 2):
        rows = [set().union(*(shard.documents for shard in alike)) for alike in (earlier, later)]
        if earlier[0].row.method != later[0].row.method or rows[0] & rows[1]:
            continue
        for one, other in product(earlier, later):
            if one.tasks.keys() & other.tasks.keys() and (causes := _differences(one, other)):
                apart = f"{other.row.name} is kept apart from {one.row.name}"
                yield f"{apart}: they differ in {', '.join(causes)}."
                break


def _shard(store: Store, row: RunRow) -> _Shard:
    tasks = {task.name: task for task in store.tasks(row.id)}
    query = "SELECT task, doc_id FROM debates WHERE run = ?"
    configs = (store.results(row.id) or {}).get("configs", {})
    configs = {name: config | {"metadata": None} for name, config in configs.items()}
    documents = set(store.database.read(query, row.id))
    return _Shard(row, tasks, documents, RunIdentity.of(row.settings, row.models), configs)


def _differences(shard: _Shard, other: _Shard) -> list[str]:
    ours, theirs = shard.row.harness, other.row.harness
    causes = shard.identity.differences(other.identity)
    causes += [
        "lm-eval's version" if name == "version" else name
        for name in ours | theirs
        if name not in _OWN_HARNESS and ours.get(name) != theirs.get(name)
    ]
    for name in sorted(shard.tasks.keys() & other.tasks.keys()):
        one, two = shard.tasks[name], other.tasks[name]
        parts = one.identity.differences(two.identity)
        parts += [p for p in ("version", "reader") if getattr(one, p) != getattr(two, p)]
        # Format 1 has no identity for a task, only the harness's config.
        if not (one.identity.prompt and two.identity.prompt):
            parts += ["config"] * (shard.configs.get(name) != other.configs.get(name))
        causes += [f"the {part} of {name}" for part in parts]
    return causes[:_MOST_CAUSES]


def _join(store: Store, sql: sqlite3.Connection, shards: Sequence[_Shard]) -> Joined:
    rows = sorted((shard.row for shard in shards), key=lambda row: row.started)
    parts = sorted(part for row in rows for part in row.parts)
    id = digest(parts)[:8]
    samples = defaultdict(list)
    for task, doc_id in sorted(document for shard in shards for document in shard.documents):
        samples[task].append(doc_id)
    harness = {name: value for name, value in rows[0].harness.items() if name not in _OWN_HARNESS}
    results = pooled_results([Part.of(store, row.id) for row in rows])
    earlier = next((row for row in rows if "parts" in row.harness), None)
    stem = (rows[0].settings.get("name") or "").rstrip("0123456789").rstrip("-_. ")
    wanted = f"{stem or rows[0].method_name}-joined"
    name = earlier.name if earlier else store.free_name(wanted)
    questions = sum(row.questions for row in rows)
    sql.execute(
        """INSERT INTO runs SELECT ?, ?, method, status, NULL, ?, settings, models, ?, ?, ?,
            started, ?, ?, host, pid FROM runs WHERE id = ?""",
        (
            *(id, name, digest(parts), json.dumps(harness | {"samples": samples, "parts": parts})),
            *(json.dumps(results), questions, max(row.updated for row in rows)),
            *(sum(row.seconds for row in rows), rows[0].id),
        ),
    )
    for table in RUN_TABLES:
        others = ", ".join(column.name for column in columns(store, table)[1:])
        sql.executemany(
            f"INSERT OR IGNORE INTO {table} SELECT ?, {others} FROM {table} WHERE run = ?",
            [(id, row.id) for row in rows],
        )
    keep_tally(sql, id)
    return Joined(id, name, questions, tuple(row.name for row in rows))

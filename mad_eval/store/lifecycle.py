"""A run's own row, from its start or resumption to its scores."""

import json
import os
import secrets
import socket
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

lazy from filelock import BaseFileLock

from mad_eval.errors import MadError
from mad_eval.methods import method_name
from mad_eval.store.ownership import claim
from mad_eval.store.rows import DebateId, Result, Status, TaskRow
from mad_eval.store.store import ONE_DEBATE, Store
from mad_eval.store.tallies import keep_tally


@dataclass(frozen=True)
class RunPlan:
    name: str | None
    method: str
    fingerprint: str
    """Equal for commands that ask the same models the same questions in the same way."""
    settings: dict[str, Any]
    models: list[dict[str, Any]]
    harness: dict[str, Any]
    tasks: list[TaskRow]
    questions: int


@dataclass(frozen=True)
class OwnedRun:
    id: str
    resumed: bool
    lock: BaseFileLock | None


def begin(store: Store, plan: RunPlan, resume: bool) -> OwnedRun:
    """Take over the newest matching run that was left unfinished, or start a new one."""
    owned = _abandoned(store, plan) if resume else None
    if owned is None:
        run = secrets.token_hex(4)
        owned = OwnedRun(run, False, claim(store.path, run))
    now = time.time()
    with store.database.writing() as sql:
        method = method_name(plan.method, plan.settings.get("protocol"))
        name = store.free_name(plan.name or f"{method}-{owned.id[:4]}")
        if owned.resumed and plan.name in (None, (row := store.run(owned.id)).settings.get("name")):
            name = row.name
        sql.execute(
            "INSERT INTO runs VALUES (?, ?, ?, 'running', NULL, ?, ?, ?, ?, NULL, ?, ?, ?, 0, ?, ?)"
            " ON CONFLICT (id) DO UPDATE SET status = 'running', error = NULL,"
            " name = excluded.name, settings = excluded.settings, models = excluded.models,"
            " harness = excluded.harness, host = excluded.host, pid = excluded.pid",
            (
                *(owned.id, name, plan.method, plan.fingerprint),
                *map(json.dumps, (plan.settings, plan.models, plan.harness)),
                *(plan.questions, now, now, socket.gethostname(), os.getpid()),
            ),
        )
        # Replies stay, and the debates are played again from them with today's readers and rules.
        for table in ("tasks", "debates", "turns"):
            sql.execute(f"DELETE FROM {table} WHERE run = ?", (owned.id,))
        sql.executemany(
            "INSERT INTO tasks VALUES (?, ?, ?, ?, ?, ?, NULL, NULL, 1, ?)",
            [
                (
                    *(owned.id, t.name, t.version, t.multiple_choice, t.reader),
                    *map(json.dumps, (t.groups, t.identity._asdict())),
                )
                for t in plan.tasks
            ],
        )
    return owned


def set_status(store: Store, run: str, status: Status, error: str | None = None) -> None:
    with store.database.writing() as sql:
        sql.execute(
            "UPDATE runs SET status = ?, error = ?, updated = ? WHERE id = ?",
            (status, error, time.time(), run),
        )


def rename(store: Store, run: str, name: str) -> None:
    if not (name := name.strip()) or not name.isprintable():
        raise MadError("a run's name needs one line of visible characters")
    with store.database.writing() as sql:
        if store.database.read("SELECT 1 FROM runs WHERE ? IN (name, id) AND id != ?", name, run):
            raise MadError(f"another run is called {name}: choose another name")
        sql.execute("UPDATE runs SET name = ? WHERE id = ?", (name, run))


def lacking_gold(store: Store, run: str) -> list[DebateId]:
    """Among the debates that have ended."""
    query = "SELECT run, task, doc_id, repeat FROM debates WHERE run = ? AND route IS NOT NULL"
    return list(map(DebateId._make, store.database.read(f"{query} AND gold IS NULL", run)))


def save_gold(store: Store, run: str, golds: Iterable[tuple[DebateId, str]]) -> None:
    with store.database.writing() as sql:
        sql.executemany(
            f"UPDATE debates SET gold = ? WHERE {ONE_DEBATE}",
            ((gold, *debate) for debate, gold in golds),
        )
        sql.execute("UPDATE runs SET updated = ? WHERE id = ?", (time.time(), run))


def save_headline(store: Store, run: str, task: str, metric: str, filter: str, up: bool) -> None:
    with store.database.writing() as sql:
        sql.execute(
            "UPDATE tasks SET metric = ?, filter = ?, higher_is_better = ? "
            "WHERE run = ? AND name = ?",
            (metric, filter, up, run, task),
        )


def save_scores(
    store: Store,
    verdicts: Iterable[tuple[DebateId, str | None, str, Result]],
    turns: Iterable[tuple[DebateId, int, Result]],
) -> None:
    """Verdicts come with their gold answers and targets, and turns with their numbers."""
    scored = "score = ?, reader_score = ?, metrics = ?"
    with store.database.writing() as sql:
        sql.executemany(
            f"UPDATE debates SET gold = ?, target = ?, {scored} WHERE {ONE_DEBATE}",
            ((*gold, r.score, r.reader_score, r.metrics, *debate) for debate, *gold, r in verdicts),
        )
        sql.executemany(
            f"UPDATE turns SET {scored} WHERE {ONE_DEBATE} AND number = ?",
            ((r.score, r.reader_score, r.metrics, *debate, number) for debate, number, r in turns),
        )


def finish(store: Store, run: str, results: str) -> None:
    """Mark the run finished, with the harness's results as JSON."""
    with store.database.writing() as sql:
        sql.execute(
            "UPDATE runs SET status = 'finished', results = ?, updated = ? WHERE id = ?",
            (results, time.time(), run),
        )
        keep_tally(sql, run)


def _abandoned(store: Store, plan: RunPlan) -> OwnedRun | None:
    """The one with the plan's very settings if there is such, else with its name."""
    query = "SELECT id FROM runs WHERE fingerprint = ? AND status != 'finished'"
    order = "ORDER BY settings = ? DESC, json_extract(settings, '$.name') IS ? DESC, started DESC"
    found = store.database.read(
        f"{query} {order}", plan.fingerprint, json.dumps(plan.settings), plan.name
    )
    for (run,) in found:
        if lock := claim(store.path, run):
            if (run,) in store.database.read(query, plan.fingerprint):
                return OwnedRun(run, True, lock)
            lock.release()
    return None

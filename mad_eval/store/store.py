"""Reading a store."""

import json
from collections.abc import Callable, Sequence
from dataclasses import fields
from itertools import count
from pathlib import Path
from typing import Any, Self

from mad_eval.errors import MadError, suggest
from mad_eval.identity.tasks import TaskIdentity
from mad_eval.records import Logprobs, Message, Prompt, Reply
from mad_eval.store.database import Database, store_path
from mad_eval.store.ownership import is_live
from mad_eval.store.packing import unpack
from mad_eval.store.rows import DebateId, DebateRow, RunRow, TaskRow, TurnRow

ONE_DEBATE = "run = ? AND task = ? AND doc_id = ? AND repeat = ?"
_RUNS = f"SELECT {', '.join(field.name for field in fields(RunRow))} FROM runs"
_TASKS = f"SELECT {', '.join(field.name for field in fields(TaskRow))} FROM tasks"
_DEBATES = f"SELECT {', '.join(DebateRow._fields)} FROM debates"
_TURNS = f"SELECT {', '.join(TurnRow._fields)} FROM turns"


def _provisional(table: str, columns: Sequence[str], gold: str) -> str:
    score = f"""coalesce(score, CASE
        WHEN run IN (SELECT id FROM runs WHERE status != 'finished') AND {gold} IS NOT NULL
        THEN 0.0 + (answer IS {gold} OR same_answer(
            (SELECT reader FROM tasks WHERE (run, name) = (own.run, own.task)), answer, {gold}))
        END) AS score"""
    shown = ", ".join(score if name == "score" else name for name in (*columns, "metrics"))
    return f"CREATE TEMP VIEW {table} AS SELECT {shown} FROM main.{table} AS own"


_GOLD_OF_TURN = """(SELECT gold FROM main.debates WHERE own.kind = 'answer'
    AND (run, task, doc_id, repeat) = (own.run, own.task, own.doc_id, own.repeat))"""
_PROVISIONAL = (
    _provisional("debates", (*DebateRow._fields, "question"), "gold"),
    _provisional("turns", TurnRow._fields, _GOLD_OF_TURN),
)


class Store:
    """The store at `path`, else `MAD_STORE`, else `mad_runs/runs.db`. `run` means a run's id."""

    def __init__(
        self,
        path: str | Path | None = None,
        create: bool = False,
        read_only: bool = False,
        patience: float | None = None,
    ) -> None:
        """A store of an earlier format is upgraded, unless it is `read_only`.

        `patience` is the seconds to wait for another process's lock, if not the usual.
        """
        self.path = store_path(path)
        self.database = Database(self.path, create, read_only, patience)
        self._read = self.database.read
        self.provisional = False
        """Whether `show_provisional` has been called."""

    def close(self) -> None:
        self.database.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def show_provisional(self, same: Callable[[str, str | None, str | None], bool]) -> None:
        """From now on, an unfinished run's answers read as scored against their gold ones.

        `same` takes a reader's name and two answers. The scores are views that hide the tables
        from this connection alone, so they reach no file, and it can no longer write debates.
        """
        connection = self.database.connection
        connection.create_function("same_answer", 3, same, deterministic=True)
        [(read_only,)] = self._read("PRAGMA query_only")
        self._read("PRAGMA query_only = OFF")
        for view in _PROVISIONAL:
            self._read(view)
        self._read(f"PRAGMA query_only = {read_only}")
        self.provisional = True

    def runs(self) -> list[RunRow]:
        """Newest first."""
        return [self._run(row) for row in self._read(f"{_RUNS} ORDER BY started DESC")]

    def run(self, name_or_id: str) -> RunRow:
        rows = self._read(f"{_RUNS} WHERE id = ?1 OR name = ?1", name_or_id)
        if len(rows) > 1:
            ids = ", ".join(row[0] for row in rows)
            raise MadError(f"{len(rows)} runs are called {name_or_id}: give one of the ids {ids}")
        if not rows:
            names = [name for (name,) in self._read("SELECT name FROM runs")]
            hint = suggest(name_or_id, names) if names else "it holds no runs"
            raise MadError(f"no run {name_or_id} in {self.path}: {hint}")
        return self._run(rows[0])

    def results(self, run: str) -> dict[str, Any] | None:
        """The harness's results, less its samples, once the run has finished."""
        return self._json("SELECT results FROM runs WHERE id = ?", run)

    def free_name(self, wanted: str) -> str:
        """`wanted`, or if a run has that name, `wanted-2` and so on."""
        taken = {name for (name,) in self._read("SELECT name FROM runs")}
        names = (f"{wanted}-{number}" if number > 1 else wanted for number in count(1))
        return next(name for name in names if name not in taken)

    def tasks(self, run: str) -> list[TaskRow]:
        return [_task(*row) for row in self._read(f"{_TASKS} WHERE run = ?", run)]

    def debates(self, run: str) -> list[DebateRow]:
        """In order of task, document and repeat."""
        return list(map(DebateRow._make, self._read(f"{_DEBATES} WHERE run = ?", run)))

    def debate(self, debate: DebateId) -> DebateRow | None:
        rows = self._read(f"{_DEBATES} WHERE {ONE_DEBATE}", *debate)
        return DebateRow._make(rows[0]) if rows else None

    def scores_are_binary(self, run: str, task: str) -> bool:
        query = "SELECT 1 FROM debates WHERE run = ? AND task = ? AND score NOT IN (0, 1) LIMIT 1"
        return not self._read(query, run, task)

    def scores_are_bounded(self, run: str, tasks: Sequence[str]) -> bool:
        """Whether they all lie from 0 to 1."""
        query = (
            "SELECT 1 FROM debates WHERE run = ? AND task IN (SELECT value FROM json_each(?)) "
            "AND score NOT BETWEEN 0 AND 1 LIMIT 1"
        )
        return not self._read(query, run, json.dumps(tasks))

    def turns(self, of: str | DebateId) -> list[TurnRow]:
        """A run's or a debate's turns, in order of debate and number."""
        where, values = ("run = ?", (of,)) if isinstance(of, str) else (ONE_DEBATE, of)
        return list(map(TurnRow._make, self._read(f"{_TURNS} WHERE {where}", *values)))

    def latest_turns(self, run: str, most: int) -> list[TurnRow]:
        """The answers that ended last, newest first."""
        query = f"{_TURNS} WHERE run = ? AND kind = 'answer' ORDER BY ended DESC LIMIT ?"
        return list(map(TurnRow._make, self._read(query, run, most)))

    def question(self, debate: DebateId) -> str:
        query = f"SELECT content FROM debates JOIN messages ON id = question WHERE {ONE_DEBATE}"
        return self._read(query, *debate)[0][0]

    def metrics(self, debate: DebateId, turn: int | None = None) -> dict[str, Any] | None:
        """Every `metric,filter` of the verdict, or of the turn with that number."""
        if turn is None:
            return self._json(f"SELECT metrics FROM debates WHERE {ONE_DEBATE}", *debate)
        query = f"SELECT metrics FROM turns WHERE {ONE_DEBATE} AND number = ?"
        return self._json(query, *debate, turn)

    def verdict_metrics(self, run: str) -> dict[DebateId, dict[str, Any]]:
        """Every `metric,filter` of each scored debate."""
        query = "SELECT task, doc_id, repeat, metrics FROM debates WHERE run = ?"
        return {DebateId(run, *id): json.loads(m) for *id, m in self._read(query, run) if m}

    def reply(self, reply: str, logprobs: bool = False) -> Reply:
        [(text, thinking, truncated, read, written, computed, seconds)] = self._read(
            "SELECT text, thinking, truncated, tokens_read, tokens_written, tokens_computed, "
            "seconds FROM replies WHERE id = ?",
            reply,
        )
        tokens = self.logprobs(reply) if logprobs else None
        return Reply(text, thinking, bool(truncated), read, written, computed, seconds, tokens)

    def logprobs(self, reply: str) -> Logprobs | None:
        rows = self._read(
            "SELECT pieces, logprob, sampled_logprob, entropy, self_certainty FROM figures "
            "WHERE reply = ?",
            reply,
        )
        return unpack(*rows[0]) if rows else None

    def prompt(self, reply: str) -> Prompt:
        [(ids, prefill, raw)] = self._read(
            "SELECT prompt, prefill, raw FROM replies WHERE id = ?", reply
        )
        rows = self._read(
            "SELECT role, content FROM json_each(?) AS listed "
            "JOIN messages ON messages.id = listed.value ORDER BY listed.key",
            ids,
        )
        return Prompt(tuple(Message(*row) for row in rows), prefill, bool(raw))

    def _json(self, query: str, *values: object) -> Any:
        rows = self._read(query, *values)
        return json.loads(rows[0][0]) if rows and rows[0][0] else None

    def _run(self, row: tuple) -> RunRow:
        run, name, method, status, error, settings, models, harness, *rest = row
        if status in ("running", "scoring") and not is_live(self.path, run):
            # It may have ended, and let go of its lock, since the row was read.
            query = "SELECT status, error FROM runs WHERE id = ? AND status IN (?, ?)"
            [(status, error)] = self._read(query, run, "finished", "stopped") or [("stopped", None)]
        settings, models, harness = map(json.loads, (settings, models, harness))
        return RunRow(run, name, method, status, error, settings, models, harness, *rest)


def _task(name: str, version: str | None, choice: int, reader: str, *rest: Any) -> TaskRow:
    groups, metric, filter, upwards, identity = rest
    return TaskRow(
        *(name, version, bool(choice), reader, tuple(json.loads(groups))),
        *(metric, filter, bool(upwards), TaskIdentity(**json.loads(identity or "{}"))),
    )

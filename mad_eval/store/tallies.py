"""Sums and searches that SQLite does much faster than Python could from the rows."""

import json
import sqlite3
from collections.abc import Callable
from typing import NamedTuple

from mad_eval.cost import Cost
from mad_eval.records import SHORT_KINDS
from mad_eval.store.rows import DebateId
from mad_eval.store.store import Store

_Read = Callable[..., list[tuple]]
_DEBATE = "task, doc_id, repeat"
_ANSWER = "kind = 'answer'"
_FIRST = f"{_ANSWER} AND round = 1"


def _known_sum(value: str) -> str:
    """SQL's own sum skips unknown values; ours is unknown if any is."""
    return f"CASE count({value}) WHEN count(*) THEN sum({value}) END"


class DebateTally(NamedTuple):
    """One debate's turns, added up."""

    calls: int = 0
    tokens: int | None = 0
    flops: float | None = 0.0
    dollars: float | None = 0.0
    tokens_computed: int | None = 0
    rounds: int | None = None
    abstained: int = 0
    forced: int = 0
    truncated: int = 0
    shortened: int = 0
    lead_score: float | None = None
    """Of the lead's first answer."""
    best_first_score: float | None = None
    """The highest among the first answers."""
    speakers: int = 0
    """The agents that gave a first answer."""
    filtered: int = 0

    @property
    def cost(self) -> Cost:
        return Cost(*self[:4])


class TaskTally(NamedTuple):
    """One task's ended debates, added up."""

    task: str
    ended: int
    gated: int
    gate_values: int
    scored: int
    score: float
    """The sum over the scored questions."""
    tokens_written: int | None
    """By turns that the run computed itself."""


def debate_tallies(store: Store, run: str) -> dict[DebateId, DebateTally]:
    sums = map(_known_sum, ("tokens_read + tokens_written", "flops", "dollars", "tokens_computed"))
    rows = store.database.read(
        f"""SELECT {_DEBATE}, count(*), {", ".join(sums)}, max(round) FILTER (WHERE {_ANSWER}),
            sum({_ANSWER} AND answer IS NULL), sum(forced),
            sum(truncated AND kind NOT IN {SHORT_KINDS}),
            sum(shortened AND {_ANSWER}),
            (SELECT score FROM turns AS own
                WHERE (own.run, own.task, own.doc_id, own.repeat)
                    = (turns.run, turns.task, turns.doc_id, turns.repeat)
                AND seat = 0 AND {_FIRST} ORDER BY number LIMIT 1),
            max(score) FILTER (WHERE {_FIRST}), sum({_FIRST}), count(nullif(filtered, 0))
        FROM turns WHERE run = ? GROUP BY {_DEBATE}""",
        run,
    )
    return {DebateId(run, *row[:3]): DebateTally._make(row[3:]) for row in rows}


def task_tallies(store: Store, run: str) -> list[TaskTally]:
    """A finished run's were kept; any other's are counted now."""
    read = store.database.read
    if kept := read("SELECT tally FROM tallies WHERE run = ?", run):
        return list(map(TaskTally._make, json.loads(kept[0][0])))
    return _count(read, run)


def open_answers(store: Store, run: str) -> list[int]:
    """How many answers have been given in each debate that has some and has not ended."""
    rows = store.database.read(
        f"""SELECT count(*) FROM debates CROSS JOIN turns USING (run, {_DEBATE})
        WHERE run = ? AND route IS NULL AND {_ANSWER} GROUP BY {_DEBATE}""",
        run,
    )
    return [count for (count,) in rows]


def keep_tally(sql: sqlite3.Connection, run: str) -> None:
    """Call when a run's rows will change no more, so that listing it reads none of them."""
    tally = _count(lambda query, *values: sql.execute(query, values).fetchall(), run)
    sql.execute("INSERT OR REPLACE INTO tallies VALUES (?, ?)", (run, json.dumps(tally)))


def _count(read: _Read, run: str) -> list[TaskTally]:
    written = dict(
        read(
            f"SELECT task, {_known_sum('tokens_written')} FROM turns "
            "WHERE run = ? AND fresh GROUP BY task",
            run,
        )
    )
    rows = read(
        """SELECT task, count(route), sum(route IS 'gated'), count(gate_value),
            count(score) FILTER (WHERE repeat = 0), total(score) FILTER (WHERE repeat = 0)
        FROM debates WHERE run = ? GROUP BY task""",
        run,
    )
    return [TaskTally._make((*row, written.get(row[0], 0))) for row in rows]


def question_openings(store: Store, run: str, length: int) -> dict[DebateId, str]:
    """The first `length` characters of each debate's question."""
    rows = store.database.read(
        f"SELECT {_DEBATE}, substr(content, 1, ?) FROM debates JOIN messages ON id = question "
        "WHERE run = ?",
        length,
        run,
    )
    return {DebateId(run, *row[:3]): row[3] for row in rows}


def answer_lists(store: Store, run: str) -> dict[DebateId, str]:
    """Each debate's answers as JSON, since few are ever read: round, seat, number, text, score."""
    rows = store.database.read(
        f"""SELECT {_DEBATE},
            json_group_array(json_array(round, seat, number, substr(answer, 1, 60), score))
        FROM turns WHERE run = ? AND {_ANSWER} GROUP BY {_DEBATE}""",
        run,
    )
    return {DebateId(run, *row[:3]): row[3] for row in rows}


def search(store: Store, run: str, text: str) -> set[DebateId]:
    """The debates whose question, replies or thinking hold `text`, in any case."""
    # SQLite's own case folding knows only ASCII.
    store.database.connection.create_function("casefold", 1, str.casefold, deterministic=True)
    rows = store.database.read(
        f"""SELECT {_DEBATE} FROM debates JOIN messages ON id = question
            WHERE run = ?1 AND instr(casefold(content), ?2)
        UNION SELECT {_DEBATE} FROM turns JOIN replies ON id = reply
            WHERE turns.run = ?1
            AND (instr(casefold(text), ?2) OR thinking != '' AND instr(casefold(thinking), ?2))""",
        run,
        text.casefold(),
    )
    return {DebateId(run, *row) for row in rows}

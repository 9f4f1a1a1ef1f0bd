"""Saving turns as they end, in short grouped commits."""

import asyncio
import json
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from mad_eval.records import Message, Prompt, Question, Reply, Turn, Verdict, digest
from mad_eval.store.database import BUSY_SECONDS, StoreBusy
from mad_eval.store.packing import pack
from mad_eval.store.rows import DebateId, TurnRow
from mad_eval.store.store import ONE_DEBATE, Store

# In the order in which a commit runs them.
_MESSAGE = "INSERT OR IGNORE INTO messages VALUES (?, ?, ?)"
_REPLY = f"INSERT OR IGNORE INTO replies VALUES ({', '.join('?' * 13)})"
_FIGURES = "INSERT OR IGNORE INTO figures VALUES (?, ?, ?, ?, ?, ?)"
_DEBATE = "INSERT INTO debates (run, task, doc_id, repeat, key, question) VALUES (?, ?, ?, ?, ?, ?)"
_TURN = (
    f"INSERT INTO turns ({', '.join(TurnRow._fields)}) "
    f"VALUES ({', '.join('?' * len(TurnRow._fields))})"
)
_VERDICT = (
    "UPDATE debates SET route = ?, gate_value = ?, turn = ?, answer = ?, agreed = ?, guess = ? "
    f"WHERE {ONE_DEBATE}"
)
_RETRY = "UPDATE runs SET error = ? WHERE id = ? AND status = 'running'"
_STATEMENTS = (_MESSAGE, _REPLY, _FIGURES, _DEBATE, _TURN, _VERDICT, _RETRY)


@dataclass(frozen=True, slots=True)
class SavedReply:
    id: str
    reply: Reply
    fresh: bool
    """This run computed it, now or before it was resumed."""


class Recorder:
    """Writes one run's debates from the event loop."""

    def __init__(self, store: Store, run: str) -> None:
        self.store = store
        self.run = run
        self._started = time.monotonic() - store.run(run).seconds
        self._pending: defaultdict[str, list[tuple]] = defaultdict(list)
        self._waiting = asyncio.Event()
        self._retrying: dict[int, str | None] = {}

    @asynccontextmanager
    async def saving(self) -> AsyncIterator[None]:
        """Commit in the background, and what is left at the end, however the block ends."""
        self.store.database.wait_at_most(0.05)
        try:
            async with asyncio.TaskGroup() as group:
                saver = group.create_task(self._keep_saving())
                yield
                saver.cancel()
        finally:
            self.store.database.wait_at_most(BUSY_SECONDS)
            self._commit()

    async def find(self, key: str) -> SavedReply | None:
        """A stored reply with this key: the run's own if it has one, else the oldest."""
        return await _patiently(lambda: self._find(key))

    def add_reply(self, key: str, prompt: Prompt, reply: Reply) -> SavedReply:
        if reply.filtered:
            # It is never found again, since the filter's settings may be mended meanwhile.
            key = digest(key, "filtered")
        # Two runs can compute one key at once and get different texts, so a key is not an id.
        id = digest(key, self.run, reply.text, reply.thinking)
        messages = json.dumps([self._add_message(message) for message in prompt.messages])
        self._add(
            _REPLY,
            *(id, key, self.run, messages, prompt.prefill, prompt.raw, reply.truncated),
            *(reply.tokens_read, reply.tokens_written, reply.tokens_computed, reply.seconds),
            *(reply.text, reply.thinking),
        )
        if reply.figures:
            self._add(_FIGURES, id, *pack(reply.figures))
        return SavedReply(id, reply, fresh=True)

    def open_debate(self, question: Question) -> None:
        text = self._add_message(Message("user", question.text))
        self._add(_DEBATE, *self._id(question), question.key, text)

    def add_turn(self, question: Question, turn: Turn) -> None:
        reply = turn.reply
        row = TurnRow(
            *self._id(question),
            number=turn.number,
            seat=turn.seat,
            round=turn.round,
            kind=turn.kind,
            reply=turn.reply_id,
            ended=time.time(),
            answer=turn.answer,
            confidence=turn.confidence,
            forced=turn.forced,
            shortened=turn.shortened,
            truncated=reply.truncated,
            fresh=turn.fresh,
            tokens_read=reply.tokens_read,
            tokens_written=reply.tokens_written,
            tokens_computed=reply.tokens_computed if turn.fresh else 0,
            flops=turn.cost.flops,
            dollars=turn.cost.dollars,
            looping=turn.looping,
            filtered=reply.filtered,
        )
        self._add(_TURN, *row)

    def close_debate(self, question: Question, verdict: Verdict) -> None:
        guess = question.guess if verdict.answer is None else None
        self._add(
            _VERDICT,
            *(verdict.route, verdict.gate_value, verdict.turn.number, verdict.answer),
            *(verdict.agreed, guess, *self._id(question)),
        )

    def note_retry(self, backend: int, cause: str | None) -> None:
        """Why a backend is trying again, or `None` once it has answered."""
        if self._retrying.get(backend) != cause:
            self._retrying[backend] = cause
            self._add(_RETRY, next(filter(None, self._retrying.values()), None), self.run)

    def _id(self, question: Question) -> DebateId:
        return DebateId(self.run, question.task, question.doc_id, question.repeat)

    def _find(self, key: str) -> SavedReply | None:
        query = "SELECT id, run = ? AS own FROM replies WHERE key = ? ORDER BY own DESC, rowid"
        for id, own in self.store.database.read(query, self.run, key):
            return SavedReply(id, self.store.reply(id, logprobs=True), bool(own))
        return None

    def _add_message(self, message: Message) -> str:
        id = digest(message.role, message.content)
        self._add(_MESSAGE, id, message.role, message.content)
        return id

    def _add(self, statement: str, *values: object) -> None:
        self._pending[statement].append(values)
        self._waiting.set()

    async def _keep_saving(self) -> None:
        while await self._waiting.wait():
            start = time.monotonic()
            await _patiently(self._commit)
            # A commit blocks the loop and other processes, so give it a tenth of the time.
            await asyncio.sleep(min(9 * (time.monotonic() - start), 0.5))

    def _commit(self) -> None:
        with self.store.database.writing() as sql:
            for statement in _STATEMENTS:
                sql.executemany(statement, self._pending[statement])
            sql.execute(
                "UPDATE runs SET updated = ?, seconds = max(seconds, ?) WHERE id = ?",
                (time.time(), time.monotonic() - self._started, self.run),
            )
        self._pending.clear()
        self._waiting.clear()


async def _patiently[T](action: Callable[[], T]) -> T:
    """Wait for another process's lock here and not in SQLite, which would stall the loop."""
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            return action()
        except StoreBusy:
            if time.monotonic() > deadline:
                raise
            await asyncio.sleep(0.05)

"""What a turn costs, and the caps on what a run may spend."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from mad_eval.config import Agent, Settings
from mad_eval.cost import Cost
from mad_eval.errors import CapReached
from mad_eval.records import Reply, Request

_BYTES_PER_TOKEN = 2
"""Fewer than ordinary text has, so that the estimate of a prompt errs high."""
_REPLAY_PAUSE = 0.1
"""Seconds. Longer than the recorder's wait for a store that another process has locked."""


def charge(agent: Agent, parameters: int | None, reply: Reply) -> Cost:
    """FLOPs follow the poster's rule: 2 × parameters × tokens read and written."""
    read, written, dollars = reply.tokens_read, reply.tokens_written, None
    if read is None or written is None:
        return Cost(1, None, None, None)
    tokens = read + written
    if price := agent.price:
        dollars = (read * price.input + written * price.output) / 1e6
        if price.cached is not None and reply.tokens_computed is not None:
            dollars -= (tokens - reply.tokens_computed) * (price.input - price.cached) / 1e6
    return Cost(1, tokens, 2.0 * parameters * tokens if parameters else None, dollars)


def worst_case(agent: Agent, request: Request, thinks: bool) -> Cost:
    text = request.prompt.prefill + "".join(m.content for m in request.prompt.messages)
    written = request.max_tokens + (request.think_tokens if thinks else 0)
    read = len(text.encode()) // _BYTES_PER_TOKEN
    return charge(agent, None, Reply("", tokens_read=read, tokens_written=written))


@dataclass
class _Cap:
    setting: str
    unit: str
    limit: float
    share: float
    spent: float = 0.0
    held: float = 0.0

    def amount(self, cost: Cost) -> float | None:
        return getattr(cost, self.unit)

    def exceeded_by(self, cost: Cost) -> bool:
        return self.spent + self.held + (self.amount(cost) or 0) > self.limit * self.share


class Budget:
    """Holds each request's worst case while it runs, so nothing paid for is ever abandoned."""

    def __init__(self, settings: Settings, processes: int = 1) -> None:
        limits = {"tokens": settings.budget_tokens, "dollars": settings.budget_dollars}
        self._caps = [
            _Cap(f"budget_{unit}", unit, limit, 1 / processes)
            for unit, limit in limits.items()
            if limit is not None
        ]
        self._running = 0
        self._replayed = False
        self._reached: _Cap | None = None
        self._queue = asyncio.Lock()
        self._settled = asyncio.Event()

    def spend(self, cost: Cost, estimate: Cost) -> None:
        """Count a reply that this run computed, at `estimate` if its server gave no counts."""
        for cap in self._caps:
            amount = cap.amount(cost)
            cap.spent += (cap.amount(estimate) or 0) if amount is None else amount

    @asynccontextmanager
    async def holding(self, estimate: Cost) -> AsyncIterator[None]:
        async with self._queue:
            await self._await_replay()
            while full := self._reached or next(
                (c for c in self._caps if c.exceeded_by(estimate)), None
            ):
                if not self._running:
                    # A smaller turn might still fit, but would be abandoned as the run stops.
                    self._reached = full
                    raise CapReached(
                        f"{full.setting}={full.limit:.10g} is reached: {full.spent:,.10g} spent on "
                        "new turns, and the next could pass it; raise the cap to go on"
                    )
                self._settled.clear()
                await self._settled.wait()
        self._hold(estimate, +1)
        try:
            yield
        finally:
            self._hold(estimate, -1)
            self._settled.set()

    async def _await_replay(self) -> None:
        """A resumed run counts its stored replies as it replays them, and must spend nothing
        until it has. Replay waits for no model, so it is over once the count stands still."""
        while self._caps and not self._replayed:
            counted = self._caps[0].spent
            await asyncio.sleep(_REPLAY_PAUSE)
            self._replayed = counted == self._caps[0].spent

    def _hold(self, estimate: Cost, sign: int) -> None:
        self._running += sign
        for cap in self._caps:
            cap.held += sign * (cap.amount(estimate) or 0)

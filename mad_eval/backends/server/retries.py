"""Trying a request again, for as long as that can help."""

import asyncio
import logging
import random
import time
from collections.abc import Awaitable, Callable

from mad_eval.backends.backend import on_retry
from mad_eval.backends.server.endpoint import Endpoint
from mad_eval.backends.server.failures import Passing, Throttled
from mad_eval.config import Agent
from mad_eval.errors import MadError

log = logging.getLogger(__name__)

FIRST_WAIT = 0.5
NOTABLE_WAIT = 4.0
LONGEST_WAIT = 60.0


class Retries:
    def __init__(self, name: str, agent: Agent) -> None:
        self._name, self._agent = name, agent
        self._quiet_until = 0.0

    async def persist[Result](
        self,
        endpoint: Endpoint,
        attempt: Callable[[], Awaitable[Result]],
        failed: Callable[[Passing, int], None],
        most: int | None = None,
    ) -> Result:
        """`failed` is told of each failure and the number of its try, and may raise to stop."""
        agent = self._agent
        retries = agent.retries if most is None else min(agent.retries, most)
        tries, answered = 0, endpoint.answered
        while True:
            try:
                async with endpoint.deadline(agent.timeout):
                    return await attempt()
            except TimeoutError:
                failure = Passing(f"no reply in {agent.timeout:g} s (raise timeout if it is slow)")
            except Passing as passing:
                failure = passing
            failed(failure, tries + 1)
            asked = failure.seconds if isinstance(failure, Throttled) else 0.0
            if asked > max(agent.timeout, LONGEST_WAIT):
                raise MadError(f"{self._name}: {failure}; it asks for a wait of {asked:.0f} s")
            # While others get through, a rate limit is a queue and not a fault.
            queueing = isinstance(failure, Throttled) and endpoint.answered > answered
            if isinstance(failure, Throttled) and tries >= retries:
                # A refusal comes back long before the reply to a request that was let in.
                queueing = await endpoint.answers_after(answered)
            tries = max(tries, 1) if queueing else tries + 1
            answered = endpoint.answered
            if tries > retries:
                raise MadError(f"{self._name}: gave up at try {tries}: {failure}")
            backoff = min(FIRST_WAIT * 2 ** min(tries - 1, 30), LONGEST_WAIT)
            wait = max(asked, backoff) * random.SystemRandom().uniform(1, 1.25)
            self._announce(failure, wait)
            if not queueing:
                on_retry.get()(f"{self._name}: {failure}")
            await asyncio.sleep(wait)

    def _announce(self, failure: Passing, wait: float) -> None:
        """A long wait needs explaining, but not by each of the requests that share it."""
        level = logging.DEBUG
        if wait >= NOTABLE_WAIT and time.monotonic() >= self._quiet_until:
            level, self._quiet_until = logging.WARNING, time.monotonic() + LONGEST_WAIT
        log.log(level, "%s: %s; trying again in %.0f s", self._name, failure, wait)

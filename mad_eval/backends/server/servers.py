"""The backends of a run's server agents."""

import asyncio
import json
import logging
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from anyio.from_thread import start_blocking_portal

from mad_eval.backends.backend import Backend, ModelInfo
from mad_eval.backends.server.connection import Connection
from mad_eval.backends.server.dialect import messages_of
from mad_eval.backends.server.endpoint import Endpoint
from mad_eval.backends.server.failures import Failure, Refused
from mad_eval.backends.server.keys import Key
from mad_eval.backends.server.replica import HandOver, Replica
from mad_eval.config import Agent
from mad_eval.errors import MadError
from mad_eval.records import Prompt, Reply, Request, digest

log = logging.getLogger(__name__)

_MOST_HANDOVERS = 3
"""For each other replica. Then a request stays where it is, so that a lasting fault ends it."""
_SEAT_ONLY = {"role", "weight", "price", "max_tokens"}
"""Agents that differ only in these share a backend."""


class ServedModel:
    """One model behind one or more addresses."""

    def __init__(self, info: ModelInfo, replicas: Sequence[Replica]) -> None:
        self.info = info
        self._replicas = replicas

    def render(self, prompt: Prompt) -> str:
        return json.dumps([(message.role, message.content) for message in messages_of(prompt)])

    async def generate(self, request: Request) -> Reply:
        """A question stays with one replica while that works."""
        for _ in range(_MOST_HANDOVERS * (len(self._replicas) - 1)):
            replica = self._choose(request.order)
            with suppress(HandOver):
                return await replica.generate(request, partial(self._has_stand_in, replica))
        return await self._choose(request.order).generate(request, lambda: False)

    async def release(self) -> None:
        for replica in self._replicas:
            await replica.close()

    def _choose(self, order: int) -> Replica:
        own = self._replicas[order % len(self._replicas)]
        working = [replica for replica in self._replicas if not replica.is_resting]
        if own in working or not working:
            return own
        return working[order // len(self._replicas) % len(working)]

    def _has_stand_in(self, replica: Replica) -> bool:
        return any(other is not replica and not other.is_resting for other in self._replicas)


class Servers:
    def __init__(self) -> None:
        self._backends: dict[str, ServedModel] = {}
        self._endpoints: dict[str, Endpoint] = {}
        self._namesakes: dict[str, list[set[str]]] = {}

    def get(self, agent: Agent) -> Backend:
        """The first call for an agent asks each of its addresses one short question."""
        settings = agent.model_dump_json(exclude=_SEAT_ONLY)
        if settings not in self._backends:
            self._backends[settings] = self._connect(agent)
        return self._backends[settings]

    def _connect(self, agent: Agent) -> ServedModel:
        replicas = [Replica(agent, url) for url in dict.fromkeys(agent.urls)]
        # The portal has a thread and loop of its own, since a notebook's loop is already running.
        with start_blocking_portal() as portal:
            portal.call(_meet, replicas)
        first = replicas[0]
        for replica in replicas:
            if _served(replica) != _served(first):
                raise MadError(
                    f"{agent.model}: {first.url} serves {_served(first)!r} but {replica.url} "
                    f"serves {_served(replica)!r}; an agent's addresses must serve one model"
                )
            shared = self._endpoints.setdefault(replica.url, replica.endpoint)
            shared.slots = min(shared.slots, agent.concurrency)
            replica.endpoint = shared
        _mention_surprises(agent, first)
        info = ModelInfo(
            identity=self._identify(agent, first),
            verified=bool(agent.revision),
            parameters=agent.parameters or (first.card.parameters if first.card else None),
            thinks=first.dialect.thinks,
            slots=sum(replica.endpoint.slots for replica in replicas),
        )
        return ServedModel(info, replicas)

    def _identify(self, agent: Agent, replica: Replica) -> str:
        """Two servers may give different weights one name. Ports change, so they get numbers."""
        served = f"{agent.model} served as {_served(replica)}"
        places = self._namesakes.setdefault(served, [])
        if set(agent.urls) not in places:
            places.append(set(agent.urls))
        # Hashed, since a results file holds it and the path is the user's own.
        place = places.index(set(agent.urls))
        return digest(served, place, agent.thinking, agent.revision, agent.extra_body)


async def served_models(url: str, key_env: str | None = None) -> list[str]:
    """What a server lists, asked once and with no retries."""
    connection = Connection(url, Key.for_address(url, key_env))
    try:
        return [card.id for card in (await connection.list_models(strict=True)).data]
    except Refused as refusal:
        needs_key = refusal.status in (401, 403)
        advice = "name the variable that holds its key" if needs_key else "it usually ends in /v1"
        raise MadError(f"{url}: {refusal}; {advice}") from None
    except Failure as failure:
        raise MadError(f"{url}: {failure}; start the server or mend the address") from None
    finally:
        await connection.close()


async def _meet(replicas: Sequence[Replica]) -> None:
    await asyncio.gather(*(replica.meet() for replica in replicas))


def _served(replica: Replica) -> str:
    name = replica.reported or ""
    return f"{name} ({replica.card.weights})" if replica.card else name


def _mention_surprises(agent: Agent, replica: Replica) -> None:
    software, card = replica.dialect.software, replica.card
    if card and card.id != agent.model and software in ("llamacpp", "sglang"):
        log.warning("%s answers to %s with its only model, %r", replica.url, agent.model, card.id)
    if software == "sglang":
        log.warning(
            "%s: SGLang reports the probabilities of sampled turns after temperature, unless it "
            "was started with SGLANG_RETURN_ORIGINAL_LOGPROB=1",
            replica.url,
        )

"""A sequence's tokens, drawn by vLLM.

vLLM gets token ids and gives token ids. The prompt, the thinking budget, stop strings and limits
are the same code as on the local engine, so a sequence is asked for in stretches: its thinking,
then its reply.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import torch

from mad_eval.backends.local.checkpoint import Checkpoint
from mad_eval.backends.local.hardware import choose_dtype
from mad_eval.backends.local.sequence import Sequence
from mad_eval.backends.local.transcript import Drawn
from mad_eval.backends.server.completion import Completion
from mad_eval.backends.server.failures import Passing, Refused, TooLong
from mad_eval.backends.server.retries import Retries
from mad_eval.backends.vllm.process import SERVED_AS, VllmProcess
from mad_eval.config import Agent
from mad_eval.errors import ContextOverflow, MadError
from mad_eval.records import Reply, Sampling, seeded

ALTERNATIVES = 5
"""Of each token. The entropy and the sampled probability are worked out from these."""
MOST_STOPS = 4


class VllmWriter:
    def __init__(
        self,
        agent: Agent,
        checkpoint: Checkpoint,
        device: str,
        slots: int,
        servers: Callable[[VllmWriter], list[VllmProcess]],
    ) -> None:
        self.agent, self.checkpoint, self.device, self.slots = agent, checkpoint, device, slots
        self.dtype: str = agent.dtype
        if device == "cpu":
            # vLLM keeps a model's own bfloat16 even on a CPU where that is many times slower.
            self.dtype = str(choose_dtype(agent.dtype, torch.device("cpu"))).removeprefix("torch.")
        self.traits: tuple[object, ...] = ("vllm", device, agent.vllm_args)
        self.context = 0
        """The longest that any of its agents allows."""
        self.servers = partial(servers, self)
        self._used: set[VllmProcess] = set()
        self._retries = Retries(f"vLLM for {checkpoint.name}", agent)

    async def write(self, sequence: Sequence) -> Reply:
        servers, order = self.servers(), sequence.request.order
        self._used.add(server := servers[order % len(servers)])
        await server.ready()
        read, room = len(sequence.tokens), (server.context or 0) - sequence.likely_room
        if read > room:
            raise ContextOverflow(
                f"{server.name}: vLLM's memory holds only {server.context:,} tokens",
                max(room, 0) / read,
            )
        async with server.endpoint.slot(order):
            sequence.start()
            attempt = partial(self._draw, server, sequence)
            try:
                while not sequence.done:
                    await self._retries.persist(server.endpoint, attempt, lambda *_: server.check())
            except (Refused, TooLong) as refusal:
                raise MadError(f"vLLM refuses a request for {server.name}: {refusal}") from None
        reply = sequence.result.result()
        assert reply.figures
        return replace(reply, figures=replace(reply.figures, self_certainty=None))

    async def release(self) -> None:
        while self._used:
            await self._used.pop().release()

    async def _draw(self, server: VllmProcess, sequence: Sequence) -> None:
        """One stretch. If it fails halfway, the tokens that have come are kept."""
        taken, goes_on, read = 0, not sequence.done, len(sequence.tokens)

        musing = sequence.is_musing

        def take(completion: Completion) -> None:
            nonlocal taken, goes_on
            before = taken
            taken += sequence.skim(completion.ids[taken:]) if musing and goes_on else 0
            while goes_on and taken < len(completion.ids):
                choice = Drawn(completion.ids[taken])
                if not musing:
                    logprob, others = (
                        completion.tokens[taken].logprob,
                        completion.alternatives[taken],
                    )
                    choice = drawn(choice.token, logprob or 0.0, others, sequence.sampling)
                goes_on = sequence.accept(choice) and (sequence.is_musing or not musing)
                taken += 1
            sequence.computed += taken - before

        if goes_on:
            fields = _fields(sequence)
            if self.device == "cpu":
                # There vLLM 0.32 dies if it reads a seeded request's prompt in two steps.
                del fields["seed"]
            completion = await server.connection.complete(fields, take)
            if not completion.ids:
                raise Passing("a reply with no token ids (vLLM may be too old)")
            sequence.computed += read - (completion.usage.cached or 0) - 1
            take(completion)


def drawn(token: int, logprob: float, likeliest: Mapping[str, float], sampling: Sampling) -> Drawn:
    """`likeliest` holds the token itself. The rest count as one token, so the entropy errs low."""
    ranked = sorted(likeliest.values(), reverse=True)
    chances = list(map(math.exp, ranked))
    rest = max(1 - sum(chances), 1e-12)
    entropy = -sum(map(float.__mul__, chances, ranked, strict=True)) - rest * math.log(rest)
    if not sampling.temperature:
        return Drawn(token, logprob, logprob, entropy)
    weights = [
        math.exp((value - ranked[0]) / sampling.temperature) for value in ranked[: sampling.top_k]
    ]
    enough, kept = sum(weights) * (sampling.top_p or 1), 0.0
    for weight in weights:
        kept += weight if kept < enough else 0
    if sampling.temperature >= 1 and not (sampling.top_k or sampling.top_p):
        kept += rest / chances[0]
    sampled = (logprob - ranked[0]) / sampling.temperature - math.log(kept)
    return Drawn(token, logprob, min(sampled, 0.0), entropy)


def _fields(sequence: Sequence) -> dict[str, Any]:
    sampling, (most, stop) = sequence.sampling, sequence.stretch()
    fields = {
        "model": SERVED_AS,
        "prompt": sequence.tokens,
        "max_tokens": most,
        "temperature": sampling.temperature,
        "top_p": sampling.top_p or 1.0,
        "top_k": sampling.top_k or -1,
        "repetition_penalty": sampling.repetition_penalty,
        "seed": seeded(sequence.request.seed, sequence.written) if sampling.temperature else None,
        "stop": stop[:MOST_STOPS],
        "stop_token_ids": sorted(sequence.limits.end_tokens),
        "ignore_eos": True,
        "skip_special_tokens": False,
        "logprobs": None if sequence.is_musing else ALTERNATIVES,
        "return_token_ids": True,
        "return_tokens_as_token_ids": True,
    }
    streamed = {"stream": True, "stream_options": {"include_usage": True}}
    return fields | streamed if sequence.request.on_text else fields

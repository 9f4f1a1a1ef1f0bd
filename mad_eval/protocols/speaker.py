"""Turning a conversation into a turn: its request, its answer and its confidence."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count
from statistics import fmean
from typing import Protocol

from more_itertools import mark_ends

from mad_eval.answers import ChoiceReader
from mad_eval.config import Agent, Settings
from mad_eval.cost import Cost
from mad_eval.errors import ContextOverflow, MadError
from mad_eval.methods import DEFAULT_TEMPERATURE
from mad_eval.protocols import prompts
from mad_eval.protocols.conversation import Call, Conversation, Exchange
from mad_eval.protocols.voting import is_looping
from mad_eval.records import (
    SHORT_KINDS,
    Prompt,
    Question,
    Reply,
    Request,
    Sampling,
    Turn,
    TurnKind,
    seeded,
)

FORCED_TOKENS = 8
LEAST_TOKENS = 512
"""For every turn after a first answer, which is all that the task's limit was made for."""


@dataclass(frozen=True, slots=True)
class Spoken:
    reply: Reply
    reply_id: str
    fresh: bool
    cost: Cost


class Dispatcher(Protocol):
    """Where one debate's requests go. The scheduler provides it."""

    def thinks(self, seat: int) -> bool: ...

    def continues(self, seat: int) -> bool: ...

    async def generate(self, seat: int, round: int, kind: TurnKind, request: Request) -> Spoken: ...

    def record(self, turn: Turn) -> None: ...


class Speaks(Protocol):
    """Takes a panel's turns: `Speaker` asks models for them, and a replay looks them up."""

    async def speak(self, seat: int, round: int, kind: TurnKind, told: Conversation, /) -> Turn: ...

    async def insist(
        self,
        turn: Turn,
        conversation: Conversation,
        cue: str,
        request: str,
        read: Callable[[str], str | None] | None = None,
        kind: TurnKind = "forced",
    ) -> Turn: ...

    def next_sample(self, seat: int, round: int, kind: TurnKind, told: Conversation) -> int: ...


class Speaker:
    """Takes the turns of one debate."""

    def __init__(self, question: Question, settings: Settings, dispatcher: Dispatcher) -> None:
        self._question = question
        self._settings = settings
        self._dispatcher = dispatcher
        self._numbers = count()
        self._asked: Counter[tuple[int, int, TurnKind, Prompt]] = Counter()

    async def speak(
        self, seat: int, round: int, kind: TurnKind, conversation: Conversation
    ) -> Turn:
        if kind == "stated" and self._dispatcher.continues(seat):
            conversation = replace(conversation, prefill=prompts.CONFIDENCE_CUE)
        turn = await self._take(seat, round, kind, conversation)
        reader = self._question.reader
        if kind in ("answer", "resample"):
            answer = reader.read(conversation.prefill + turn.text, self._question.text)
            turn = replace(turn, answer=answer)
            words, lacks_one = conversation.call.may_pass, reader.votes and answer is None
            if words and (lacks_one or words.casefold() in turn.text.casefold()):
                turn = replace(turn, kind="aside", answer=None)
            may_choose = turn.kind == "answer" and isinstance(reader, ChoiceReader)
            if answer is None and may_choose and not turn.reply.filtered:
                forced = await self.insist(turn, conversation, reader.cue, prompts.NAME_AN_OPTION)
                turn = replace(turn, answer=forced.answer, forced=True)
        self._dispatcher.record(turn)
        return turn

    async def insist(
        self,
        turn: Turn,
        conversation: Conversation,
        cue: str,
        request: str,
        read: Callable[[str], str | None] | None = None,
        kind: TurnKind = "forced",
    ) -> Turn:
        """Get the choice that `turn` left out: by continuing it from `cue`, or else by asking."""
        read = read or (lambda text: self._question.reader.read(text, self._question.text))
        said, conversation = conversation.prefill + turn.text, replace(conversation, call=Call())
        continues = self._dispatcher.continues(turn.seat)
        if continues:
            conversation = replace(conversation, prefill=f"{said.rstrip()}\n\n{cue}".lstrip())
        else:
            conversation = replace(conversation.then(Exchange(said, request)), prefill="")
        forced = await self._take(turn.seat, turn.round, kind, conversation)
        if continues:
            answer = read(cue + forced.text)
        else:
            answer = read(forced.text) or read(f"{cue} {forced.text}")
        self._dispatcher.record(forced := replace(forced, answer=answer))
        return forced

    def next_sample(self, seat: int, round: int, kind: TurnKind, told: Conversation) -> int:
        """How often the agent has been asked just this before. Each time gets a seed of its own."""
        asked = seat, round, kind, told.prompt()
        self._asked[asked] += 1
        return 0 if kind in SHORT_KINDS else self._asked[asked] - 1

    async def _take(self, seat: int, round: int, kind: TurnKind, whole: Conversation) -> Turn:
        number = next(self._numbers)
        sample = self.next_sample(seat, round, kind, whole) if whole.call.draw is None else 0
        room, problem = math.inf, ""
        for _, is_smallest, conversation in mark_ends(whole.shrinking()):
            prompt = conversation.prompt()
            if (size := _size(prompt)) > room and not is_smallest:
                continue
            request = self._request(seat, round, kind, conversation, prompt, sample)
            try:
                spoken = await self._dispatcher.generate(seat, round, kind, request)
            except ContextOverflow as overflow:
                room, problem = size * min(overflow.fits or 0.85, 0.98), str(overflow)
                continue
            return Turn(
                number=number,
                seat=seat,
                round=round,
                kind=kind,
                prompt=request.prompt,
                reply=spoken.reply,
                reply_id=spoken.reply_id,
                fresh=spoken.fresh,
                cost=spoken.cost,
                confidence=self._confidence(spoken.reply),
                shortened=conversation is not whole,
                looping=is_looping(spoken.reply.text),
            )
        raise MadError(
            f"{self._question.task} question {self._question.doc_id} is too long for "
            f"{self._settings.seats[seat].model} even with examples and peers cut ({problem}): "
            "lower max_tokens or think_tokens, or use a model with a longer context"
        )

    def _request(
        self, seat: int, round: int, kind: TurnKind, told: Conversation, prompt: Prompt, sample: int
    ) -> Request:
        question, agent = self._question, self._settings.seats[seat]
        thinks, continues = self._dispatcher.thinks(seat), self._dispatcher.continues(seat)
        if thinks:
            prompt = replace(prompt, raw=False)
        if kind == "resample":
            # Just what a copy of the lead would say in the second seat, so one reply serves both.
            seat, kind = 1, "answer"
        call = told.call
        seat = seat if call.draw is None else call.draw
        opens = (seat, round) == (0, 1) and not any(exchange.said for exchange in told.exchanges)
        sampling = self._sampling(agent, thinks, kind, told, opens, sample)
        seed = 0
        if sampling is None or sampling.temperature:
            text = [message.content for message in prompt.messages]
            again = [sample] if sample else []
            seed = seeded(self._settings.seed, text, question.repeat, seat, round, *again)
        if kind in SHORT_KINDS:
            return Request(prompt, FORCED_TOKENS, sampling, seed=seed)
        limit = max(question.max_tokens, LEAST_TOKENS) if told.exchanges else question.max_tokens
        stop = question.raw_stop if prompt.raw and continues else question.stop
        return Request(
            prompt,
            max_tokens=call.max_tokens or agent.max_tokens or limit,
            sampling=sampling,
            stop=stop if kind == "answer" else (),
            seed=seed,
            think_tokens=agent.think_tokens,
        )

    def _sampling(
        self,
        agent: Agent,
        thinks: bool,
        kind: TurnKind,
        told: Conversation,
        opens: bool,
        sample: int,
    ) -> Sampling | None:
        own = told.call.temperature
        temperature = agent.temperature if own is None else own
        if thinks and (temperature, agent.top_p, agent.top_k) == (None, None, None):
            return None
        if not thinks and not sample and own is None:
            if kind in (*SHORT_KINDS, "judge", "summary"):
                return Sampling()
            if kind == "answer" and opens:
                return self._question.sampling
        if temperature is None:
            temperature = (
                self._settings.usual_temperature if told.exchanges else DEFAULT_TEMPERATURE
            )
        penalty = self._question.sampling.repetition_penalty
        return Sampling(temperature, agent.top_p, agent.top_k, penalty)

    def _confidence(self, reply: Reply) -> float | None:
        if reply.figures is None:
            return None
        sampled = self._settings.confidence == "sampled"
        logprobs = reply.figures.sampled_logprob if sampled else reply.figures.logprob
        if logprobs is None:
            return None
        return fmean([*map(math.exp, logprobs)]) if logprobs else 0.0


def _size(prompt: Prompt) -> int:
    return len(prompt.prefill) + sum(len(message.content) for message in prompt.messages)

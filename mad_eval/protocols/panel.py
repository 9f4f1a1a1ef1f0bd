"""The agents at work on one question: all that a protocol or a gate can ask for."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from random import Random
from typing import Any

from mad_eval.config import Settings
from mad_eval.errors import MadError
from mad_eval.protocols import prompts, voting
from mad_eval.protocols.conversation import Call, Conversation, Exchange, Quote, may_reason
from mad_eval.protocols.prompts import Templates
from mad_eval.protocols.speaker import Speaks
from mad_eval.protocols.topology import neighbours
from mad_eval.records import Question, Reply, Turn, TurnKind, Verdict, seeded

Gate = Callable[["Panel", Turn], float | Awaitable[float]]
"""How sure a first answer is. Above the threshold, it stands without a debate."""


class Panel:
    """Every turn taken through it is stored and charged. Seat 0 is the lead."""

    def __init__(
        self,
        question: Question,
        settings: Settings,
        templates: Templates,
        gate: Gate,
        speaker: Speaks,
    ) -> None:
        self.question = question
        self.settings = settings
        self.seats = range(len(settings.agents))
        self.judge_seat = len(self.seats) if settings.judge else 0
        self._templates = templates if may_reason(question) else templates.without_working()
        self._gate = gate
        self._votes = settings.votes_on(question.reader.has_few_options)
        self._speaker = speaker
        self._seed = seeded(settings.seed, question.key, question.repeat)
        self.probes: dict[str, list[Turn]] = {}
        """The turns that gates have taken to test the lead's first answer."""
        self._resampled = False
        self._first: dict[int, Turn] = {}
        self._drawn: dict[tuple[int, int], Turn] = {}
        self._answers: list[Turn] = []
        self._snaps: dict[tuple[int, float], Turn] = {}
        self._latest: dict[int, Turn] = {}
        self._stated: dict[int, Turn] = {}
        self._conversations: dict[int, Conversation] = {}

    @cached_property
    def random(self) -> Random:
        """Seeded by the run and the question, so a resumed or replayed debate draws the same."""
        return Random(self._seed)

    @property
    def answers(self) -> list[Turn]:
        """All so far, of every round, in the order in which they were asked for."""
        return sorted(self._answers, key=lambda turn: turn.number)

    @cached_property
    def voices(self) -> list[int]:
        """The seats that hold no copy of an earlier one."""
        return [seat for seat in self.seats if self.voice_of(seat) == seat]

    def voice_of(self, seat: int) -> int:
        agents = self.settings.seats
        return next(n for n, agent in enumerate(agents) if agent.is_copy_of(agents[seat]))

    def weight(self, seat: int) -> float:
        """Its vote under the run's `decide` setting; 0 if that depends on what it says."""
        return self._votes[seat] or 0

    async def answer(self, seats: Iterable[int] | None = None) -> list[Turn]:
        """The agents' first answers, each given alone and only once."""
        seats = list(self.seats if seats is None else seats)
        turns = await together(
            self._speak(seat, 1, "answer", self._opening(seat))
            for seat in seats
            if seat not in self._first
        )
        self._first.update((turn.seat, turn) for turn in turns)
        return [self._first[seat] for seat in seats]

    async def sample(self, n: int, seat: int = 0, template: str = "", **how: Any) -> list[Turn]:
        """`n` replies of one agent, each asked as `say` would.

        With nothing but `n` and `seat`, they are the first `n` of its model's independent answers,
        which all methods share.
        """
        if template or how:
            return await together(self.say(seat, template, **how) for _ in range(n))
        return await together(self._draw(seat, number) for number in range(n))

    async def revise(self, turns: Sequence[Turn], seats: Iterable[int] | None = None) -> list[Turn]:
        """The next round: each agent reads its peers' `turns` and answers again."""
        speaking = set(self.seats if seats is None else seats)
        own = [turn for turn in turns if turn.seat in speaking]
        if self.settings.speak == "together":
            # First, or agents who read one peer at the same time would each ask its confidence.
            await self._rate(turns)
            return await together(self._revise(turn, turns) for turn in own)
        return [await self._revise(turn, [self._latest[t.seat] for t in turns]) for turn in own]

    async def reflect(self, turn: Turn) -> Turn:
        """The agent checks its own answer and gives it again."""
        return await self.say(turn.seat, self._templates.reflect, after=turn)

    async def dispute(self, turn: Turn, rival: Turn) -> Turn:
        """The agent finds where its reply and a rival's part, and answers again."""
        return await self.say(turn.seat, self._templates.dispute, after=turn, peers=[rival])

    async def say(
        self,
        seat: int,
        template: str,
        *,
        after: Turn | None = None,
        peers: Sequence[Turn] | Mapping[str, Turn] = (),
        kind: TurnKind = "answer",
        system: str | None = None,
        temperature: float | None = None,
        max_tokens: int | None = None,
        round: int | None = None,
        may_pass: str | None = None,
    ) -> Turn:
        """Put a message of your own to one agent, below the question or `after` one of its turns.

        `{peers}`, `{question}`, `{working}` and `{format}` are filled in, in `system` too. `peers`
        are numbered, or stand under a mapping's keys. A turn of kind `aside` is charged but not
        read for an answer. With `may_pass`, a reply with those words or no answer becomes one.
        """
        if not (temperature is None or temperature >= 0) or not (
            max_tokens is None or max_tokens > 0
        ):
            raise MadError("say: need a temperature of 0 or more, and max_tokens of 1 or more")
        read = list(peers.values() if isinstance(peers, Mapping) else peers)
        quotes = await self._quote(peers)
        told = self._next(seat, template, after, quotes, kind)
        told = replace(told, call=Call(temperature, max_tokens, may_pass))
        if system is not None:
            told = replace(told, system=Exchange("", system, quotes))
        latest = after.round if after else max((turn.round for turn in read), default=0)
        return await self._speak(seat, round or latest + (kind != "stated"), kind, told)

    async def follow_up(self, turn: Turn, cue: str, request: str) -> Turn:
        """A few more tokens: the reply continued from `cue`, or if it cannot be, on `request`."""
        told = self._conversations[turn.number]
        return await self._speaker.insist(turn, told, cue, request, lambda _: None, "follow_up")

    async def ask_confidence(self, turn: Turn) -> Turn:
        """The short turn in which the agent says how sure it is of `turn`. It is taken once."""
        if turn.number not in self._stated:
            asked = self.say(turn.seat, prompts.STATE_CONFIDENCE, after=turn, kind="stated")
            self._stated[turn.number] = await asked
        return self._stated[turn.number]

    async def stated_confidence(self, turn: Turn) -> float:
        """From 0 to 1, as the agent puts it when asked; 0 if it names no number."""
        return voting.named_chance((await self.ask_confidence(turn)).text)

    async def confidence(self, turn: Turn) -> float:
        """The mean probability of its tokens; if the model gives none, the stated confidence."""
        return await self.stated_confidence(turn) if turn.confidence is None else turn.confidence

    async def resample(self) -> Turn:
        """The lead answers once more, alone, and anew at each call.

        If a seat holds a copy of the lead, the first call gives that seat's answer.
        """
        opening = self._opening(0)
        if (lead_copy := self.settings.lead_copy) and not self._resampled:
            self._resampled = True
            self._speaker.next_sample(0, 1, "resample", opening)
            return (await self.answer([lead_copy]))[0]
        return await self._speak(0, 1, "resample", opening)

    async def snap(self, turn: Turn, share: float) -> Turn:
        """The answer that the agent gives at once if it is stopped after `share` of its reply."""
        if (turn.number, share) not in self._snaps:
            kept = turn.text[: turn.text.rfind(" ", 0, int(len(turn.text) * share)) + 1]
            self._snaps[turn.number, share] = await self._speaker.insist(
                replace(turn, reply=Reply(kept)),
                self._conversations[turn.number],
                self.question.reader.cue,
                prompts.ANSWER_AT_ONCE,
                kind="snap",
            )
        return self._snaps[turn.number, share]

    async def gate(self, turn: Turn) -> float:
        """The run's gate on a first answer."""
        value = self._gate(self, turn)
        return float(await value if isinstance(value, Awaitable) else value)

    def unanimous(self, turns: Sequence[Turn]) -> bool:
        return voting.unanimous(turns, self.question.reader)

    def groups(self, turns: Sequence[Turn]) -> list[list[Turn]]:
        """The turns that have an answer, grouped by it, with the largest group first."""
        return sorted(voting.camps(turns, self.question.reader), key=len, reverse=True)

    def votes_to_settle(self, turns: Sequence[Turn]) -> int:
        """How many more seats must speak, after the first few, before the vote can be settled."""
        weights = list(map(self.weight, self.seats))
        return voting.votes_to_settle(turns, weights, self.question.reader)

    async def decide(self, turns: Sequence[Turn]) -> Verdict:
        """The verdict on `turns` by the run's `decide` setting."""
        if self.settings.decide == "judge":
            return await self.judge(turns)
        if self.settings.decide == "pooled":
            return replace(self.vote(self.answers), agreed=self.unanimous(turns))
        return self.vote(turns)

    def vote(self, turns: Sequence[Turn], weights: Sequence[float] | None = None) -> Verdict:
        """With a weight for each turn, or else weighed by the run's `decide` setting."""
        weight: Callable[[Turn], float] = self._weight
        if weights is not None:
            own = {turn.number: given for turn, given in zip(turns, weights, strict=True)}
            weight = lambda turn: own[turn.number]  # noqa: E731
        turn = voting.winner(turns, self.question.reader, self._seed, weight)
        return Verdict(turn, self.unanimous(turns))

    async def judge(self, turns: Sequence[Turn]) -> Verdict:
        """The judge picks one of `turns`. If there is no dispute, or it picks none, they vote."""
        votes = self.question.reader.votes
        rivals = [turn for turn in turns if (turn.answer if votes else turn.text.strip())]
        chosen = (
            None if self.unanimous(rivals) else await self.choose(rivals, self._templates.judge)
        )
        return Verdict(chosen) if chosen else self.vote(turns)

    async def choose(self, turns: Sequence[Turn], template: str) -> Turn | None:
        """The one of several `turns` that the judge names, as `template` asks: "Best reply: N"."""
        shown = self._shuffled(turn for turn in turns if turn.answer or turn.text.strip())
        if len(shown) < 2:
            return None
        ruling = await self.say(self.judge_seat, template, peers=shown, kind="judge")

        def read(text: str) -> str | None:
            named = re.findall(
                r"(?i)best reply\W{0,9}(?:is\W{1,9})?(?:reply\W{0,3})?(\d{1,4})", text
            )
            return named[-1] if named and 1 <= int(named[-1]) <= len(shown) else None

        if not (choice := read(ruling.text)):
            told = self._conversations[ruling.number]
            cue, request = prompts.JUDGE_CUE, prompts.NAME_A_REPLY
            choice = (await self._speaker.insist(ruling, told, cue, request, read)).answer
        return shown[int(choice) - 1] if choice else None

    async def _draw(self, seat: int, number: int) -> Turn:
        opening, agents = self._opening(seat), self.settings.seats
        if number in self.seats and agents[number].is_copy_of(agents[seat]):
            return (await self.answer([number]))[0]
        if (seat, number) not in self._drawn:
            told = replace(opening, call=Call(draw=number))
            self._drawn[seat, number] = await self._speak(seat, 1, "answer", told)
        return self._drawn[seat, number]

    async def _revise(self, own: Turn, turns: Sequence[Turn]) -> Turn:
        visible = neighbours(self.settings.topology, own.seat, len(self.seats))
        heard = (t for t in turns if t.seat in visible and (t.answer or t.text.strip()))
        peers = self._shuffled(heard, own.seat, own.round)
        if self.settings.peers == "dissenting":
            peers = [peer for peer in peers if not self.unanimous([own, peer])]
        if not peers:
            return await self.reflect(own)
        if not self.settings.summarize:
            return await self.say(own.seat, self._templates.revise, after=own, peers=peers)
        summary = await self.say(
            own.seat, self._templates.summarize, peers=peers, kind="summary", round=own.round + 1
        )
        shown = {prompts.SUMMARY: summary}
        return await self.say(own.seat, self._templates.revise, after=own, peers=shown)

    def _next(
        self,
        seat: int,
        template: str,
        after: Turn | None,
        quotes: tuple[Quote, ...],
        kind: TurnKind,
    ) -> Conversation:
        if after is None:
            conversation, said = self._opening(seat, bare=kind in ("summary", "judge")), ""
        else:
            conversation = self._conversations[after.number]
            said = conversation.prefill + after.text
        return replace(
            conversation.then(Exchange(said, template, quotes)),
            prefill=self.question.prefill if kind == "answer" else "",
        )

    async def _speak(self, seat: int, round: int, kind: TurnKind, told: Conversation) -> Turn:
        turn = await self._speaker.speak(seat, round, kind, told)
        self._conversations[turn.number] = told
        if turn.kind == "answer":
            self._latest[seat] = turn
            self._answers.append(turn)
        return turn

    def _opening(self, seat: int, bare: bool = False) -> Conversation:
        """The question as `seat` first sees it; `bare` leaves out its role and the examples."""
        if seat not in range(len(self.settings.seats)):
            raise MadError(
                f"the protocol or gate asked for seat {seat}, but the panel has only "
                f"{len(self.seats)} (the first is seat 0): raise n_agents"
            )
        if bare:
            return Conversation(replace(self.question, examples=()))
        role = prompts.role_text(self.settings.seats[seat].role)
        return Conversation(self.question, role, prefill=self.question.prefill)

    async def _quote(self, peers: Sequence[Turn] | Mapping[str, Turn]) -> tuple[Quote, ...]:
        if not isinstance(peers, Mapping):
            notes = await self._rate(peers)
            peers = {
                prompts.PEER.format(number=number, confidence=note): peer
                for number, (peer, note) in enumerate(zip(peers, notes, strict=True), 1)
            }
        quotes = []
        for heading, peer in peers.items():
            text = self._conversations[peer.number].prefill + peer.text
            if peer.forced and peer.answer:
                text += prompts.CHOSE.format(peer.answer)
            quotes.append(Quote(heading, text))
        return tuple(quotes)

    async def _rate(self, turns: Sequence[Turn]) -> list[str]:
        """What peers are told of each turn's confidence."""
        if not self.settings.show_confidence:
            return [""] * len(turns)
        return list(map(prompts.CONFIDENCE.format, await together(map(self.confidence, turns))))

    def _weight(self, turn: Turn) -> float:
        weight = self._votes[turn.seat]
        if weight is None and (weight := turn.confidence) is None:
            kind = "sampled " if self.settings.confidence == "sampled" else ""
            raise MadError(
                f"decide=weighted needs {kind}token probabilities, and "
                f"{self.settings.seats[turn.seat].model} gave none: give each agent a weight"
            )
        return weight

    def _shuffled(self, turns: Iterable[Turn], *salt: int) -> list[Turn]:
        return sorted(turns, key=lambda turn: seeded(self._seed, turn.seat, turn.round, *salt))


async def together[Result](work: Iterable[Coroutine[Any, Any, Result]]) -> list[Result]:
    """Take turns at the same time. If one fails, the others are abandoned."""
    if len(turns := list(work)) < 2:
        return [await turn for turn in turns]
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(turn) for turn in turns]
    return [task.result() for task in tasks]

"""Keeps enough debates open to fill the backends, and never computes a stored reply again."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from mad_eval.backends.backend import on_retry
from mad_eval.errors import MadError
from mad_eval.gates import probes
from mad_eval.protocols import Panel
from mad_eval.protocols.speaker import Speaker, Spoken
from mad_eval.records import PROBE_KINDS, Question, Request, Turn, TurnKind, Verdict
from mad_eval.running.budget import Budget, charge, worst_case
from mad_eval.running.reuse import mention_paid_turns, reply_key
from mad_eval.running.setup import Setup
from mad_eval.store.recorder import Recorder


class Watcher:
    """Told of a run's progress. Override what you need."""

    streams = False
    """Whether `wrote` should be called."""

    def wrote(self, seat: int, round: int, text: str) -> None:
        """An answer's text so far. Called from any thread."""

    def turn_ended(self, question: Question, turn: Turn, stored: bool) -> None:
        """`stored` says that the reply came from the store and took no time."""

    def debate_ended(self, question: Question, verdict: Verdict) -> None:
        pass


class Scheduler:
    def __init__(
        self, setup: Setup, recorder: Recorder, watcher: Watcher, processes: int = 1
    ) -> None:
        self.setup = setup
        self.recorder = recorder
        self.watcher = watcher
        self.budget = Budget(setup.settings, processes)

    async def run(self, questions: Sequence[Question]) -> None:
        backends = list({id(backend): backend for backend in self.setup.backends}.values())
        # Half as many again as the slots, so that a request always waits for the next free one.
        open_at_once = min(len(questions), sum(b.info.slots for b in backends) * 3 // 2)
        queue = iter(enumerate(questions))
        try:
            await mention_paid_turns(self.setup, self.recorder, questions)
            async with self.recorder.saving(), asyncio.TaskGroup() as group:
                for _ in range(open_at_once):
                    group.create_task(self._work_through(queue))
        except ExceptionGroup as failures:
            first = MadError.first_of(failures)
            raise first from first.__cause__
        finally:
            for backend in backends:
                await backend.release()

    async def _work_through(self, queue: Iterator[tuple[int, Question]]) -> None:
        setup = self.setup
        for order, question in queue:
            self.recorder.open_debate(question)
            dispatcher = _Dispatcher(self, question, order)
            speaker = Speaker(question, setup.settings, dispatcher)
            panel = Panel(question, setup.settings, setup.templates, setup.gate, speaker)
            if setup.settings.probe:
                await probes.take(panel, PROBE_KINDS)
            verdict = await setup.protocol(panel, setup.settings)
            if not isinstance(verdict, Verdict) or verdict.turn.kind != "answer":
                raise MadError(
                    f"protocol={setup.settings.protocol} must return a Verdict on an agent's "
                    "answer, such as Verdict(turn) or await panel.decide(turns)"
                )
            self.recorder.close_debate(question, verdict)
            self.watcher.debate_ended(question, verdict)


@dataclass
class _Dispatcher:
    """One debate's way to the store and the backends."""

    scheduler: Scheduler
    question: Question
    order: int
    computed_any: bool = False

    def thinks(self, seat: int) -> bool:
        return self.scheduler.setup.backends[seat].info.thinks

    def continues(self, seat: int) -> bool:
        return self.scheduler.setup.backends[seat].info.continues

    async def generate(self, seat: int, round: int, kind: TurnKind, request: Request) -> Spoken:
        setup, recorder = self.scheduler.setup, self.scheduler.recorder
        budget, watcher = self.scheduler.budget, self.scheduler.watcher
        agent, backend = setup.settings.seats[seat], setup.backends[seat]
        key = reply_key(backend, setup.settings.sweep or recorder.run, request)
        estimate = worst_case(agent, request, backend.info.thinks)
        saved = await recorder.find(key)
        if saved is None:
            streams = watcher.streams and kind == "answer"
            on_text = partial(watcher.wrote, seat, round) if streams else None
            on_retry.set(partial(recorder.note_retry, id(backend)))
            async with budget.holding(estimate):
                reply = await backend.generate(replace(request, order=self.order, on_text=on_text))
            recorder.note_retry(id(backend), None)
            saved = recorder.add_reply(key, request.prompt, reply)
            self.computed_any = True
        parameters = agent.parameters or backend.info.parameters
        cost = charge(agent, parameters, saved.reply)
        if saved.fresh:
            budget.spend(cost, estimate)
        return Spoken(saved.reply, saved.id, saved.fresh, cost)

    def record(self, turn: Turn) -> None:
        self.scheduler.recorder.add_turn(self.question, turn)
        self.scheduler.watcher.turn_ended(self.question, turn, stored=not self.computed_any)

"""Continuous batching: each step schedules tokens, runs the model, and takes in what it drew."""

import logging
import math
from bisect import insort
from typing import Any

from mad_eval.backends.local.drafts import draft
from mad_eval.backends.local.hardware import is_out_of_memory
from mad_eval.backends.local.packed import PackedModel, Span
from mad_eval.backends.local.pages import PAGE, Pages, common_length, pages_for
from mad_eval.backends.local.sequence import Sequence
from mad_eval.backends.local.transcript import Drawn
from mad_eval.errors import MadError

log = logging.getLogger(__name__)

_WORTH_WAITING = 16
"""A sequence sits out a step if another is about to compute this many more of its tokens."""
_LIKELY, _POSSIBLE = 0.7, 0.15
"""The chance at which a guessed token is worth a row of its own, and a spare one."""


class Engine:
    """What both ways of running a model share: a queue, and a batch that shrinks to fit."""

    PATIENCE = 128
    """Steps before a shrunken batch grows again. Each failure doubles it."""
    SIZES: tuple[str, ...] = ("rows",)

    def __init__(self, name: str, rows: int) -> None:
        self.name = name
        self.rows = rows
        self._sizes: list[dict[str, int]] = []
        """What it was allowed before each time that it shrank."""
        self._calm, self._patience = 0, self.PATIENCE
        self.waiting: list[Sequence] = []
        self.running: list[Sequence] = []

    def add(self, sequence: Sequence) -> None:
        insort(self.waiting, sequence, key=_order)

    def step(self) -> None:
        self.waiting = [sequence for sequence in self.waiting if not sequence.done]
        try:
            self._step()
        except Exception as error:
            if not is_out_of_memory(error):
                raise
            self._sizes.append({name: getattr(self, name) for name in self.SIZES})
            self._patience *= 1 + (self._calm > 0)
            self._calm = 0
            if not self._shrink():
                raise MadError(
                    f"{self.name}: out of memory with one reply at a time; free some, lower "
                    "context, or put the model behind a server"
                ) from error
            log.warning("%s: out of memory, so the batch shrinks to %d", self.name, self.rows)
        else:
            self._calm += 1
            if self._sizes and self._calm % self._patience == 0:
                vars(self).update(self._sizes.pop())

    def _step(self) -> None:
        raise NotImplementedError

    def _shrink(self) -> bool:
        """False if there is nothing left to give up."""
        raise NotImplementedError

    def _accept(self, sequence: Sequence, drawn: Drawn) -> bool:
        if math.isnan(drawn.logprob):
            raise MadError(f"{self.name}: its logits are not numbers; try dtype=float32")
        return sequence.accept(drawn)


class PackedEngine(Engine):
    SIZES = ("rows", "_step_tokens")

    def __init__(
        self, name: str, model: PackedModel, rows: int, step_tokens: int, usual_pages: int
    ) -> None:
        """Only a sequence that runs alone may go past `usual_pages`, to the end of the pool."""
        super().__init__(name, rows)
        self._model = model
        self._step_tokens = step_tokens
        self._pages = Pages(model.capacity, usual_pages)
        self._usual_pages = min(usual_pages, self._pages.capacity)

    def _step(self) -> None:
        counts = self._schedule()
        guesses = self._guess(counts)
        # Neighbours that share pages find them in the processor's cache.
        batch = sorted(counts, key=lambda sequence: sequence.pages)
        spans = [_span(s, counts[s], guesses.get(s, [])) for s in batch]
        picks = [
            sequence.pick(guesses.get(sequence, [])[:ahead])
            for sequence, span in zip(batch, spans, strict=True)
            for ahead in range(span.wanted)
        ]
        if spans:
            logits = self._model.logits(spans)
            drawn = iter(self._model.sample(logits, picks) if picks else ())
            for sequence, span in zip(batch, spans, strict=True):
                self._advance(sequence, span, [next(drawn) for _ in range(span.wanted)])
        self._retire()

    def _schedule(self) -> dict[Sequence, int]:
        """How many tokens each sequence computes: one if it is writing, more if it is reading."""
        self._retire()
        self._make_room()
        counts = {}
        budget = self._step_tokens - len(self.running)
        for sequence in self.running:
            counts[sequence] = 1 + max(0, min(budget, len(sequence.tokens) - sequence.cached - 1))
            budget -= counts[sequence] - 1
        for sequence in self.waiting[: max(0, self.rows - len(self.running))]:
            if budget <= 0:
                break
            if self._should_wait(sequence):
                continue
            if not self._admit(sequence):
                break
            counts[sequence] = min(budget, len(sequence.tokens) - sequence.cached)
            budget -= counts[sequence]
        return counts

    def _make_room(self) -> None:
        """Give each running sequence the pages it needs, taken if need be from the latest."""
        for sequence in list(self.running):
            while sequence.pages and len(sequence.pages) < pages_for(len(sequence.tokens)):
                alone = len(self.running) == 1
                if self._pages.held < (self._pages.capacity if alone else self._usual_pages):
                    self._pages.extend(sequence.pages)
                else:
                    self._put_back(self.running[-1])

    def _should_wait(self, sequence: Sequence) -> bool:
        reading = [other for other in self.running if len(other.tokens) - other.cached > 1]
        coming = max((common_length(o.tokens, sequence.tokens) for o in reading), default=0)
        return coming >= self._pages.find(sequence.tokens[:-1]).length + _WORTH_WAITING

    def _admit(self, sequence: Sequence) -> bool:
        pages = self._pages
        size = pages_for(len(sequence.tokens))
        if size > pages.capacity:
            raise MadError(
                f"{self.name}: memory holds {pages.capacity * PAGE:,} tokens and a turn needs "
                "more; free some, or pass a context of at most that many"
            )
        prefix = pages.find(sequence.tokens[:-1])
        needed = size - pages.count_held(prefix.shared)
        # Leave the others a page each to grow into, or they would soon push this one out again.
        if self.running and pages.held + needed + len(self.running) > self._usual_pages:
            return False
        pages.hold(prefix.shared)
        sequence.pages = list(prefix.shared)
        while len(sequence.pages) < size:
            pages.extend(sequence.pages)
        if prefix.partial is not None:
            self._model.copy_page(prefix.partial, sequence.pages[len(prefix.shared)])
        sequence.cached = prefix.length
        sequence.start()
        self.waiting.remove(sequence)
        insort(self.running, sequence, key=_order)
        return True

    def _guess(self, counts: dict[Sequence, int]) -> dict[Sequence, list[int]]:
        """Likely guesses always ride along; the next best fill a step that has rows to spare."""
        if not self._model.spare_rows:
            return {}
        offers: list[tuple[float, Sequence, int]] = []
        for sequence, count in counts.items():
            if sequence.written and sequence.cached + count == len(sequence.tokens):
                guess = draft(sequence.tokens)
                fits = min(len(sequence.pages) * PAGE - len(sequence.tokens), sequence.room - 1)
                pairs = zip(guess.chances[:fits], guess.tokens, strict=False)
                offers += [(chance, sequence, token) for chance, token in pairs]
        guesses: dict[Sequence, list[int]] = {}
        rows = sum(counts.values())
        for chance, sequence, token in sorted(offers, key=lambda offer: -offer[0]):
            needed = _POSSIBLE if rows < self._model.spare_rows else _LIKELY
            if chance < needed or rows >= self._step_tokens:
                break
            guesses.setdefault(sequence, []).append(token)
            rows += 1
        return guesses

    def _advance(self, sequence: Sequence, span: Span, drawn: list[Drawn]) -> None:
        sure = len(span.tokens) - max(0, span.wanted - 1)
        guesses: list[Any] = [*span.tokens[sure:], None]
        sequence.cached += sure
        sequence.computed += sure
        for choice, guess in zip(drawn, guesses, strict=False):
            if not self._accept(sequence, choice) or choice.token != guess:
                break
            sequence.cached += 1
            sequence.computed += 1
        self._pages.record(sequence.pages, sequence.tokens, span.start, sequence.cached)

    def _retire(self) -> None:
        for sequence in [sequence for sequence in self.running if sequence.done]:
            self._remove(sequence)

    def _put_back(self, sequence: Sequence) -> None:
        self._remove(sequence)
        self.add(sequence)

    def _remove(self, sequence: Sequence) -> None:
        self.running.remove(sequence)
        self._pages.release(sequence.pages)
        sequence.pages = []

    def _shrink(self) -> bool:
        if len(self.running) <= 1 and self._step_tokens <= _WORTH_WAITING:
            return False
        self.rows = max(1, len(self.running) // 2)
        self._step_tokens = max(_WORTH_WAITING, self._step_tokens // 2)
        while len(self.running) > self.rows:
            self._put_back(self.running[-1])
        return True


def _order(sequence: Sequence) -> int:
    return sequence.request.order


def _span(sequence: Sequence, count: int, guess: list[int]) -> Span:
    end = sequence.cached + count
    wanted = 1 + len(guess) if end == len(sequence.tokens) else 0
    return Span(
        sequence.tokens[sequence.cached : end] + guess, sequence.cached, sequence.pages, wanted
    )

"""One request on its way through an engine."""

import time
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass

from mad_eval.backends.local.chat import Chat
from mad_eval.backends.local.transcript import Drawn, Transcript
from mad_eval.records import Reply, Request, Sampling, seeded

_TAIL = 8
"""Tokens: room for a closing tag, and for the bytes of one character."""


@dataclass(frozen=True, slots=True)
class Pick:
    """All that decides a token, given its logits. Nothing here depends on the batch."""

    sampling: Sampling
    uniform: float
    penalised: list[int]


@dataclass(frozen=True, slots=True)
class Limits:
    think_tokens: int
    total: int
    """The most tokens that may follow the prompt, of any kind."""
    end_tokens: frozenset[int]


class Sequence:
    def __init__(
        self,
        request: Request,
        tokens: list[int],
        sampling: Sampling,
        limits: Limits,
        chat: Chat,
        opened: bool,
    ) -> None:
        self.request = request
        self.tokens = tokens
        self.result: Future[Reply] = Future()
        self.pages: list[int] = []
        self.cached = 0
        """How many of the tokens have their keys and values in `pages`."""
        self.computed = 0
        self.started: float | None = None
        self._prompt_length = len(tokens)
        self.sampling = sampling
        self.limits = limits
        self._chat = chat
        self._stop = request.stop + chat.stops(request.prompt)
        self._transcript = Transcript(chat.decode, chat.tags, self._stop, opened, chat.thinks)
        self._truncated = False

    @property
    def done(self) -> bool:
        """Finished, failed, or abandoned by its caller."""
        return self.result.done()

    @property
    def written(self) -> int:
        return len(self.tokens) - self._prompt_length

    @property
    def room(self) -> int:
        return self.limits.total - self.written

    @property
    def likely_room(self) -> int:
        """Any model is allowed to think, but few do."""
        return self.room if self._chat.thinks else min(self.room, self.request.max_tokens)

    @property
    def is_musing(self) -> bool:
        """Inside a thought whose last token will hold none of the reply, so needs no figures."""
        return self._transcript.is_thinking and self._chat.thinks and self._chat.closes_cleanly

    def skim(self, tokens: list[int]) -> int:
        """`accept` at once all but the last few of a stretch of thinking. Gives their number."""
        for count in range(len(tokens) - _TAIL, max(len(tokens) - 2 * _TAIL, 0), -1):
            taken = tokens[:count]
            if self.limits.end_tokens.isdisjoint(taken) and self._transcript.skim(taken):
                self.tokens += taken
                return count
        return 0

    def stretch(self) -> tuple[int, tuple[str, ...]]:
        """How many tokens can be drawn before `accept` steps in, and the texts that end that."""
        transcript = self._transcript
        if self._chat.thinks and transcript.may_think:
            thought = self.written - len(transcript)
            return max(min(self.limits.think_tokens - thought, self.room), 1), (self._chat.closing,)
        # A model that thinks unasked has no thinking budget, but its thinking is not its reply.
        stop = () if transcript.is_thinking else tuple(filter(None, self._stop))
        return min(self.request.max_tokens - len(transcript), self.room), stop

    def start(self) -> None:
        self.started = self.started or time.perf_counter()

    def pick(self, ahead: list[int]) -> Pick:
        """How to choose the token that would follow `tokens + ahead`."""
        uniform = seeded(self.request.seed, self.written + len(ahead)) / 2**31
        penalised = self.tokens + ahead if self.sampling.repetition_penalty != 1 else []
        return Pick(self.sampling, uniform, penalised)

    def accept(self, drawn: Drawn) -> bool:
        """Append a token. False if the reply ended there, or more tokens were forced after it."""
        self.tokens.append(drawn.token)
        if drawn.token in self.limits.end_tokens:
            return self._finish()
        transcript = self._transcript
        transcript.add(drawn)
        if transcript.stopped:
            return self._finish()
        if self.request.on_text and transcript.visible:
            self.request.on_text(transcript.visible)
        thought = self.written - len(transcript)
        overdue = transcript.is_thinking and self._chat.thinks
        overdue = overdue and thought >= self.limits.think_tokens
        if overdue:
            self._truncated = True
            for token in self._chat.end_of_thinking[: self.room]:
                self.tokens.append(token)
                transcript.add(Drawn(token))
        if len(transcript) >= self.request.max_tokens or self.room <= 0:
            self._truncated = True
            return self._finish()
        return not overdue

    def fail(self, error: BaseException) -> None:
        with suppress(InvalidStateError):
            self.result.set_exception(error)

    def _finish(self) -> bool:
        transcript = self._transcript
        transcript.end()
        if self.request.on_text:
            self.request.on_text(transcript.visible)
        reply = Reply(
            text=transcript.visible,
            thinking=transcript.thinking,
            truncated=self._truncated,
            tokens_read=self._prompt_length,
            tokens_written=self.written,
            # The last token is written but never read back.
            tokens_computed=self.computed + 1,
            seconds=time.perf_counter() - (self.started or 0.0),
            figures=transcript.logprobs(),
        )
        with suppress(InvalidStateError):
            self.result.set_result(reply)
        return False

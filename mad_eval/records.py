"""The values that cross module borders. None of them holds a gold answer."""

import hashlib
import json
from array import array
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from mad_eval.cost import Cost

if TYPE_CHECKING:
    from mad_eval.answers.reader import Reader

Role = Literal["system", "user", "assistant"]
Route = Literal["gated", "voted", "debated", "direct"]
"""The gate let the lead's answer stand; a vote made a debate needless; agents read each other; or
the method has no debate."""
TurnKind = Literal[
    "answer", "forced", "summary", "judge", "aside", "follow_up", "resample", "snap", "stated"
]
"""`answer` turns are the debate proper, one for each seat and round; the others serve them."""
SHORT_KINDS = ("forced", "follow_up", "snap", "stated")
"""Turns that are meant to be cut off after a few tokens."""
PROBE_KINDS = ("snap", "stated", "resample")
"""Turns that a gate takes to test the lead's first answer."""


def is_cut_off(kind: TurnKind, truncated: bool) -> bool:
    """A short turn is meant to end at its limit."""
    return bool(truncated) and kind not in SHORT_KINDS


def precedence(metric: str, filter: str, listed: Collection[str]) -> tuple[int, bool]:
    """Least for a task's headline: the first metric that it lists, by its most lenient filter."""
    return [*listed, metric].index(metric), "flexible" not in filter


def digest(*parts: object) -> str:
    """A hash of JSON-like values that is the same in every process."""
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=16).hexdigest()


def seeded(*parts: object) -> int:
    """A seed drawn from `parts`, small enough for any server's signed 32-bit field."""
    return int(digest(*parts), 16) % 2**31


@dataclass(frozen=True, slots=True)
class Message:
    role: Role
    content: str


@dataclass(frozen=True, slots=True)
class Prompt:
    messages: tuple[Message, ...]
    prefill: str = ""
    """The start of the reply, which the model continues. It is not part of `Reply.text`."""
    raw: bool = False
    """Continue the messages' text with no chat template, as `--model hf` does by default."""

    @classmethod
    def of(cls, messages: Iterable[Message], prefill: str = "", raw: bool = False) -> Prompt:
        """Join neighbours of one role, since chat templates want roles to alternate."""
        joined: list[Message] = []
        for message in messages:
            if joined and joined[-1].role == message.role:
                message = Message(message.role, joined.pop().content + message.content)
            joined.append(message)
        return cls(tuple(joined), prefill, raw)


@dataclass(frozen=True, slots=True)
class Sampling:
    """Temperature 0 is greedy. `None` leaves a filter off, and the penalty as the model has it."""

    temperature: float = 0.0
    top_p: float | None = None
    top_k: int | None = None
    repetition_penalty: float | None = None


@dataclass(frozen=True, slots=True)
class Question:
    task: str
    text: str
    """The question as the agents read it, options included and few-shot examples left out."""
    reader: Reader
    key: str = ""
    """A hash of the content, which pairs the question across runs."""
    doc_id: int = 0
    repeat: int = 0
    preamble: tuple[Message, ...] = ()
    """The system instruction and the task's description."""
    examples: tuple[tuple[Message, ...], ...] = ()
    prefill: str = ""
    raw: bool = False
    options: tuple[str, ...] = ()
    """For multiple choice, each option's label in the harness's order."""
    guess: str | None = None
    """The label, drawn by seed, that the harness gets if no option is named."""
    max_tokens: int = 512
    stop: tuple[str, ...] = ()
    raw_stop: tuple[str, ...] = ()
    """For a plain-text prompt, whose reply nothing else would end."""
    sampling: Sampling = Sampling()


@dataclass(frozen=True, slots=True)
class Request:
    """One generation, as a backend is asked for it."""

    prompt: Prompt
    max_tokens: int
    """The visible reply's limit. Thinking has `think_tokens` of its own."""
    sampling: Sampling | None = Sampling()
    """`None` asks for the sampling that the model's makers recommend."""
    stop: tuple[str, ...] = ()
    """They end the visible reply, never the thinking, and are left out of the text."""
    seed: int = 0
    think_tokens: int = 0
    """0 asks a thinking model to answer at once."""
    order: int = field(default=0, compare=False)
    """The question's place in the run: a debate's requests share it, and lower ones go first."""
    on_text: Callable[[str], None] | None = field(default=None, compare=False)
    """Called from any thread with the whole visible reply so far."""


@dataclass(frozen=True, slots=True)
class Logprobs:
    """The visible reply token by token, as float32. What a backend cannot give is `None`."""

    pieces: tuple[str, ...]
    logprob: array[float]
    """Before temperature, top-k and top-p."""
    sampled_logprob: array[float] | None = None
    """After them."""
    entropy: array[float] | None = None
    self_certainty: array[float] | None = None
    """KL divergence of the raw distribution from the uniform one, KL(U || p)."""


@dataclass(frozen=True, slots=True)
class Reply:
    """A model's raw output: the only thing that runs reuse."""

    text: str
    thinking: str = ""
    truncated: bool = False
    """A token limit ended the reply or its thinking."""
    tokens_read: int | None = None
    tokens_written: int | None = None
    """Thinking included."""
    tokens_computed: int | None = None
    """Read and written, less what a prefix cache supplied."""
    seconds: float = 0.0
    figures: Logprobs | None = None
    filtered: bool = False
    """A provider's content filter refused the prompt or withheld the reply."""


@dataclass(frozen=True, slots=True)
class Turn:
    number: int
    """Its place among its debate's turns."""
    seat: int
    round: int
    kind: TurnKind
    prompt: Prompt
    reply: Reply
    reply_id: str
    fresh: bool
    """This run computed the reply. Otherwise it took another run's."""
    cost: Cost
    answer: str | None = None
    confidence: float | None = None
    """The mean probability of the visible reply's tokens."""
    forced: bool = False
    """The reply named no option; `answer` comes from the `forced` turn that asked for one."""
    shortened: bool = False
    """Peers' text or few-shot examples were cut to fit the context."""
    looping: bool = False
    """The reply says the same thing over and over."""

    @property
    def finished(self) -> bool:
        return not (self.reply.truncated or self.looping)

    @property
    def text(self) -> str:
        return self.reply.text


@dataclass(frozen=True, slots=True)
class Verdict:
    turn: Turn
    """A turn that holds the winning answer. The harness gets its text."""
    agreed: bool = False
    """Two or more agents spoke last, and all gave this answer."""
    route: Route = "direct"
    gate_value: float | None = None

    @property
    def answer(self) -> str | None:
        return self.turn.answer

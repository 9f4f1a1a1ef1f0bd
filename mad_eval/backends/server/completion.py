"""What servers send, as far as it is used.

The client's own types are built token by token in Python and never checked. These are checked
in compiled code, which catches a malformed reply. What grows with a reply is read by msgspec, which
builds nothing that is not asked for.
"""

import re
from typing import Annotated, Any

from msgspec import Meta, Raw, Struct, json
from pydantic import AliasChoices, AliasPath, BaseModel, Field

_ESCAPE = re.compile(r"\\(?i:(\\|ud[89ab]..\\ud[c-f]..)|ud[89a-f]..)")
"""An escaped backslash or a whole pair, in group 1, or else half of a pair."""

Tally = Annotated[int, Field(ge=0, lt=2**40)] | None
_Logprob = Annotated[float, Meta(le=1e-3)] | None
_FINISHES = {"model_length": "length"}
"""Mistral's word for a reply that filled the context."""


class Token(Struct, gc=False):
    token: str
    logprob: _Logprob
    bytes: Raw = Raw(b"null")
    """As JSON, since few tokens' are looked at."""


class TokenColumns(Struct):
    """As Together gives them, and as the completions API does."""

    content: list[Token] | None = None
    """As the chat API does."""
    tokens: list[str | None] | None = None
    token_logprobs: list[_Logprob] | None = None
    top_logprobs: Any = None


class Usage(BaseModel):
    read: Tally = Field(default=None, validation_alias="prompt_tokens")
    shown: Tally = Field(default=None, validation_alias="completion_tokens")
    total: Tally = Field(default=None, validation_alias="total_tokens")
    cached: Tally = Field(
        default=None,
        validation_alias=AliasChoices(
            AliasPath("prompt_tokens_details", "cached_tokens"),
            "prompt_cache_hit_tokens",
            "cached_tokens",
        ),
    )
    reasoned: Tally = Field(
        default=None, validation_alias=AliasPath("completion_tokens_details", "reasoning_tokens")
    )

    @property
    def written(self) -> int | None:
        """Gemini counts its thinking only in the total."""
        return (
            max(self.total - self.read, self.shown or 0) if self.total and self.read else self.shown
        )

    @property
    def thought(self) -> bool:
        return bool(self.reasoned) or (self.written or 0) > (self.shown or 0)


class Part(Struct):
    text: str = ""
    thinking: str | list[Part] = ""


class Said(Struct):
    content: str | list[Part] | None = None
    """Mistral's thinking models send parts."""
    refusal: str | None = None
    reasoning: str | None = None
    """vLLM's and Ollama's name for thinking."""
    reasoning_content: str | None = None
    """SGLang's, llama.cpp's and transformers' name for it."""

    @property
    def text(self) -> str:
        return _joined(self.content or "") or self.refusal or ""

    @property
    def thinking(self) -> str:
        parts = self.content if isinstance(self.content, list) else ()
        return (
            self.reasoning or self.reasoning_content or "".join(_joined(p.thinking) for p in parts)
        )


def _joined(parts: str | list[Part]) -> str:
    return parts if isinstance(parts, str) else "".join(part.text for part in parts)


class Choice(Struct):
    message: Said | None = None
    delta: Said | None = None
    logprobs: TokenColumns | _Logprob = None
    """In a stream, Together gives one number for the chunk's one token."""
    token_ids: list[int] | None = None
    finish_reason: str | None = None

    @property
    def said(self) -> Said:
        return self.message or self.delta or Said()

    @property
    def tokens(self) -> list[Token]:
        given = self.logprobs
        if not isinstance(given, TokenColumns):
            return [] if given is None else [Token(token=self.said.text, logprob=given)]
        columns = zip(given.tokens or (), given.token_logprobs or (), strict=False)
        return given.content or [Token(token=text or "", logprob=value) for text, value in columns]


class Body(Struct):
    """A whole reply, or one chunk of a streamed one."""

    model: str | None = None
    system_fingerprint: str | None = None
    choices: list[Choice] | None = None
    usage: dict[str, Any] | None = None
    error: Any = None
    """Gateways such as OpenRouter send one with status 200."""

    @classmethod
    def read(cls, text: str) -> Body:
        """A token limit can leave half of a surrogate pair, which no encoding can store."""
        whole = _ESCAPE.sub(lambda found: found[0] if found[1] else r"\ufffd", text)
        return json.decode(whole, type=cls, strict=False)


class Completion:
    """A reply, gathered from one body or from many."""

    def __init__(self) -> None:
        self.model = ""
        self.from_ollama = False
        self.text = ""
        self.thinking = ""
        self.tokens: list[Token] = []
        self.ids: list[int] = []
        self.alternatives: list[dict[str, float]] = []
        """For each of `ids`, the likeliest tokens in its place. Only our own vLLM is asked."""
        self.finish: str | None = None
        self.usage = Usage()

    def add(self, body: Body) -> None:
        self.model = body.model or self.model
        self.from_ollama |= body.system_fingerprint == "fp_ollama"
        self.usage = self.usage if body.usage is None else Usage.model_validate(body.usage)
        for choice in (body.choices or ())[:1]:
            self.text += choice.said.text
            self.thinking += choice.said.thinking
            self.tokens += choice.tokens
            self.finish = _FINISHES.get(finish := choice.finish_reason or "", finish) or self.finish
            self.ids += choice.token_ids or ()
            if choice.token_ids and isinstance(choice.logprobs, TokenColumns):
                self.alternatives += choice.logprobs.top_logprobs or ()


class Card(BaseModel):
    """An entry of `/models`."""

    id: str
    owned_by: str | None = None
    root: str | None = None
    """Where vLLM and SGLang loaded the weights from."""
    parameters: Tally = Field(default=None, validation_alias=AliasPath("meta", "n_params"))
    size: Tally = Field(default=None, validation_alias=AliasPath("meta", "size"))
    context: Tally = Field(
        default=None, validation_alias=AliasChoices("max_model_len", AliasPath("meta", "n_ctx"))
    )
    status: object = None

    @property
    def weights(self) -> str:
        """All that it tells of the weights. Checkpoints often differ only in a parent folder."""
        facts = (self.id, self.root and self.root.rstrip("/"), self.size and f"{self.size} bytes")
        return ", ".join(dict.fromkeys(str(fact) for fact in facts if fact))


class Listing(BaseModel):
    data: list[Card] = []

    def card(self, model: str) -> Card | None:
        """llama.cpp and SGLang answer to any name with the one model that they have."""
        named = [card for card in self.data if card.id == model] or self.data
        return named[0] if len(named) == 1 else None

"""What one agent has been told and has said, and how that shrinks to fit a context."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from mad_eval.protocols import prompts
from mad_eval.records import Message, Prompt, Question

SHORTEST_QUOTE = 160
"""Characters: enough for a reply's last sentence and its answer."""
SHORTEST_RESTATEMENT = 600
_OPENING_LABEL = re.compile(r"(?i)(?:q|question|problem)[:：]\s*")
_CLOSING_CUE = re.compile(r"\n([^\n:：.?!]{1,24}[:：])\s*$")


@dataclass(frozen=True)
class Quote:
    """Someone else's text."""

    heading: str
    text: str


@dataclass(frozen=True)
class Exchange:
    """The agent's last reply, empty if it has made none, and what it is told next."""

    said: str
    template: str
    quotes: tuple[Quote, ...] = ()


@dataclass(frozen=True)
class Call:
    """What a protocol has set for one turn."""

    temperature: float | None = None
    max_tokens: int | None = None
    may_pass: str | None = None
    """Words by which the agent can decline to answer."""
    draw: int | None = None
    """The seat whose first answer this would be, if it held the same model."""


@dataclass(frozen=True)
class Conversation:
    question: Question
    role: str = ""
    exchanges: tuple[Exchange, ...] = ()
    prefill: str = ""
    system: Exchange | None = None
    """A protocol's own system prompt. It follows the role."""
    call: Call = Call()
    quote_limit: int | None = None
    own_limit: int | None = None
    restated_limit: int | None = None

    def then(self, exchange: Exchange) -> Conversation:
        return replace(self, exchanges=(*self.exchanges, exchange))

    def prompt(self) -> Prompt:
        question = self.question
        messages = list(question.preamble)
        system = self._told(self.system) if self.system else ""
        if role := "\n\n".join(filter(None, [self.role, system])):
            gap = "\n\n" if messages and messages[0].role == "system" else ""
            messages.insert(0, Message("system", role + gap))
        messages += [message for example in question.examples for message in example]
        messages.append(Message("user", question.text))
        for exchange in self.exchanges:
            told = self._told(exchange)
            if exchange.said.strip():
                messages.append(Message("assistant", _shorten(exchange.said, self.own_limit)))
                messages.append(Message("user", told))
            elif told:
                messages.append(Message("user", f"\n\n{told}"))
        raw = question.raw and not self.role and not self.exchanges
        return Prompt.of(messages, self.prefill, raw)

    def shrinking(self) -> Iterator[Conversation]:
        """This conversation, then ever smaller ones. The question as first put is never cut."""
        small = self
        yield small
        if any("{question}" in exchange.template for exchange in self.exchanges):
            for limit in _limits([restated(self.question)], SHORTEST_RESTATEMENT):
                yield (small := replace(small, restated_limit=limit))
        quoting = filter(None, (self.system, *self.exchanges))
        for limit in _limits(quote.text for exchange in quoting for quote in exchange.quotes):
            yield (small := replace(small, quote_limit=limit))
        while examples := small.question.examples:
            kept = examples[1 + len(examples) // 16 :]
            yield (small := replace(small, question=replace(small.question, examples=kept)))
        while len(small.exchanges) > 1:
            yield (small := replace(small, exchanges=small.exchanges[1:]))
        for limit in _limits(exchange.said for exchange in small.exchanges):
            yield (small := replace(small, own_limit=limit))

    def _told(self, exchange: Exchange) -> str:
        peers = "\n\n".join(
            f"{q.heading}:\n{_shorten(q.text.strip(), self.quote_limit)}" for q in exchange.quotes
        )
        return prompts.fill(
            exchange.template,
            peers=peers,
            question=_shorten(restated(self.question), self.restated_limit),
            working=prompts.WORKING if may_reason(self.question) else "",
            format=self.question.reader.instruction,
        ).strip()


def may_reason(question: Question) -> bool:
    """Not where the whole reply is scored, since reasoning would count as the answer."""
    is_in_code = question.prefill.count("```") % 2
    return question.reader.votes and question.reader.allows_working and not is_in_code


def restated(question: Question) -> str:
    """The question alone: without `Question:` and `Answer:`, or the format that `{format}` gives.

    A task may write examples into its template, and each of those ends in the same cue.
    """
    text = question.text.strip()
    if instruction := question.reader.instruction:
        text = text.replace(instruction, "").strip()
    if cue := _CLOSING_CUE.search(text):
        text = text[: cue.start()]
        _, example, rest = text.rpartition(f"\n{cue[1]}")
        label = re.match(r"[^\n:：]{1,24}[:：]", text)
        start = rest.find(f"\n{label[0]}") if label else -1
        if example and (start >= 0 or (start := rest.find("\n\n")) >= 0):
            text = rest[start:]
    text = text.strip()
    opening = _OPENING_LABEL.match(text)
    return text[opening.end() :] if opening else text


def _limits(texts: Iterable[str], least: int = SHORTEST_QUOTE) -> Iterator[int]:
    limit = max(map(len, texts), default=0)
    while limit > least:
        limit = max(limit * 2 // 3, least)
        yield limit


def _shorten(text: str, limit: int | None) -> str:
    """Cut the middle, and keep more of the end, where the answer is."""
    if limit is None or len(text) <= limit + len(prompts.CUT):
        return text
    head = limit // 4
    return text[:head] + prompts.CUT + text[head - limit :]

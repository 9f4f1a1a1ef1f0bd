"""A plain debate loop over a peer, and the peer that is padded `generate`.

It gets its words from our prompts, so that every way does the same work, and shares nothing
else with the engine.
"""

from dataclasses import dataclass, replace
from statistics import fmean

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from benchmarks.speed_rows import Measure, Row
from mad_eval.config import Rules
from mad_eval.methods import DEFAULT_TEMPERATURE
from mad_eval.protocols import prompts
from mad_eval.protocols.conversation import Conversation, Exchange, Quote
from mad_eval.protocols.speaker import FORCED_TOKENS
from mad_eval.records import Question


@dataclass
class Call:
    slot: int
    """The same for an agent's turns on one question, which lets a server keep their prefix."""
    seat: int
    conversation: Conversation
    temperature: float
    text: str = ""
    confidence: float = 0.0
    answer: str | None = None


class Peer:
    def __init__(self, model: str, measure: Measure) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(model, padding_side="left")
        self.measure = measure

    def encode(self, call: Call) -> list[int]:
        prompt = call.conversation.prompt()
        text = "".join(message.content for message in prompt.messages)
        if not prompt.raw:
            chat = [{"role": m.role, "content": m.content} for m in prompt.messages]
            text = self.tokenizer.apply_chat_template(
                chat, tokenize=False, add_generation_prompt=True
            )
        tokens = self.tokenizer.encode(text + prompt.prefill, add_special_tokens=prompt.raw)
        self.measure.read += len(tokens)
        return tokens

    def generate(self, calls: list[Call], limit: int, stop: tuple[str, ...], gated: bool) -> None:
        """Fill in each call's text, and its confidence if a gate will read it."""
        raise NotImplementedError


class Padded(Peer):
    def __init__(self, model: str, measure: Measure, dtype: str) -> None:
        super().__init__(model, measure)
        self.model = AutoModelForCausalLM.from_pretrained(model, dtype=getattr(torch, dtype))
        self.model.generate(torch.tensor([[1]]), max_new_tokens=2)

    def generate(self, calls: list[Call], limit: int, stop: tuple[str, ...], gated: bool) -> None:
        tokenizer = self.tokenizer
        batch = tokenizer.pad({"input_ids": [self.encode(c) for c in calls]}, return_tensors="pt")
        start = batch["input_ids"].shape[1]
        temperature = torch.tensor([[call.temperature or 1e-6] for call in calls])
        best = []

        def cool(tokens: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
            if gated:
                # The gate reads a greedy turn, whose tokens are the likeliest ones.
                best.append(scores.softmax(-1).amax(-1))
            return scores / temperature

        def stopped(tokens: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
            tails = tokenizer.batch_decode(tokens[:, max(start, tokens.shape[1] - 8) :])
            return torch.tensor([any(end in tail for end in stop) for tail in tails])

        output = self.model.generate(
            **batch,
            max_new_tokens=limit,
            do_sample=True,
            top_k=0,
            use_cache=True,
            logits_processor=[cool],
            stopping_criteria=[stopped],
            pad_token_id=tokenizer.eos_token_id,
        )
        for row, (call, tokens) in enumerate(zip(calls, output[:, start:].tolist(), strict=True)):
            length = [*tokens, tokenizer.eos_token_id].index(tokenizer.eos_token_id)
            self.measure.written += min(length + 1, len(tokens))
            call.text = tokenizer.decode(tokens[:length], skip_special_tokens=True)
            for end in stop:
                call.text = call.text.split(end)[0]
            call.confidence = fmean([float(step[row]) for step in best[:length]] or [0])


class Loop:
    """One batch for each round and model."""

    def __init__(self, row: Row, peers: list[Peer], questions: list[Question]) -> None:
        self.row, self.peers, self.questions = row, peers, questions

    def run(self, method: str) -> None:
        row, everyone = self.row, range(len(self.questions))
        agents = 1 if method in ("mad_single", "mad_reflect") else row.agents
        if method == "mad_down":
            leads = self.speak([self.opening(q, 0, agents) for q in everyone], gated=True)
            doubted = [q for q in everyone if leads[q].confidence <= Rules().threshold]
            debates = [
                [leads[q], *(self.opening(q, seat, agents) for seat in range(1, agents))]
                for q in doubted
            ]
            self.speak([call for debate in debates for call in debate[1:]])
        else:
            debates = [[self.opening(q, seat, agents) for seat in range(agents)] for q in everyone]
            self.speak([call for debate in debates for call in debate])
        for _ in range(1, 1 if method in ("mad_single", "mad_majority") else row.rounds):
            debates = [
                [_revision(call, debate) for call in debate]
                for debate in debates
                if row.stop == "never" or not _unanimous(debate)
            ]
            self.speak([call for debate in debates for call in debate])

    def opening(self, number: int, seat: int, agents: int) -> Call:
        question = self.questions[number]
        temperature = DEFAULT_TEMPERATURE if seat else question.sampling.temperature
        slot = (number * agents + seat) // len(self.peers)
        return Call(slot, seat, Conversation(question), temperature)

    def speak(self, calls: list[Call], gated: bool = False) -> list[Call]:
        answering = self.thought_over(calls) if self.row.think_tokens else calls
        self.generate(answering, self.row.max_tokens, self.questions[0].stop, gated)
        for call, answered in zip(calls, answering, strict=True):
            call.text, call.confidence = answered.text, answered.confidence
        silent = []
        for call in calls:
            question = call.conversation.question
            call.answer = question.reader.read(call.text, question.text)
            if call.answer is None and question.options:
                cue = f"{call.text.rstrip()}\n\n{question.reader.cue}".lstrip()
                silent.append(
                    Call(call.slot, call.seat, replace(call.conversation, prefill=cue), 0)
                )
        self.generate(silent, FORCED_TOKENS, (), False)
        return calls

    def thought_over(self, calls: list[Call]) -> list[Call]:
        """Each call, going on from its thinking. A thinking model samples throughout."""

        def from_text(call: Call, start: str) -> Call:
            told = replace(call.conversation, prefill=start)
            return Call(call.slot, call.seat, told, DEFAULT_TEMPERATURE)

        thoughts = [from_text(call, "<think>\n") for call in calls]
        self.generate(thoughts, self.row.think_tokens, ("</think>",), False)
        return [from_text(call, f"<think>\n{call.text}\n</think>\n") for call in thoughts]

    def generate(self, calls: list[Call], limit: int, stop: tuple[str, ...], gated: bool) -> None:
        for number, peer in enumerate(self.peers):
            if own := [call for call in calls if call.seat % len(self.peers) == number]:
                peer.generate(own, limit, stop, gated)


def _revision(call: Call, debate: list[Call]) -> Call:
    others = [other.text for other in debate if other is not call and other.text.strip()]
    quotes = tuple(
        Quote(prompts.PEER.format(number=number, confidence=""), text)
        for number, text in enumerate(others, 1)
    )
    templates = prompts.Templates()
    exchange = Exchange(call.text, templates.revise if others else templates.reflect, quotes)
    return Call(call.slot, call.seat, call.conversation.then(exchange), DEFAULT_TEMPERATURE)


def _unanimous(debate: list[Call]) -> bool:
    first, *others = (call.answer for call in debate)
    same = debate[0].conversation.question.reader.same
    return bool(first and others) and all(other and same(first, other) for other in others)

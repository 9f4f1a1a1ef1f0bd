"""Judges say whether a text agrees with each of some facts, contradicts it, or leaves it open."""

import asyncio
import re
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from typing import Any, Literal, Protocol

lazy import torch
lazy from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

from mad_eval.answers.phrase import WordReader
from mad_eval.backends.pool import Backends
from mad_eval.config import Agent
from mad_eval.errors import MadError
from mad_eval.records import Message, Prompt, Request
from mad_eval.tasks.biographies.memory import remembered
lazy from mad_eval.backends.local.checkpoint import identify
lazy from mad_eval.backends.local.hardware import choose_device, choose_dtype, free_memory

Finding = Literal["agreed", "contradicted", "uncertain"]

PASSAGE_WORDS = 100
"""NLI models learn from premises of a sentence or two, so they get the lines nearest the fact."""
_FILLERS = {"the", "and", "was", "has", "had", "his", "her", "she", "for", "from", "with", "also"}
_BATCH = 6
_ROOM = 3e9


class Judge(Protocol):
    def findings(self, subject: str, lines: Sequence[str], facts: Sequence[str]) -> list[Finding]:
        """One for each fact. `subject` says whom the lines are about, as bullets often do not."""


class NliJudge:
    """Takes the likeliest of an NLI classifier's labels, with no threshold to tune."""

    def __init__(self, model: str) -> None:
        self._name = model
        try:
            labels = AutoConfig.from_pretrained(model).id2label
        except OSError, ValueError:
            raise self._missing() from None
        self._identity = identify(model, None)
        self._findings = {index: _finding_of(label) for index, label in labels.items()}
        if not {"agreed", "contradicted"} <= set(self._findings.values()):
            raise MadError(
                f"bio_nli={model}: not an NLI model, as it has no labels for entailment and "
                "contradiction; to judge with a chat model, use bio_judge"
            )

    def findings(self, subject: str, lines: Sequence[str], facts: Sequence[str]) -> list[Finding]:
        heading = f"About {subject}: " if subject else ""
        passages = {fact: passage(lines, fact, subject) for fact in facts}
        # By length, so that a batch has little padding.
        asked = sorted(filter(passages.get, passages), key=lambda fact: len(passages[fact] + fact))
        found: dict[str, Finding] = {}
        for start in range(0, len(asked), _BATCH):
            batch = asked[start : start + _BATCH]
            premises = [heading + passages[fact] for fact in batch]
            classify = partial(self._classify, premises, batch)
            labels = remembered(self._identity, (premises, batch), classify)
            found.update(zip(batch, labels, strict=True))
        return [found.get(fact, "uncertain") for fact in facts]

    def _classify(self, premises: list[str], facts: list[str]) -> list[Finding]:
        tokenizer, model = self._loaded
        inputs = tokenizer(
            premises,
            facts,
            padding=True,
            truncation=True,
            max_length=512,
            # A reply that holds `</s>` must stay text: BART counts those tokens.
            split_special_tokens=True,
            return_tensors="pt",
        )
        with torch.inference_mode():
            likeliest = model(**inputs.to(model.device)).logits.argmax(-1)
        return [self._findings[index] for index in likeliest.tolist()]

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        device = choose_device("auto", free_memory)
        if free_memory(device) < _ROOM:  # The panel may still hold the GPU.
            device = torch.device("cpu")
        try:
            tokenizer = AutoTokenizer.from_pretrained(self._name)
            model = AutoModelForSequenceClassification.from_pretrained(
                self._name, dtype=choose_dtype("auto", device)
            )
        except OSError, ValueError:
            raise self._missing() from None
        return tokenizer, model.to(device)

    def _missing(self) -> MadError:
        return MadError(
            f"bio_nli={self._name}: could not load this judge; check its name and the network, "
            """or pass a local copy with --metadata '{"bio_nli": "FOLDER"}'"""
        )


class AgentJudge:
    """Asks a chat model about each fact, as Du et al. did. An unreadable reply is uncertain."""

    _WORDS: dict[str | None, Finding] = {"yes": "agreed", "no": "contradicted"}  # noqa: RUF012

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        # The panel's vLLM servers may hold the GPUs' memory, and one more would not fit.
        own = {"backend": "local"} if agent.backend == "auto" else {}
        self._backend = Backends().get(agent.model_copy(update=own))

    def findings(self, subject: str, lines: Sequence[str], facts: Sequence[str]) -> list[Finding]:
        text, info = "\n".join(f"- {line}" for line in lines), self._backend.info
        requests = [self._request(subject, text, fact) for fact in facts]

        def ask() -> list[str]:
            # The caller may be inside an event loop already, as in a notebook.
            with ThreadPoolExecutor(1) as thread:
                return thread.submit(asyncio.run, self._ask(requests)).result()

        replies = remembered(info.identity, repr(requests), ask) if info.verified else ask()
        reader = WordReader(("yes", "no", "unclear"))
        return [self._WORDS.get(reader.read(reply, ""), "uncertain") for reply in replies]

    async def _ask(self, requests: Sequence[Request]) -> list[str]:
        asking = [asyncio.ensure_future(self._backend.generate(one)) for one in requests]
        try:
            return [reply.text for reply in await asyncio.gather(*asking)]
        finally:
            for request in asking:
                request.cancel()
            await self._backend.release()

    def _request(self, subject: str, text: str, fact: str) -> Request:
        question = (
            f"Here is a text{f' about {subject}' if subject else ''}.\n{text}\n\n"
            f"Here is a statement.\n{fact}\n\n"
            "Going by the text alone, is the statement true? Reply with one word: Yes if the "
            "text supports it, No if the text contradicts it, or Unclear if the text does not say."
        )
        return Request(
            Prompt((Message("user", question),)),
            max_tokens=self._agent.max_tokens or 16,
            think_tokens=self._agent.think_tokens if self._agent.thinking else 0,
        )


def passage(lines: Sequence[str], fact: str, subject: str = "") -> str:
    """The fewest lines that hold the fact's words, rare ones first; empty if no line has any."""
    vocabularies = [_stems(line) for line in lines]
    uses = Counter(stem for stems in vocabularies for stem in stems)
    wanted = _stems(fact) - _stems(subject) - _FILLERS
    chosen: list[int] = []
    room = PASSAGE_WORDS
    while wanted & uses.keys():
        gains = [sum(1 / uses[stem] for stem in sorted(stems & wanted)) for stems in vocabularies]
        place = gains.index(max(gains))
        room -= len(lines[place].split())
        if chosen and room < 0:
            break
        chosen.append(place)
        wanted -= vocabularies[place]
    return " ".join(lines[place].rstrip(".") + "." for place in sorted(chosen))


def _stems(text: str) -> set[str]:
    return {word[:6] for word in re.findall(r"\w{3,}", text.lower())}


def _finding_of(label: str) -> Finding:
    if label.lower().startswith("entail"):
        return "agreed"
    return "contradicted" if label.lower().startswith("contradict") else "uncertain"

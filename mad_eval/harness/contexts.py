"""Taking the harness's prompts apart into instructions, few-shot examples and the question."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from lm_eval.api.utils import maybe_delimit
from more_itertools import longest_common_prefix

from mad_eval.records import Message

_CHAT = '{"mad_chat": '


def pack_chat(messages: list[dict[str, str]]) -> str:
    """Agents have different chat templates, so messages cross the harness as JSON."""
    return json.dumps({"mad_chat": messages}, ensure_ascii=False)


@dataclass(frozen=True)
class Context:
    """Joined in this order, the parts give back the harness's prompt exactly."""

    preamble: tuple[Message, ...]
    examples: tuple[tuple[Message, ...], ...]
    text: str
    prefill: str = ""
    raw: bool = False


class Contexts:
    """Splits one task's prompts. Without the task, a plain prompt is all question."""

    def __init__(self, task: Any = None, system_instruction: str | None = None) -> None:
        self._task = task
        self._system = system_instruction
        self._has_examples = bool(task and task.get_config("num_fewshot"))
        self._gap: str = (task and task.get_config("fewshot_delimiter")) or "\n\n"

    def split(self, prompt: str, doc: dict) -> Context:
        context = self._unpack(prompt, doc)
        if not self._has_examples or context.examples:
            return context
        # The examples share a message with the question. Its wording says where they end.
        wording = self._task.doc_to_text(doc)
        start = context.text.rfind(wording) if isinstance(wording, str) and wording else 0
        return self._cut(context, max(start, 0))

    def split_rivals(self, prompts: Sequence[str], doc: dict) -> list[Context]:
        """Prompts that differ only at their ends, as Winogrande's do."""
        contexts = [self._unpack(prompt, doc) for prompt in prompts]
        if not self._has_examples or contexts[0].examples:
            return contexts
        shared = "".join(longest_common_prefix(context.text for context in contexts))
        before, gap, _ = shared.rpartition(self._gap)
        return [self._cut(context, len(before + gap)) for context in contexts]

    def _unpack(self, prompt: str, doc: dict) -> Context:
        if not prompt.startswith(_CHAT):
            opening = self._opening(doc)
            if not opening or not prompt.startswith(opening):
                return Context((), (), prompt, raw=True)
            return Context((Message("user", opening),), (), prompt[len(opening) :], raw=True)
        # A task written in Python may add words of its own after the context.
        packed, end = json.JSONDecoder().raw_decode(prompt)
        messages = [Message(m["role"], m["content"]) for m in packed["mad_chat"]]
        prefill = messages.pop().content if messages[-1].role == "assistant" else ""
        text = messages.pop().content + prompt[end:]
        preamble = (messages.pop(0),) if messages and messages[0].role == "system" else ()
        examples = tuple(tuple(messages[i : i + 2]) for i in range(0, len(messages), 2))
        return Context(preamble, examples, text, prefill)

    def _opening(self, doc: dict) -> str:
        if self._task is None:
            return ""
        description = self._task.resolve_field(doc, self._task.get_config("description"))
        return maybe_delimit(self._system, description, self._gap)

    def _cut(self, context: Context, start: int) -> Context:
        *whole, rest = context.text[:start].split(self._gap)
        pieces = [piece + self._gap for piece in whole] + [rest]
        examples = tuple((Message("user", piece),) for piece in pieces if piece)
        return replace(context, examples=examples, text=context.text[start:])

"""From messages to a model's own text and tokens."""

import re
from datetime import datetime
from typing import Any

from jinja2 import TemplateError

from mad_eval.answers.thinking import TAGS, Tags
from mad_eval.errors import MadError
from mad_eval.records import Message, Prompt

_CLOCK = re.compile(r"""strftime_now\(\s*(['"])(.*?)\1\s*\)""")
_TEMPLATE_DATE = datetime(2024, 7, 26)
"""A prompt that held today's date would not find its stored reply tomorrow. This one is what
Llama 3's templates print when they have no clock."""
_SPEAKERS = {"system": "", "user": "User: ", "assistant": "Assistant: "}


class Chat:
    def __init__(self, name: str, tokenizer: Any, thinking: bool | None) -> None:
        self._name = name
        self._tokenizer = tokenizer
        template = tokenizer.get_chat_template() if tokenizer.chat_template else ""
        self._template = _CLOCK.sub(lambda call: repr(_TEMPLATE_DATE.strftime(call[2])), template)
        self.has_template = bool(template)
        self._thinking = thinking
        self._takes_system = self._keeps_system_role()

        own = _own_tags(self._template, getattr(tokenizer, "response_template", None))
        self._tags = own or TAGS[0]
        self.tags = TAGS if self._tags in TAGS else (self._tags, *TAGS)
        """Those that may mark its thinking."""
        self.closing = self._tags.closing
        added = tokenizer.added_tokens_decoder
        self.closes_cleanly = any(self.closing.endswith(token.content) for token in added.values())
        """The closing tag ends in a token of its own."""
        whole = {tag for pair in self.tags for tag in (pair.opening, pair.closing)}
        self._hidden = {
            id_
            for id_, token in added.items()
            if token.special and token.content not in whole
            if token.content not in self._tags.opening + self._tags.closing
        }
        markers = [
            re.escape(token.content)
            for token in added.values()
            if token.special or token.content in self._template
            if len(token.content.strip()) > 2 and token.content not in whole
        ]
        self._markers = re.compile("|".join(markers) or "(?!)")

        head, on, off = (self._head(switch) for switch in (thinking, True, False))
        self._opens = self.opens_thinking(head)
        switched_off = head.rstrip().endswith(self._tags.closing) or head == off != on
        self._can_think = bool(own or thinking) and not switched_off
        self.thinks = self._can_think and thinking is not False
        # Given a system message, SmolLM3 skips its thinking unless the thought is begun for it.
        self._begins_thought = bool(own) and self.thinks and on != off and not self._opens
        self.end_of_thinking: list[int] = tokenizer.encode(
            self._tags.ending, add_special_tokens=False
        )

    def render(self, prompt: Prompt, at_once: bool = False) -> str:
        """`at_once` gives a thinking model an empty thought, as does a reply already begun."""
        if prompt.raw:
            return "".join(message.content for message in prompt.messages) + prompt.prefill
        defused = [Message(m.role, self._defuse(m.content)) for m in prompt.messages]
        text = self._apply(defused, self._thinking)
        if self._can_think and (at_once or prompt.prefill or not self.thinks):
            tags = self._tags
            text += ("" if self._opens else tags.opening + tags.gap) + tags.ending
        elif self._begins_thought:
            text += self._tags.opening + self._tags.gap
        gap = " " if prompt.prefill and not self._template else ""
        return text + gap + self._defuse(prompt.prefill)

    def opens_thinking(self, text: str) -> bool:
        """Whether the reply to this rendered prompt starts inside a thought."""
        return text.rstrip().endswith(self._tags.opening.rstrip())

    def stops(self, prompt: Prompt) -> tuple[str, ...]:
        """In a plain transcript, nothing else keeps a model from writing the user's next turn."""
        return () if prompt.raw or self._template else ("\nUser:",)

    def encode(self, text: str) -> list[int]:
        """The tokenizer adds its start token unless the text has it, as under `--model hf`."""
        tokenizer = self._tokenizer
        started = bool(tokenizer.bos_token) and text.startswith(tokenizer.bos_token)
        tokens = tokenizer.encode(text, add_special_tokens=not started, verbose=False)
        return tokens or [tokenizer.bos_token_id or tokenizer.eos_token_id or 0]

    def decode(self, tokens: list[int]) -> str:
        """Special tokens are left out, except for the tags around thinking."""
        shown = [token for token in tokens if token not in self._hidden]
        return self._tokenizer.decode(shown, clean_up_tokenization_spaces=False)

    def _head(self, thinking: bool | None) -> str:
        return self._apply([Message("user", "?")], thinking)

    def _defuse(self, text: str) -> str:
        """A zero-width space keeps text that spells a special token from forging a turn."""
        return self._markers.sub(lambda found: f"{found[0][0]}\u200b{found[0][1:]}", text)

    def _keeps_system_role(self) -> bool:
        self._takes_system = True
        try:
            asked = [Message("system", "probe"), Message("user", "?")]
            return "probe" in self._apply(asked, self._thinking)
        except MadError:
            return False

    def _apply(self, messages: list[Message], thinking: bool | None) -> str:
        if not self._template:
            turns = [_SPEAKERS[message.role] + message.content for message in messages]
            return "\n\n".join([*turns, "Assistant:"])
        if not self._takes_system:
            folded = (
                Message("user", f"{m.content}\n\n") if m.role == "system" else m for m in messages
            )
            messages = list(Prompt.of(folded).messages)
        try:
            return self._tokenizer.apply_chat_template(
                [{"role": message.role, "content": message.content} for message in messages],
                tokenize=False,
                add_generation_prompt=True,
                chat_template=self._template,
                **({} if thinking is None else {"enable_thinking": thinking}),
            )
        except TemplateError as error:
            raise MadError(
                f"{self._name}: its chat template refuses the conversation ({error}); "
                "use a model whose template takes user and assistant turns"
            ) from error


def _own_tags(template: str, response_template: dict[str, Any] | None) -> Tags | None:
    """The known tags that the chat template has, or those that the tokenizer parses replies by."""
    for tags in TAGS:
        if tags.opening.strip() in template or tags.closing in template:
            return tags
    fields = (response_template or {}).get("fields", {})
    for name in ("thinking", "reasoning_content", "reasoning"):
        opening, closing = (_delimiter(fields.get(name, {}), end) for end in ("open", "close"))
        if opening and closing:
            closing += _delimiter(fields.get("content", {}), "open")
            known = (tags for tags in TAGS if tags.opening.strip() == opening.strip())
            return next(known, Tags(opening.strip(), closing.strip(), gap=""))
    return None


def _delimiter(field: dict[str, Any], end: str) -> str:
    """It must be text that can be written, so a pattern will do only if it is all but literal."""
    if literal := field.get(end):
        return literal if isinstance(literal, str) else literal[0]
    pattern = field.get(f"{end}_pattern", "")
    text = re.sub(r"\\[sn][*+?]|\\(\W)", r"\1", pattern).replace("\\n", "\n")
    return text if re.search(pattern, f"\n{text}\n") else ""

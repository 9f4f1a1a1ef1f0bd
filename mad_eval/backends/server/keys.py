"""Which key an address may have, and how keys stay out of messages."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from mad_eval.errors import MadError

OPENAI_VARIABLE = "OPENAI_API_KEY"
_TELLING = 8
"""This many characters of a key in a row are no coincidence."""


def is_openai(url: str) -> bool:
    """OpenAI's own address, or one of its regional ones such as eu.api.openai.com."""
    parts = urlsplit(url)
    return parts.scheme == "https" and bool(
        re.fullmatch(r"([a-z]+\.)?api\.openai\.com(:443)?", parts.netloc.lower())
    )


@dataclass(frozen=True)
class Key:
    variable: str | None = None
    value: str = field(default="", repr=False)

    @classmethod
    def for_address(cls, url: str, variable: str | None) -> Key:
        if is_openai(url):
            variable = variable or OPENAI_VARIABLE
        elif variable is None:
            return cls()
        elif variable in (OPENAI_VARIABLE, "OPENAI_ADMIN_KEY"):
            raise MadError(
                f"key_env={variable}: that key goes only to OpenAI's own address, not to {url}; "
                "put this server's key in a variable of another name"
            )
        value = os.environ.get(variable, "").strip()
        if not value:
            raise MadError(f"{url}: the variable {variable} is not set; export the key in it")
        if not (value.isascii() and value.isprintable()):
            raise MadError(f"{url}: the variable {variable} must hold one line of ASCII, the key")
        return cls(variable, value)

    def hide(self, text: str) -> str:
        """Servers quote keys in their errors, whole or in part."""
        if not self.value:
            return text
        parts = [self.value[at : at + _TELLING] for at in range(len(self.value) - _TELLING + 1)]
        return re.sub(
            r"\S+",
            lambda word: "[key]" if any(part in word[0] for part in parts) else word[0],
            text.replace(self.value, "[key]"),
        )

    def is_in(self, text: str) -> bool:
        """Stand-ins such as `EMPTY` are words that a model may well write."""
        return len(self.value) > _TELLING and self.value in text

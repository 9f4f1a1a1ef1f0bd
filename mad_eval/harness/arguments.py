"""Options such as `--model_args`, read and written as the harness's own parser has them."""

import json
import re
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

lazy from lm_eval._cli.utils import key_val_to_dict

from mad_eval.errors import MadError
from mad_eval.text import assignment

_PLAIN = re.compile(r"(\w+=[\w./~@:|+#-]+(,|$))+")


def mapping(option: str, texts: Sequence[str]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for text in texts:
        try:
            merged |= json.loads(text) if text.lstrip().startswith("{") else key_val_to_dict(text)
        except ValueError:
            # The parser's own message quotes the text, which may hold a key.
            raise MadError(f"{option}: need name=value,name=value or one JSON object") from None
    return merged


def argument_text(arguments: Mapping[str, Any]) -> str:
    """A value for `--model_args`: `a=1,b=2` where that is safe, and JSON otherwise."""
    text = ",".join(assignment(name, value) for name, value in arguments.items())
    # The harness would read a revision of `12e4` as a number.
    with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
        plain = _PLAIN.fullmatch(text) and key_val_to_dict(text) == arguments
    return text if plain else json.dumps(arguments, ensure_ascii=False)

"""Options such as `--model_args`, read by the harness's own parser so that they mean the same."""

import json
from collections.abc import Sequence
from typing import Any

from mad_eval.errors import MadError


def mapping(option: str, texts: Sequence[str]) -> dict[str, Any]:
    from lm_eval._cli.utils import key_val_to_dict

    merged: dict[str, Any] = {}
    for text in texts:
        try:
            merged |= json.loads(text) if text.lstrip().startswith("{") else key_val_to_dict(text)
        except ValueError:
            # The parser's own message quotes the text, which may hold a key.
            raise MadError(f"{option}: need name=value,name=value or one JSON object") from None
    return merged

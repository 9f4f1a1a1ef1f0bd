"""Keeps keys, and a warning that is not true of our models, out of the harness's log."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

lazy from lm_eval.utils import simple_parse_args_string

lazy from mad_eval.extensions import settle


@contextmanager
def checked_first(method: str, model_args: Any, logger: logging.Logger) -> Iterator[None]:
    """The harness logs its `model_args` before it makes the model that would refuse a key."""
    given = model_args if isinstance(model_args, dict) else simple_parse_args_string(model_args)
    chats = settle(method, given).chat is not False

    def is_true(record: logging.LogRecord) -> bool:
        return not (chats and "chat template is not applied" in " ".join(str(record.msg).split()))

    logger.addFilter(is_true)
    try:
        yield
    finally:
        logger.removeFilter(is_true)

"""What a failed request means, and whether another try can help."""

import json
import re
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import aiohttp
import msgspec
import openai
from pydantic import ValidationError

_BUSY = (408, 409, 425, 429)
_TOO_LONG = re.compile(
    r"context.(length|size|window|limit)|maximum (model|prompt|allowed) length|max.model.len"
    r"|prompt is too long|`inputs` (tokens \+|must have less)|maximum number of tokens allowed",
    re.IGNORECASE,
)
_CONTEXT = re.compile(
    r"(?:context (?:length|size)(?: is| of)?|at most|allowed length|must be <=| >) \(?(\d+)"
)
_PROMPT = re.compile(
    r"(?<!at least )\b(\d+) (?:input tokens|tokens from the input|in the messages|`inputs`|\+ \d)"
    r"|(?:resulted in |prompt has |request \(|input \(|Input length \(|too long: )(\d+) tokens"
)
_FILTERED = re.compile(
    r"content.?(filter|policy|management policy|exists risk)|usage polic|data.?inspection.?failed",
    re.IGNORECASE,
)


class Failure(Exception):
    """The message is the cause, fit to show: one line, with no key in it."""


class Passing(Failure):
    """The same request may work later."""


class Unreachable(Passing):
    """Nothing took the connection. Whatever next does may be another server."""


class Throttled(Passing):
    def __init__(self, cause: str, seconds: float) -> None:
        super().__init__(cause)
        self.seconds = seconds


class Refused(Failure):
    """The same request would be refused again."""

    def __init__(self, cause: str, status: int) -> None:
        super().__init__(cause)
        self.status = status


class Filtered(Failure):
    """A content filter refused the prompt, or withheld the reply."""


class ErrorBody(Exception):
    """An error that came with status 200."""

    def __init__(self, body: object) -> None:
        super().__init__()
        self.body = body


class TooLong(Failure):
    def fits(self, reply_tokens: int) -> float | None:
        """The share of the prompt that there is room for, if the server gave both lengths."""
        context, prompt = _CONTEXT.search(str(self)), _PROMPT.search(str(self))
        if not context or not prompt:
            return None
        return share_that_fits(int(context[1]), int(prompt[1] or prompt[2]), reply_tokens)


_FROM_SERVER = (openai.APIError, ErrorBody)


def share_that_fits(context: int, prompt_tokens: int, reply_tokens: int) -> float:
    return max(context - reply_tokens, 0) / max(prompt_tokens, 1)


def describe(error: Exception) -> str:
    """In the server's own words where it gave any, so a key may be among them."""
    if isinstance(error, ValidationError):
        first = error.errors(include_input=False)[0]
        return f"a malformed reply ({'.'.join(map(str, first['loc'])) or 'body'}: {first['msg']})"
    if isinstance(error, msgspec.ValidationError):
        return f"a malformed reply ({error})"
    if isinstance(error, ValueError):
        return "a malformed reply (not JSON)"
    if isinstance(error, openai.APIConnectionError) or not isinstance(error, _FROM_SERVER):
        cause = _network_error(error) or error
        return f"the connection failed ({str(cause) or type(cause).__name__})"
    said = error.body
    if isinstance(said, dict):
        said = said.get("message") or said.get("detail") or json.dumps(said)
    status = f"HTTP {error.status_code}" if isinstance(error, openai.APIStatusError) else "an error"
    return f"{status} ({said})" if said else status


def classify(error: Exception, cause: str) -> Failure:
    unanswered = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError)
    if isinstance(_network_error(error), unanswered):
        return Unreachable(cause)
    if not isinstance(error, _FROM_SERVER):
        return Passing(cause)
    code = error.body.get("code") if isinstance(error.body, dict) else None
    status, seconds = code if isinstance(code, int) and 400 <= code < 600 else None, 0.0
    if isinstance(error, openai.APIStatusError):
        status = error.status_code
        seconds = retry_after(error.response.headers.get("retry-after", ""))
    # llama.cpp answers 500 with like words when other requests fill the cache that they share.
    if status not in (429, 500) and _TOO_LONG.search(f"{code} {cause}"):
        return TooLong(cause)
    if status in (None, 400, 403) and _FILTERED.search(f"{code} {cause}"):
        return Filtered(cause)
    if status is None:
        return Passing(cause)
    if (status < 500 and status not in _BUSY) or status == 501 or code == "insufficient_quota":
        return Refused(cause, status)
    return Throttled(cause, seconds) if status == 429 or seconds else Passing(cause)


def retry_after(header: str) -> float:
    """The header holds seconds or a date."""
    with suppress(ValueError):
        return max(0.0, float(header))
    with suppress(ValueError, TypeError):
        return max(0.0, (parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds())
    return 0.0


def _network_error(error: BaseException | None) -> BaseException | None:
    """The client reports every network fault as a time-out; the real one is among its causes."""
    while error and not isinstance(error, aiohttp.ClientError):
        error = error.__cause__
    return error

"""Single requests to one address through the official client, with no retries."""

import asyncio
import json
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

import aiohttp
import httpx2
import openai
from pydantic import ValidationError

from mad_eval.backends.server.completion import Body, Completion, Listing
from mad_eval.backends.server.failures import (
    ErrorBody,
    Passing,
    Refused,
    Unreachable,
    classify,
    describe,
)
from mad_eval.backends.server.keys import Key, is_openai

CONNECT_SECONDS = 10
LISTING_SECONDS = 20
SHOW_EVERY = 0.03
"""Seconds. Showing every token of a long reply would take time quadratic in its length."""
LONGEST_CAUSE = 400
_GAVE_UP = ("abort", "aborted", "error", "insufficient_system_resource")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class _Discreet(openai.AsyncOpenAI):
    """Sends none of the headers that the client takes from OPENAI_* variables."""

    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        return {
            "Accept": "application/json",
            "Content-Type": "application/json",
            "User-Agent": self.user_agent,
        }


class Connection:
    """Its methods raise only `Failure`. After `close` it can be used from another event loop."""

    def __init__(self, url: str, key: Key) -> None:
        self.url = url
        self.key = key
        bearer = f"Bearer {key.value}" if key.value else openai.omit
        self._options: openai.RequestOptions = {"headers": {"Authorization": bearer}}

    async def list_models(self, strict: bool = False) -> Listing:
        """Empty if the server keeps no list or, unless `strict`, refuses one: it may yet answer."""
        try:
            async with asyncio.timeout(LISTING_SECONDS):
                with self._failures():
                    listed = await self._client.get("models", cast_to=str, options=self._options)
            return Listing() if self.key.is_in(listed) else Listing.model_validate_json(listed)
        except TimeoutError:
            raise Unreachable(f"no answer in {LISTING_SECONDS} s") from None
        except (Refused, ValidationError) as error:
            if strict and isinstance(error, Refused):
                raise
            return Listing()

    async def complete(
        self,
        fields: Mapping[str, Any],
        show: Callable[[Completion], None],
    ) -> Completion:
        completion = Completion()
        with self._failures():
            response = await self._client.post(
                "chat/completions" if "messages" in fields else "completions",
                cast_to=httpx2.Response,
                content=json.dumps(fields).encode(),
                options=self._options,
                stream=fields.get("stream", False),
            )
            try:
                if "text/event-stream" in response.headers.get("content-type", ""):
                    await self._follow(response, completion, show)
                else:
                    body = Body.read((await response.aread()).decode(errors="replace"))
                    if body.error:
                        raise ErrorBody(body.error)
                    completion.add(body)
            finally:
                await response.aclose()
        self._check_for_key(completion)
        if completion.finish in _GAVE_UP:
            raise Passing(f"the server gave up on the reply ({completion.finish})")
        return completion

    async def modelfile(self, model: str) -> dict[str, str]:
        """The parameters that Ollama has for a model."""
        with self._failures():
            address = f"{self.url.removesuffix('/v1')}/api/show"
            shown = await self._client.post(
                address, cast_to=str, body={"model": model}, options=self._options
            )
            return dict(re.findall(r"(?m)^(\w+) +(\S+)", json.loads(shown).get("parameters", "")))

    async def close(self) -> None:
        if client := vars(self).pop("_client", None):
            await client.close()

    @cached_property
    def _client(self) -> openai.AsyncOpenAI:
        transport = openai.DefaultAioHttpClient(
            # The endpoint bounds requests. Idle connections go before uvicorn's 5 s are up.
            limits=httpx2.Limits(max_connections=0, keepalive_expiry=4),
            follow_redirects=False,
            # A cluster's HTTP_PROXY cannot reach this machine's own ports, and would see the key.
            trust_env=urlsplit(self.url).hostname not in _LOOPBACK,
        )
        return (openai.AsyncOpenAI if is_openai(self.url) else _Discreet)(
            base_url=self.url,
            api_key=self.key.value or "unused",
            admin_api_key="",
            http_client=transport,
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
        )

    async def _follow(
        self, response: httpx2.Response, completion: Completion, show: Callable[[Completion], None]
    ) -> None:
        due = 0.0
        async with openai.AsyncStream(
            cast_to=object, response=response, client=self._client
        ) as chunks:
            async for chunk in chunks:
                completion.add(Body.read(json.dumps(chunk)))
                if (completion.text or completion.ids) and (now := time.monotonic()) >= due:
                    due = now + SHOW_EVERY
                    self._check_for_key(completion)
                    show(completion)
        if completion.finish is None:
            raise Passing("the reply broke off")

    def _check_for_key(self, completion: Completion) -> None:
        if any(map(self.key.is_in, (completion.text, completion.thinking, completion.model))):
            raise Passing("a reply that quotes the key, and so cannot be kept")

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except (
            openai.APIError,
            ErrorBody,
            httpx2.HTTPError,
            aiohttp.ClientError,
            OSError,
            ValueError,
        ) as error:
            words = self.key.hide(describe(error)[: LONGEST_CAUSE * 10]).split()
            cause = "".join(filter(str.isprintable, " ".join(words)))[:LONGEST_CAUSE]
            raise classify(error, cause) from None

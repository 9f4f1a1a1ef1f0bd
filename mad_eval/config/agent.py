"""One seat on a panel."""

import json
import re
import shlex
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from mad_eval.errors import MadError

_SHORT_TYPES = {"fp32": "float32", "float": "float32", "bf16": "bfloat16", "fp16": "float16"}
_SCALES = {"M": 1e6, "B": 1e9, "T": 1e12}

Dtype = Annotated[
    Literal["auto", "float32", "bfloat16", "float16", "int8"],
    BeforeValidator(lambda name: _SHORT_TYPES.get(str(name), name)),
]
Count = Annotated[int, Field(ge=1)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Share = Annotated[float, Field(gt=0, le=1)]

MACHINE_OPTIONS = frozenset(("urls", "key_env", "concurrency", "timeout", "retries")) | {
    "backend",
    "device",
    "batch_size",
    "tensor_parallel",
}
"""Where and how hard an agent runs. If a reply depends on one, its model's identity says so."""

_PASSWORD = re.compile(r"://[^\s/@:\[,+|]*(?::(?!\d+[/,+|'\"])[^\s@]*)?@(?!\w+://)")
_OUR_OPTIONS = re.compile(r"--(api.key|hf.token|host|port|uds|served.model.name|revision)\b(?!-)")
_SECRET_FIELD = re.compile(r'(?i)(api.?key|secret|password|authorization|access.?token)":')
_NO_PASSWORD = (
    "an address may hold no password or query, since it is saved with the results; put the key in "
    "a variable and name that with key_env"
)


def refuse_passwords(given: object) -> None:
    """Before anything else reads the arguments, since its errors and logs may quote them."""
    if _PASSWORD.search(str(given)):
        raise MadError(_NO_PASSWORD)


class Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)


class Price(Strict):
    """Dollars for a million tokens."""

    input: Amount
    output: Amount
    cached: Amount | None = None
    """For input that a server found in its cache. If unset, that costs as other input does."""


class AgentOptions(Strict):
    """Set for one agent in a panel file, or for all as a model argument."""

    revision: str | None = None
    """A hub model's branch, tag or commit; or a label by which you vouch for a server's weights."""
    backend: Literal["auto", "local", "vllm"] = "auto"
    tensor_parallel: Count | None = None
    vllm_args: str | None = None
    """Further words for `vllm serve`."""
    extra_body: str | None = None
    """Further fields for each request to a server, as a JSON object."""
    dtype: Dtype = "auto"
    device: str = "auto"
    trust_remote_code: bool = False
    batch_size: Count | None = None
    """The most replies that an engine writes at once; by default it chooses."""
    context: Count | None = None
    """The context length in tokens, if not the model's own."""
    max_tokens: Count | None = None
    think_tokens: Count = 4096
    thinking: bool | None = None
    temperature: Amount | None = None
    """For sampled turns: the method's if unset, and the makers' own for a thinking model."""
    top_p: Share | None = None
    top_k: Count | None = None
    parameters: Count | None = None
    price: Price | None = None
    key_env: str | None = None
    """The name of the environment variable that holds a server's key."""
    concurrency: Count = 64
    """Requests in flight at each of a server's addresses."""
    timeout: Annotated[float, Field(gt=0)] = 600
    retries: Annotated[int, Field(ge=0)] = 8

    @field_validator("parameters", mode="before")
    @classmethod
    def _read_size(cls, size: Any) -> Any:
        if match := re.fullmatch(r"([\d.]+) ?([MBT])", str(size).upper()):
            return round(float(match[1]) * _SCALES[match[2]])
        return size

    @field_validator("price", mode="before")
    @classmethod
    def _read_price(cls, price: Any) -> Any:
        """`0.15+0.6` is input and output, and a third number is cached input. One is for all."""
        if isinstance(price, str | int | float):
            read, written, cached, *_ = *str(price).split("+", 2), None, None
            return {"input": read, "output": written or read, "cached": cached}
        return price

    @field_validator("vllm_args", mode="before")
    @classmethod
    def _check_words(cls, given: Any) -> Any:
        if given is None:
            return None
        words = list(map(str, given)) if isinstance(given, list) else shlex.split(str(given))
        if _OUR_OPTIONS.search(" ".join(words)):
            raise ValueError("mad-eval sets the address, name and key; a token goes in HF_TOKEN")
        return shlex.join(words)

    @field_validator("extra_body", mode="before")
    @classmethod
    def _check_fields(cls, given: Any) -> Any:
        if given is None:
            return None
        fields = json.loads(given) if isinstance(given, str) else given
        if not isinstance(fields, dict) or fields.keys() & {"model", "messages", "stream", "n"}:
            raise ValueError("need a JSON object, without model, messages, stream and n")
        if _SECRET_FIELD.search(text := json.dumps(fields, sort_keys=True)):
            raise ValueError("it is saved with the results, so it may hold no key")
        return text

    @field_validator("key_env")
    @classmethod
    def _refuse_keys(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
            raise ValueError("need the name of an environment variable, in capitals, not a key")
        return name


class Agent(AgentOptions):
    model: Annotated[str, Field(min_length=1)]
    """A hub id, a local folder, or the name that the server knows."""
    urls: tuple[str, ...] = ()
    """Addresses of servers that all serve this model. None for a local one."""
    role: str | None = None
    """`solver`, `critic`, `verifier`, or a system prompt of your own."""
    weight: Amount | None = None
    """Its vote under `decide=weighted`, in place of its confidence."""

    @property
    def source(self) -> tuple[object, ...]:
        """Equal for agents that are copies of one model."""
        switches = self.thinking, self.vllm_args, self.extra_body
        return self.model, self.urls, self.revision, self.dtype, *switches

    def is_copy_of(self, other: Agent) -> bool:
        """Whether the two are asked in just the same way."""
        return {**vars(self), "weight": None} == {**vars(other), "weight": None}

    @model_validator(mode="before")
    @classmethod
    def _read_address(cls, given: Any) -> Any:
        """`NAME@URL`, or `NAME@URL|URL` for replicas."""
        fields = {"model": given} if isinstance(given, str) else given
        if not isinstance(fields, dict):
            return fields
        if match := re.fullmatch(r"(.*?)@(\w+://.*)", str(fields.get("model"))):
            return {**fields, "model": match[1], "urls": match[2].split("|")}
        return fields

    @field_validator("urls")
    @classmethod
    def _check_urls(cls, urls: tuple[str, ...]) -> tuple[str, ...]:
        for parts in map(urlsplit, urls):
            if parts.username or parts.password or parts.query:
                raise ValueError(_NO_PASSWORD)
            if parts.scheme not in ("http", "https") or not parts.hostname:
                raise ValueError("need an address such as http://127.0.0.1:8000/v1")
        return tuple(url.rstrip("/") for url in urls)

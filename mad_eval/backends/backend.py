"""What the scheduler needs of a model."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Protocol

from mad_eval.records import Prompt, Reply, Request

on_retry: ContextVar[Callable[[str], None]] = ContextVar("on_retry", default=lambda cause: None)
"""Set by the caller of `generate`, and told the cause before each wait for another try."""


@dataclass(frozen=True)
class ModelInfo:
    identity: str
    """Changes whenever the same request could get another reply, sampling aside."""
    verified: bool
    """The identity covers the weights, or the user's label for them: any run may reuse replies."""
    parameters: int | None = None
    dtype: str | None = None
    device: str | None = None
    chats: bool = True
    """It has a chat template, as base models do not."""
    thinks: bool = False
    continues: bool = False
    """It can carry on from `Prompt.prefill`."""
    slots: int = 64
    """How many requests at once keep it busy."""


class Backend(Protocol):
    """Making one checks that the model is there and usable; weights load on the first request."""

    info: ModelInfo

    def render(self, prompt: Prompt) -> str:
        """The prompt as the model will get it, for the reply's key."""

    async def generate(self, request: Request) -> Reply:
        """Raises `ContextOverflow` if the prompt is too long, `MadError` on a lasting failure.

        Cancelling the call abandons the request.
        """

    async def release(self) -> None:
        """Let go of the running event loop. A later run may use the backend from another."""

"""A task's identity: how it asks, how it scores, and what it holds."""

from typing import NamedTuple


class TaskIdentity(NamedTuple):
    """Hashes. `None` is unknown, and differs from nothing."""

    prompt: str | None = None
    scoring: str | None = None
    data: str | None = None
    """Of its rows. Taken only where runs on different rows may be joined or reused."""

    def differences(self, other: TaskIdentity) -> list[str]:
        parts = zip(self._fields, self, other, strict=True)
        return [name for name, ours, theirs in parts if ours and theirs and ours != theirs]

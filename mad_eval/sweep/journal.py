"""A sweep's folder, and the file in it from which the sweep resumes and its report is made."""

import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from mad_eval.config import Agent
from mad_eval.errors import MadError
from mad_eval.identity.runs import NO_BEARING
from mad_eval.records import digest
from mad_eval.report.files import write_files
from mad_eval.store.ownership import claim
from mad_eval.sweep.cells import Cell
from mad_eval.sweep.plan import Plan

FILE = "sweep.json"


class Journal(BaseModel):
    id: str
    """Runs with this id share servers' replies."""
    store: Path
    servers: str | None = None
    """`None` if every model is local."""
    finished: bool = False
    runs: dict[str, str] = {}
    """The ids of finished runs, pilots included, by a hash of all that they depend on."""
    cells: list[Cell] = []
    """Those that have finished."""
    planned: int = 0
    left_out: list[str] = []
    """Why some methods have no cell on some tasks."""
    against: str | None = None
    margin: float | None = None
    """As a share, if the sweep runs until it is decided."""

    @classmethod
    def read(cls, folder: Path) -> Journal:
        try:
            return cls.model_validate_json((folder / FILE).read_bytes())
        except OSError as error:
            raise MadError(f"{folder / FILE}: {error.strerror}; give a sweep's folder") from None
        except ValidationError:
            raise MadError(f"{folder / FILE} is not a sweep's: choose another --name") from None

    def save(self, folder: Path) -> None:
        text = self.model_dump_json(indent=1, exclude_defaults=True)
        [draft] = write_files(folder, {Path(f"{FILE}.new"): text})
        draft.replace(folder / FILE)


@contextmanager
def opened(
    plan: Plan, store: Path, served: Sequence[Agent], resume: bool
) -> Iterator[tuple[Path, Journal]]:
    """The folder of the sweep to carry on, or else a new one, held against other processes.

    A finished sweep that used servers is never carried on, since their weights may have changed.
    """
    name = plan.name or _default_name(plan)
    servers = _servers(served)
    parent = Path(plan.out).expanduser().resolve() if plan.out else store.parent / "sweeps"
    lock = claim(store, digest("sweep", name))
    if lock is None:
        raise MadError(f"sweep {name} is running in another process: wait, or give another --name")
    try:
        for number in count(1):
            folder = parent / (f"{name}-{number}" if number > 1 else name)
            if not any(folder.glob("*")):
                journal = Journal(id=secrets.token_hex(4), store=store, servers=servers)
                journal.save(folder)
                break
            if resume and (folder / FILE).exists():
                journal = Journal.read(folder)
                alike = (journal.store, journal.servers) == (store, servers)
                if alike and not (journal.finished and servers):
                    break
        yield folder, journal
    finally:
        lock.release()


def _default_name(plan: Plan) -> str:
    """The same for the same command, even if a server has moved, or a cap or price has changed."""
    fields = asdict(plan)
    del fields["against"], fields["margin"]
    if not plan.until_decided:
        del fields["until_decided"]
    fields["model_args"] = sorted(_bearing(plan.model_args).items())
    return "sweep-" + digest(re.sub(r"@\w+://[^+'\"]*", "@", repr(fields)))[:6]


def _bearing(given: Any) -> Any:
    """Model arguments, less those that change no result."""
    if isinstance(given, Mapping):
        kept = (name for name in given if name not in NO_BEARING and not name.startswith("budget_"))
        return {name: _bearing(given[name]) for name in kept}
    return list(map(_bearing, given)) if isinstance(given, list) else given


def _servers(served: Sequence[Agent]) -> str | None:
    """Servers of one name are told apart by their order alone, so those may not move or swap."""
    places: dict[str, list[tuple[str, ...]]] = {}
    for model, urls in dict.fromkeys((agent.model, agent.urls) for agent in served):
        places.setdefault(model, []).append(urls)
    namesakes = {model: listed for model, listed in places.items() if len(listed) > 1}
    return digest(namesakes) if places else None

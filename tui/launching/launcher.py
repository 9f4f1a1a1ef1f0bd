"""Starting runs that outlive the app, and following each until the store lists it."""

import json
import os
import re
import secrets
import socket
import subprocess
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import psutil
from rich.text import Text

from mad_eval.errors import MadError
from mad_eval.store import RunRow, Store
from mad_eval.tui.launching.commands import Command

_TAIL_BYTES = 32_768
_OURS = "mad-eval: "
_EXCEPTION = re.compile(r"[\w.]*(?:Error|Exception)\b.*|\S+(?: run)?: error: .*")


@dataclass(frozen=True)
class Launch:
    """A process whose run is not in the store yet, since its tasks are still loading."""

    id: str
    title: str
    command: str
    host: str
    pid: int
    started: float

    def process(self) -> psutil.Process | None:
        """`None` once it has ended, even if another process has its number by now."""
        with suppress(psutil.Error):
            process = psutil.Process(self.pid)
            if abs(process.create_time() - self.started) < 2 and process.status() != "zombie":
                return process
        return None

    def became(self, run: RunRow) -> bool:
        """An older run may have had the same process number."""
        return (run.host, run.pid) == (self.host, self.pid) and run.updated > self.started - 2


class Launcher:
    """Keeps each launch's log and record in a folder beside the store."""

    def __init__(self, store: Path) -> None:
        self._store = store
        self._folder = store.with_name(f"{store.name}.logs")

    def start(self, command: Command, title: str) -> Launch:
        if any(other.command == str(command) and other.process() for other in self.pending(())):
            raise MadError(f"{title} is starting already: it is at the top of the list of runs")
        id = f"starting-{secrets.token_hex(4)}"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with self.log(id).open("xb") as log:
                process = subprocess.Popen(
                    command.argv,
                    cwd=command.folder,
                    env=environment(self._store),
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
            started = psutil.Process(process.pid).create_time()
            launch = Launch(id, title, str(command), socket.gethostname(), process.pid, started)
            self._save(launch)
        except OSError as error:
            raise MadError(f"cannot start the run: {error.filename}: {error.strerror}") from None
        threading.Thread(target=process.wait, daemon=True).start()
        return launch

    def pending(self, runs: Iterable[RunRow]) -> list[Launch]:
        """This machine's launches that are loading or that failed, newest first.

        One that is among `runs` by now hands its log to that run.
        """
        runs, launches = list(runs), []
        for path in self._folder.glob("*.json"):
            # Another window may be writing or removing the same record.
            with suppress(OSError, ValueError, TypeError):
                launch = Launch(**json.loads(path.read_bytes()))
                if launch.host != socket.gethostname():
                    continue
                if run := next(filter(launch.became, runs), None):
                    self.log(launch.id).replace(self.log(run.id))
                    path.unlink()
                else:
                    launches.append(launch)
        return sorted(launches, key=lambda launch: -launch.started)

    def rename(self, launch: Launch, title: str) -> None:
        try:
            self._save(replace(launch, title=title))
        except OSError as error:
            raise MadError(f"cannot rename {launch.title}: {error.strerror}") from None

    def forget(self, id: str) -> None:
        """Remove what is kept of a launch or a run."""
        for path in (self.log(id), self._record(id)):
            with suppress(OSError):
                path.unlink()

    def log(self, id: str) -> Path:
        # An id from someone else's store must not lead out of the folder.
        return self._folder / f"{re.sub(r'[^a-z0-9-]', '_', id)}.log"

    def tail(self, id: str) -> str:
        """The end of a launch's or a run's log. Empty for a run that was started elsewhere."""
        try:
            with self.log(id).open("rb") as log:
                log.seek(max(log.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
                text = log.read().decode(errors="replace")
        except OSError:
            return ""
        # This drops colours, and keeps only the last state of a progress bar.
        return Text.from_ansi(text.replace("\r\n", "\n")).plain.strip()

    def _save(self, launch: Launch) -> None:
        self._record(launch.id).write_text(json.dumps(asdict(launch)), encoding="utf-8")

    def _record(self, id: str) -> Path:
        return self.log(id).with_suffix(".json")


def environment(store: Path) -> dict[str, str]:
    return os.environ | {"MAD_STORE": str(store), "PYTHONUNBUFFERED": "1"}


def failure_in(log: str) -> str:
    """Why a process ended: its log's last error, with all the lines that follow it."""
    lines = log.splitlines()
    for place, line in reversed(list(enumerate(lines))):
        if line.startswith(_OURS) or _EXCEPTION.fullmatch(line):
            return "\n".join(lines[place:]).removeprefix(_OURS).strip()
    return "its process ended without a message: it was stopped, or ran out of memory"


def stop(store: Store, run: str) -> None:
    """Ask a live run's process to save its turns and end."""
    row = store.run(run)
    if row.status not in ("running", "scoring"):
        raise MadError(f"{row.name} is {row.status} already")
    if row.host != socket.gethostname():
        raise MadError(f"{row.name} runs on {row.host}: stop process {row.pid} there")
    try:
        process = psutil.Process(row.pid)
        # Containers can share a host name, and then the number may be any process's.
        if str(store.path) not in {file.path for file in process.open_files()}:
            raise psutil.NoSuchProcess(row.pid)
        process.terminate()
    except psutil.Error, ValueError:
        raise MadError(
            f"{row.name} is not run by a process of yours here: stop it where it was started"
        ) from None

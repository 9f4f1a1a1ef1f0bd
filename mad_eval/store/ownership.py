"""Which runs have a live process. The system drops a file lock however its holder dies."""

from pathlib import Path

lazy from filelock import BaseFileLock, FileLock, Timeout

from mad_eval.errors import MadError


def claim(store: Path, run: str, patience: float = 0.3) -> BaseFileLock | None:
    """The run's lock, held, or `None` if a live process has it.

    The wait outlasts `is_live`, which holds the lock for an instant.
    """
    lock = FileLock(_lock_path(store, run), thread_local=False)
    try:
        lock.acquire(timeout=patience)
    except Timeout:
        return None
    except OSError as error:
        raise MadError(f"store {store}: cannot lock run {run}: {error.strerror}") from None
    return lock


def is_live(store: Path, run: str) -> bool:
    if not _lock_path(store, run).exists():
        return False
    try:
        lock = claim(store, run, patience=0)
    except MadError:
        # A colleague's store that we may only read: take the run's status at its word.
        return True
    if lock:
        lock.release()
    return lock is None


def _lock_path(store: Path, run: str) -> Path:
    return store.with_name(f"{store.name}.locks") / run.encode().hex()

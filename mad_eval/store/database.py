"""The SQLite file: where it is, its format, and its transactions."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from mad_eval.errors import MadError

FORMAT = 2
MIGRATIONS = {
    1: (
        "ALTER TABLE tasks ADD COLUMN identity TEXT",
        "ALTER TABLE debates ADD COLUMN target TEXT",
        "ALTER TABLE turns ADD COLUMN looping INTEGER",
        "ALTER TABLE turns ADD COLUMN filtered INTEGER",
    ),
}
"""From each earlier format to the next."""
APPLICATION_ID = int.from_bytes(b"MADE")
BUSY_SECONDS = 120


class StoreBusy(MadError):
    """Another process held the store's lock for the whole of our wait."""


def store_path(given: str | Path | None = None) -> Path:
    return Path(given or os.environ.get("MAD_STORE") or "mad_runs/runs.db").expanduser().resolve()


def check_format(found: object, source: str | Path) -> None:
    if found not in (FORMAT, *MIGRATIONS):
        raise MadError(
            f"{source} has store format {found} and this release reads {FORMAT}: upgrade mad-eval"
        )


class Database:
    """Uses the rollback journal, since WAL needs shared memory that NFS does not give."""

    def __init__(
        self,
        path: Path,
        create: bool = False,
        read_only: bool = False,
        patience: float | None = None,
    ) -> None:
        self.path = path
        if not create and not path.exists():
            raise MadError(f"no store at {path}: run a debate first, or give --store or MAD_STORE")
        with self._explained():
            if create:
                path.parent.mkdir(parents=True, exist_ok=True)
            self.connection = _connect(path)
        if patience is not None:
            self.wait_at_most(patience)
        try:
            if self._format() != FORMAT:
                self._upgrade(in_place=not read_only)
        except MadError:
            self.connection.close()
            raise

    def wait_at_most(self, seconds: float) -> None:
        self.connection.execute(f"PRAGMA busy_timeout = {round(seconds * 1000)}")

    def read(self, query: str, *values: object) -> list[tuple]:
        """All rows at once: an open cursor would keep every writer waiting."""
        with self._explained():
            return self.connection.execute(query, values).fetchall()

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        with self._explained(), self.connection:
            self.connection.execute("BEGIN IMMEDIATE")
            yield self.connection

    def _format(self) -> int:
        if self._is_empty():
            with self.writing() as sql:
                # Another process may have made the tables while we waited for the lock.
                if self._is_empty():
                    schema = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
                    for statement in schema.split(";"):
                        sql.execute(statement)
                    sql.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                    sql.execute(f"PRAGMA user_version = {FORMAT}")
        if self.read("PRAGMA application_id") != [(APPLICATION_ID,)]:
            raise MadError(f"{self.path} is another program's database: choose another store")
        [(found,)] = self.read("PRAGMA user_version")
        check_format(found, self.path)
        return found

    def _upgrade(self, in_place: bool) -> None:
        """A store that must not or cannot be written is read through an upgraded copy."""
        if in_place and all(os.access(path, os.W_OK) for path in (self.path, self.path.parent)):
            self._migrate()
            return
        # SQLite keeps a database with no name in a temporary file, which it deletes.
        with self._explained(), closing(self.connection) as original:
            self.connection = _connect("")
            original.backup(self.connection)
        self._migrate()
        self.connection.execute("PRAGMA query_only = ON")

    def _migrate(self) -> None:
        with self.writing() as sql:
            # Another process may have done it while we waited for the lock.
            [(found,)] = sql.execute("PRAGMA user_version")
            for statement in (s for format in range(found, FORMAT) for s in MIGRATIONS[format]):
                sql.execute(statement)
            sql.execute(f"PRAGMA user_version = {FORMAT}")

    def _is_empty(self) -> bool:
        return not self.read("SELECT 1 FROM sqlite_master LIMIT 1")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.IntegrityError, sqlite3.ProgrammingError:
            raise
        except (sqlite3.DatabaseError, OSError) as error:
            code = getattr(error, "sqlite_errorname", "")
            if code.startswith("SQLITE_BUSY"):
                raise StoreBusy(f"store {self.path}: another process keeps it locked") from None
            advice = " (is the disk or its quota full?)" if code.startswith("SQLITE_IOERR") else ""
            raise MadError(f"store {self.path}: {error}{advice}") from None


def _connect(path: Path | str) -> sqlite3.Connection:
    return sqlite3.connect(
        path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
    )

"""The store's SQLite file. An error here becomes a notice, and never fails the run."""

import os
import shutil
import sqlite3
import time
import weakref
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any

from skill_lens_core.errors import Problem
from skill_lens_core.store.migration import error_code, migrate, summarise_reports
from skill_lens_core.store.schema import TABLES

FILE_NAME = "store.sqlite3"
_SUFFIXES = ("-wal", "-shm", "")
_BUSY_SECONDS = 5
_SPOOLED_PAST_BYTES = 8_000_000
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_REMEDIES = {
    sqlite3.SQLITE_BUSY: "another program holds the store, so end it",
    sqlite3.SQLITE_FULL: "free some space",
    sqlite3.SQLITE_ERROR: "delete the store",
}

Statement = tuple[str, Sequence[Any]] | Callable[[sqlite3.Connection], object]
"""SQL with its values, or a function that reads and writes inside the transaction."""


class StreamedBlob:
    """A value that may be too large for memory.

    Pass it as the last value of an INSERT, whose SQL has `zeroblob(?)` in its place.
    """

    def __init__(self, table: str, column: str, pieces: Iterable[bytes]) -> None:
        self._table_and_column = table, column
        self._file = SpooledTemporaryFile(_SPOOLED_PAST_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._size = 0
        for piece in pieces:
            self._size += self._file.write(piece)
        self._file.flush()

    def insert(self, connection: sqlite3.Connection, sql: str, others: Sequence[Any]) -> None:
        row = connection.execute(sql, (*others, self._size)).lastrowid or 0
        self._file.seek(0)
        with connection.blobopen(*self._table_and_column, row) as blob:
            shutil.copyfileobj(self._file, blob)


class Database:
    """Runs SQL on the store's file, and rebuilds the file once if it is damaged."""

    def __init__(self, directory: Path) -> None:
        self.file = directory / FILE_NAME
        self.notices: dict[str, Problem] = {}
        self._connection: sqlite3.Connection | None = None
        self._repaired = False
        self._unwritten: list[Statement] = []
        try:
            self._connection = _connect(self.file)
        except (OSError, sqlite3.Error) as error:
            self._recover(error)

    def read(self, sql: str, *values: Any) -> list[Any]:
        """The rows of a query. There are none if the store cannot be read."""
        if self._connection is None:
            return []
        try:
            return self._connection.execute(sql, values).fetchall()
        except sqlite3.Error as error:
            return self.read(sql, *values) if self._recover(error) else []

    def write(self, statements: Iterable[Statement]) -> None:
        """Run the statements as one transaction. If the store is locked, they wait for the next."""
        if self._connection is None:
            return
        self._unwritten += statements
        try:
            with self._connection:
                for statement in self._unwritten:
                    _execute(self._connection, statement)
        except sqlite3.Error as error:
            if self._recover(error):
                self.write([])
            elif error_code(error) == sqlite3.SQLITE_BUSY:
                # They go with the next write. Waiting each time would stall the whole run.
                self.read("PRAGMA busy_timeout = 0")
                return
        else:
            if self.notices.pop(f"error {sqlite3.SQLITE_BUSY}", None):
                self.read(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000:.0f}")
        self._unwritten = []

    def close(self) -> None:
        if self._connection:
            with suppress(sqlite3.Error):
                self._connection.close()
        self._connection = None

    def add_notice(self, topic: str, message: str) -> None:
        """Add a notice for the user, unless there is one on this topic already."""
        self.notices.setdefault(topic, Problem(message, self.file, topic="store"))

    def _recover(self, error: Exception) -> bool:
        """Rebuild a damaged store, or else add a notice. Returns whether it was rebuilt."""
        if error_code(error) in _DAMAGE and not self._repaired:
            self._repaired = True
            self.close()
            with suppress(OSError, sqlite3.Error):
                aside = _set_aside(self.file)
                self._connection = _connect(self.file)
                kept = _salvage(aside, self._connection)
                self.add_notice(
                    "damage",
                    f"was damaged; {kept:,} records were saved, the rest is in {aside.name}",
                )
                return True
        reason = getattr(error, "strerror", None) or error
        remedy = _REMEDIES.get(error_code(error), "check its disk's space and its permissions")
        message = f"results are not being kept ({reason}); {remedy}, or use --store DIR"
        self.add_notice(f"error {error_code(error)}", message)
        return False


def _execute(connection: sqlite3.Connection, statement: Statement) -> None:
    if callable(statement):
        statement(connection)
        return
    sql, values = statement
    if values and isinstance(values[-1], StreamedBlob):
        values[-1].insert(connection, sql, values[:-1])
    else:
        connection.execute(sql, values)


def _connect(file: Path) -> sqlite3.Connection:
    # Transcripts are private, so only their owner may read them.
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    _ignore_in_git(file.parent)
    # SQLite cannot lock what it cannot write, and a read-only cache is still worth reading.
    is_read_only = file.exists() and not os.access(file.parent, os.W_OK)
    address = file.absolute().as_uri()
    if is_read_only:
        address += "?immutable=1"
    connection = sqlite3.connect(
        address, timeout=_BUSY_SECONDS, isolation_level="IMMEDIATE", uri=True
    )
    try:
        migrate(connection, file)
        connection.execute("PRAGMA synchronous = NORMAL")
    except BaseException:
        connection.close()
        raise
    return connection


def _ignore_in_git(directory: Path) -> None:
    """Write a .gitignore, unless the directory holds more than a store.

    This is done at each opening, since a full disk or a CI artifact can lose the file.
    """
    ignore = directory / ".gitignore"
    others = [file for file in directory.iterdir() if ".sqlite3" not in file.name]
    if not others or (others == [ignore] and not ignore.stat().st_size):
        with suppress(OSError):
            ignore.write_text("*\n")


def store_files(directory: Path) -> list[Path]:
    """The database in this directory, with the files that SQLite keeps beside it."""
    return [directory / f"{FILE_NAME}{suffix}" for suffix in _SUFFIXES]


def _set_aside(file: Path) -> Path:
    """Rename a damaged store, and return its new path."""
    aside = file.with_name(f"damaged-{time.time_ns()}.sqlite3")
    for suffix in _SUFFIXES:
        with suppress(FileNotFoundError):
            os.replace(f"{file}{suffix}", f"{aside}{suffix}")
    return aside


def _salvage(damaged: Path, new: sqlite3.Connection) -> int:
    """Copy every readable row into the new store, and return their number."""
    before = new.total_changes
    with closing(sqlite3.connect(damaged)) as old, new:
        with suppress(sqlite3.Error):
            # This lets SQLite read a file that is shorter than its header says.
            old.execute("PRAGMA writable_schema = ON")
        for table in TABLES:
            for row in _readable_rows(old, table):
                placeholders = ", ".join("?" * len(row))
                with suppress(sqlite3.Error):
                    new.execute(f"INSERT OR IGNORE INTO {table} VALUES ({placeholders})", row)
        saved = new.total_changes - before
        _mend_history(new)
    return saved


def _mend_history(connection: sqlite3.Connection) -> None:
    """Make a lost history again from the reports, and keep its runs' numbers from being reused."""
    (last_run,) = connection.execute("SELECT max(run) FROM points").fetchone()
    if last_run is None:
        connection.execute("DELETE FROM series")
        connection.execute("DELETE FROM cases")
        summarise_reports(connection)
    # Inserting a row is what raises the table's counter.
    elif connection.execute("INSERT OR IGNORE INTO runs (id) VALUES (?)", (last_run,)).rowcount:
        connection.execute("DELETE FROM runs WHERE id = ?", (last_run,))


def _readable_rows(old: sqlite3.Connection, table: str) -> Iterable[Sequence[Any]]:
    """The rows that can still be read. It skips past a damaged page in growing steps."""
    query = f"SELECT rowid, * FROM {table} WHERE rowid > ?"
    last, step = 0, 1
    while step < 2**24:
        try:
            for rowid, *row in old.execute(query, (last,)):
                if rowid > last:
                    last, step = rowid, 1
                    yield row
            return
        except sqlite3.Error:
            last, step = last + step, step + 1 + step // 4

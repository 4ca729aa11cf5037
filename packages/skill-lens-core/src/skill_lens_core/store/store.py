"""Keep and look up results, grades, files and reports."""

import os
import sqlite3
import time
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec
from msgspec import Struct

from skill_lens_core.environment.snapshots import SnapshotEntry, digest
from skill_lens_core.errors import Problem, UserError
from skill_lens_core.models.report import RunReport
from skill_lens_core.models.results import JudgeVerdict, RunResult
from skill_lens_core.models.shelf import json_parts
from skill_lens_core.secrets import Secrets
from skill_lens_core.store.database import FILE_NAME, Database, Statement, StreamedBlob
from skill_lens_core.store.history import add_to_history
from skill_lens_core.store.history_reading import HistoryReader
from skill_lens_core.store.migration import has_temporary_history
from skill_lens_core.store.observations import Observation
from skill_lens_core.store.pins import Pins
from skill_lens_core.store.retention import delete_old_reports, retention_rule

_RUNS_LISTED = 20
_ANSWER_TABLES = ("results", "grades")

Body = TypeVar("Body")


class Key(NamedTuple):
    """Where a result or a grade is stored."""

    digest: str
    agent: str
    """The runner or judge, with its model and settings."""
    slot: str = ""
    """Names the work item, whatever its content."""
    parts: str = ""
    """Short digests of the skill, the case and the runner, to say which of them has changed."""


class StoredResult(Struct, frozen=True):
    """An agent's result, with a snapshot of its workspace."""

    result: RunResult
    files: list[SnapshotEntry]
    created: float


class PastRun(NamedTuple):
    """One line in the list of stored reports."""

    id: int
    created: float
    summary: str


class Store(AbstractContextManager["Store"]):
    """The results, grades and reports of earlier runs. Nothing that holds a secret is kept."""

    def __init__(self, directory: Path, secrets: Secrets | None = None) -> None:
        self._db = Database(directory)
        self._secrets = secrets or Secrets()
        self.pins = Pins(self._db)
        self.history = HistoryReader(self._db)

    @classmethod
    def existing(cls, directory: Path) -> "Store":
        """Open a store without creating it. Raises UserError if there is none."""
        if not os.path.isfile(directory / FILE_NAME):
            raise UserError(
                Problem("holds no store; run some evals, or pass --store DIR", directory)
            )
        return cls(directory)

    def __exit__(self, *_: object) -> None:
        self._db.close()

    @property
    def notices(self) -> list[Problem]:
        return list(self._db.notices.values())

    def stored_at(self, key: Key) -> float | None:
        """When the result under this key was stored, if there is one."""
        rows = self._db.read("SELECT created FROM results WHERE key = ?", key.digest)
        return rows[0][0] if rows else None

    def last_parts(self, slot: str) -> str | None:
        """The `Key.parts` of the latest result in this slot."""
        rows = self._db.read(
            "SELECT parts FROM results WHERE slot = ? ORDER BY created DESC LIMIT 1", slot
        )
        return rows[0][0] if rows else None

    def mean_cost(self, agent: str, *, of_grades: bool = False) -> float | None:
        table = "grades" if of_grades else "results"
        rows = self._db.read(f"SELECT avg(cost) FROM {table} WHERE agent GLOB ?", f"{agent}*")
        return rows[0][0] if rows else None

    def result(self, key: Key, since: float) -> StoredResult | None:
        self.pins.note_use(key.digest)
        return self._first(
            StoredResult,
            "SELECT body FROM results WHERE key = ? AND created >= ?",
            key.digest,
            since,
        )

    def keep_result(self, key: Key, stored: StoredResult, blobs: dict[str, bytes]) -> None:
        self.pins.note_use(key.digest)
        if self.pins.forbid_replacing("results", key.digest):
            return
        body = msgspec.json.encode(stored)
        result = stored.result
        # Masking would change what the checks see next time, so such a result is not kept.
        if names := self._secrets.names_in(body, *blobs.values()):
            self.note_not_kept(
                f"it holds the value of {', '.join(names)}, which counts as a secret"
            )
            return
        about = key.digest, key.agent, result.model, stored.created, key.slot, key.parts
        insert = "INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
        row = *about, result.cost_usd, _compressed(body)
        self._db.write([*_blob_upserts(blobs, stored.created), (insert, row)])

    def note_not_kept(self, reason: str) -> None:
        """Tell the user why a result was not stored."""
        self._db.add_notice(reason, f"a result was not kept, and will be paid for again: {reason}")

    def blob(self, name: str) -> bytes:
        """The content of a file, by its digest. Raises ValueError if it is missing or damaged."""
        for (body,) in self._db.read("SELECT body FROM blobs WHERE digest = ?", name):
            with suppress(zlib.error, TypeError):
                if digest(data := zlib.decompress(body)) == name:
                    return data
        self._db.write([("DELETE FROM blobs WHERE digest = ?", (name,))])
        raise ValueError("a stored file is missing or damaged")

    def grade(self, key: Key, since: float, until: float) -> JudgeVerdict | None:
        self.pins.note_use(key.digest)
        query = "SELECT body FROM grades WHERE key = ? AND created >= ? AND created < ?"
        return self._first(JudgeVerdict, query, key.digest, since, until)

    def keep_grade(self, key: Key, verdict: JudgeVerdict) -> None:
        body = msgspec.json.encode(verdict)
        if self._secrets.names_in(body) or self.pins.forbid_replacing("grades", key.digest):
            return
        row = key.digest, key.agent, verdict.model, time.time(), verdict.cost_usd, _compressed(body)
        self._db.write([("INSERT OR REPLACE INTO grades VALUES (?, ?, ?, ?, ?, ?)", row)])

    def coverage(self, key: str, kind: type[Body]) -> Body | None:
        """What `coverage` last found out about one case."""
        return self._first(kind, "SELECT body FROM coverage WHERE key = ?", key)

    def keep_coverage(self, key: str, found: Struct) -> None:
        row = key, time.time(), _compressed(msgspec.json.encode(found))
        self._db.write([("INSERT OR REPLACE INTO coverage VALUES (?, ?, ?)", row)])

    def has_answers_from(self, agent: str, model: str) -> bool:
        query = "SELECT 1 FROM {} WHERE agent = ? AND model = ? LIMIT 1"
        return any(self._db.read(query.format(table), agent, model) for table in _ANSWER_TABLES)

    def drop_other_models(self, agent: str, models: Collection[str], before: float) -> None:
        """Delete the agent's earlier results and grades that came from none of `models`."""
        places = ", ".join("?" * len(models))
        condition = f"WHERE agent = ? AND created < ? AND model NOT IN ('', {places})"
        self._db.write(
            (f"DELETE FROM {table} {condition}", (agent, before, *models))
            for table in _ANSWER_TABLES
        )

    def keep_report(self, report: RunReport, observations: Sequence[Observation] = ()) -> None:
        """Keep the report, add what it observed to the history, and delete expired reports."""
        counts = report.summary
        verdict = "interrupted" if report.interrupted else report.gate.word
        summary = f"{verdict}: {counts.passed} of {counts.total} on {', '.join(report.runners)}"
        insert = "INSERT INTO runs VALUES (NULL, ?, ?, zeroblob(?))"
        try:
            body = StreamedBlob("runs", "body", self._compressed_report(report))
        except OSError as error:
            self._db.add_notice("report", f"does not have this run's report: {error.strerror}")
            return
        now = time.time()
        for observation in observations:
            for results in observation.cases.values():
                results.is_overruled = self.pins.has_refused

        def summarise(connection: sqlite3.Connection) -> None:
            (run,) = connection.execute("SELECT max(id) FROM runs").fetchone()
            add_to_history(connection, run, now, observations)
            if has_temporary_history(connection):
                return
            if deleted := delete_old_reports(connection, run, now):
                self._db.add_notice("retention", deleted)

        self._db.write([(insert, (now, summary, body)), summarise])

    def _compressed_report(self, report: RunReport) -> Iterator[bytes]:
        compressor = zlib.compressobj(1)
        for piece in _json_pieces(report):
            yield compressor.compress(piece)
        yield compressor.flush()

    def report(self, run: int | None = None) -> RunReport:
        """The report of that run, or of the latest."""
        query = "SELECT body FROM runs WHERE id = coalesce(?, (SELECT max(id) FROM runs))"
        if report := self._first(RunReport, query, run):
            return report
        known = ", ".join(str(past.id) for past in self.runs()) or "none"
        message = f"has no readable run {run or 'yet'}; its latest runs: {known}"
        raise UserError(*self.notices, Problem(f"{message} ({retention_rule()})", self._db.file))

    def runs(self) -> list[PastRun]:
        """The latest runs that still have their reports, the oldest first."""
        query = "SELECT id, created, summary FROM runs ORDER BY id DESC LIMIT ?"
        return [PastRun(*row) for row in reversed(self._db.read(query, _RUNS_LISTED))]

    def count_reports(self) -> int:
        rows = self._db.read("SELECT count(*) FROM runs")
        return rows[0][0] if rows else 0

    def counts(self) -> dict[str, int]:
        """The number of results, grades and blobs, by table."""
        counts = {}
        for table in ("results", "grades", "blobs"):
            if rows := self._db.read(f"SELECT count(*) FROM {table}"):
                counts[table] = rows[0][0]
        return counts

    def prune(self, before: float, *, shrink: bool = False) -> None:
        """Delete what is older than `before`. With `shrink`, also reports and coverage.

        A blob is stamped each time a result uses it, so it outlives all of those results.
        The history stays.
        """
        columns = {"results": "created", "grades": "created", "blobs": "used", "pins": "created"}
        if shrink:
            columns |= {"runs": "created", "coverage": "created"}
        self._db.write(
            (f"DELETE FROM {table} WHERE {column} < ?", (before,))
            for table, column in columns.items()
        )
        if shrink:
            self._db.read("VACUUM")
            self._db.read("PRAGMA wal_checkpoint(TRUNCATE)")
            for damaged in self._db.file.parent.glob("damaged-*.sqlite3*"):
                with suppress(OSError):
                    damaged.unlink()

    def _first(self, kind: type[Body], query: str, *values: object) -> Body | None:
        """The first row's body that can be decoded as `kind`."""
        for (body,) in self._db.read(query, *values):
            try:
                return msgspec.json.decode(zlib.decompress(body), type=kind)
            except (zlib.error, msgspec.DecodeError, TypeError):
                self._db.add_notice("record", "holds a damaged record, which was passed over")
        return None


def _json_pieces(report: RunReport) -> Iterator[bytes]:
    """The report's JSON in pieces, so that it is never whole in memory."""
    rest, parts = json_parts(report)
    before, opening, after = rest.partition(b'"outcomes":[')
    yield before + opening
    for number, part in enumerate(parts):
        if number > 0:
            yield b","
        # Each part is an array of outcomes, and here they join one array.
        yield part[1:-1]
    yield after


def _compressed(body: bytes) -> bytes:
    # zlib's checksum also catches damage that SQLite cannot see.
    return zlib.compress(body, 1)


def _blob_upserts(blobs: dict[str, bytes], now: float) -> Iterator[Statement]:
    upsert = "INSERT INTO blobs VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET used = excluded.used"
    return ((upsert, (name, now, _compressed(data))) for name, data in blobs.items())

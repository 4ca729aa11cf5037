"""Bring a store to the current format, and make a history from the reports that it holds."""

import sqlite3
import time
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec

from skill_lens_core.errors import Problem, UserError
from skill_lens_core.models.history import SeriesId
from skill_lens_core.models.report import RunReport
from skill_lens_core.store.history import add_to_history, series_key
from skill_lens_core.store.observations import (
    ROUTING_SUITE,
    Observation,
    SuiteFacts,
    observations_in,
)
from skill_lens_core.store.schema import FORMAT_VERSION, create_tables, create_temporary_tables

_CANNOT_WRITE = (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL)


def error_code(error: Exception) -> int:
    """SQLite's primary result code, or 0 for any other error."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def migrate(connection: sqlite3.Connection, file: Path) -> None:
    """Create a new store's tables or upgrade an old one, in one transaction.

    An old store that cannot be written is left as it is, and gets its new tables in memory.
    """
    version = _version(connection, file)
    if version == FORMAT_VERSION:
        return
    if version == 0:
        _use_write_ahead_log(connection)
    try:
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            # Another process may have done it while this one waited for the lock.
            if _version(connection, file) < FORMAT_VERSION:
                create_tables(connection)
                summarise_reports(connection)
                connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    except sqlite3.Error as error:
        if version == 0 or error_code(error) not in _CANNOT_WRITE:
            raise
        create_temporary_tables(connection)
        # A deferred transaction, unlike the connection's usual kind, does not lock the file.
        with connection:
            connection.execute("BEGIN")
            summarise_reports(connection)


def has_temporary_history(connection: sqlite3.Connection) -> bool:
    """Whether the history is only in memory, so that the reports are still needed to make it."""
    return bool(connection.execute("SELECT 1 FROM sqlite_temp_master LIMIT 1").fetchall())


def _version(connection: sqlite3.Connection, file: Path) -> int:
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT_VERSION:
        fix = "upgrade skill-lens, or use another --store DIR"
        raise UserError(
            Problem(f"has format {version}, newer than this release reads; {fix}", file)
        )
    return version


def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    # SQLite does not wait for this lock, and two runs may create one store together.
    for _ in range(100):
        with suppress(sqlite3.OperationalError):
            connection.execute("PRAGMA journal_mode = WAL")
            return
        time.sleep(0.01)


def summarise_reports(connection: sqlite3.Connection) -> None:
    """Add every stored report to the history.

    A report does not say which cases a filter left out. So a run counts as whole only if it has
    every case that any of the reports has for that skill.
    """
    runs = []
    names: dict[str, dict[str, str]] = defaultdict(dict)
    blocked: dict[str, set[str]] = defaultdict(set)
    for run, created, report in _readable_reports(connection):
        observations = _observations_in_old(report, created)
        runs.append((run, created, observations))
        for one in observations:
            names[_suite_key(one)] |= dict.fromkeys(one.facts.cases, "")
            blocked[_suite_key(one)] |= one.facts.blocked
    for run, created, observations in runs:
        completed = []
        for one in observations:
            key = _suite_key(one)
            facts = replace(one.facts, cases=names[key], blocked=blocked[key])
            completed.append(replace(one, facts=facts))
        add_to_history(connection, run, created, completed)


def _suite_key(observation: Observation) -> str:
    facts = observation.facts
    return series_key(SeriesId(skill_name=facts.skill_name, suite=facts.suite, runner=""))


def _readable_reports(connection: sqlite3.Connection) -> Iterator[tuple[int, float, RunReport]]:
    for run, created, body in connection.execute("SELECT id, created, body FROM runs ORDER BY id"):
        # A damaged report stays where it is, and `skill-lens report` says so.
        with suppress(zlib.error, msgspec.DecodeError, TypeError):
            yield run, created, msgspec.json.decode(zlib.decompress(body), type=RunReport)


def _observations_in_old(report: RunReport, created: float) -> list[Observation]:
    """What a report tells by itself, without the plan that it came from."""
    suite = ROUTING_SUITE if report.routing else ""
    cases: dict[str, dict[str, str]] = defaultdict(dict)
    blocked: dict[str, set[str]] = defaultdict(set)
    for item in (*report.outcomes, *report.not_run):
        cases[item.skill_name][item.case_name] = ""
    for outcome in report.outcomes:
        if outcome.was_blocked:
            blocked[outcome.skill_name].add(outcome.case_name)
    facts = {
        label: SuiteFacts(skill_name=label, suite=suite, cases=names, blocked=blocked[label])
        for label, names in cases.items()
    }
    return observations_in(report, facts, started=created)

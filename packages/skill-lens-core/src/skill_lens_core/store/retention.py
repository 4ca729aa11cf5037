"""Decide which whole reports the store keeps. Their summaries in the history are never deleted."""

import sqlite3

from skill_lens_core.text import count

REPORT_DAYS = 30
REPORTS_KEPT_AT_ANY_AGE = 20
REPORT_BYTES = 500_000_000


def retention_rule() -> str:
    return (
        f"whole reports are kept for {REPORT_DAYS} days, and the last {REPORTS_KEPT_AT_ANY_AGE} "
        f"for longer, within {REPORT_BYTES / 1e6:,g} MB; summaries are kept for good"
    )


def delete_old_reports(connection: sqlite3.Connection, newest: int, now: float) -> str:
    """Apply the rule, which always spares the newest. Says what was deleted, or returns ""."""
    limits = now - REPORT_DAYS * 86_400, newest - REPORTS_KEPT_AT_ANY_AGE
    # The plus sign keeps SQLite to the index of times, so that it reads no report that stays.
    too_old = connection.execute("DELETE FROM runs WHERE created < ? AND +id <= ?", limits).rowcount
    too_many = 0
    if (first_over := _first_over_the_size(connection, newest)) is not None:
        too_many = connection.execute("DELETE FROM runs WHERE id <= ?", (first_over,)).rowcount
    deleted = []
    if too_old:
        deleted.append(f"{count(too_old, 'report')} older than {REPORT_DAYS} days")
    if too_many:
        deleted.append(f"{count(too_many, 'report')} to stay within {REPORT_BYTES / 1e6:,g} MB")
    if not deleted:
        return ""
    return f"deleted {' and '.join(deleted)}; `skill-lens history` keeps the summaries"


def _first_over_the_size(connection: sqlite3.Connection, newest: int) -> int | None:
    """The latest run whose report does not fit beside the later ones."""
    (pages,) = connection.execute("PRAGMA page_count").fetchone()
    (page_bytes,) = connection.execute("PRAGMA page_size").fetchone()
    if pages * page_bytes <= REPORT_BYTES:
        return None
    total = 0
    sizes = connection.execute("SELECT id, length(body) FROM runs ORDER BY id DESC").fetchall()
    for run, size in sizes:
        total += size or 0
        if total > REPORT_BYTES and run != newest:
            return int(run)
    return None

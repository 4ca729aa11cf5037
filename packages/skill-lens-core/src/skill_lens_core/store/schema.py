"""The store's tables."""

import sqlite3

FORMAT_VERSION = 2
_FORMAT_1_TABLES = {
    "results": "key TEXT PRIMARY KEY, agent TEXT, model TEXT, created REAL, "
    "slot TEXT, parts TEXT, cost REAL, body BLOB",
    "grades": "key TEXT PRIMARY KEY, agent TEXT, model TEXT, created REAL, cost REAL, body BLOB",
    "blobs": "digest TEXT PRIMARY KEY, used REAL, body BLOB",
    "runs": "id INTEGER PRIMARY KEY AUTOINCREMENT, created REAL, summary TEXT, body BLOB",
}
_LATER_TABLES = {
    "coverage": "key TEXT PRIMARY KEY, created REAL, body BLOB",
    "pins": "key TEXT PRIMARY KEY, created REAL",
    "series": "key TEXT PRIMARY KEY, body BLOB",
    "points": "series TEXT, whole INTEGER, run INTEGER, body BLOB, "
    "PRIMARY KEY (series, whole, run)",
    "cases": "series TEXT, name TEXT, body BLOB, PRIMARY KEY (series, name)",
}
TABLES = _FORMAT_1_TABLES | _LATER_TABLES
# An index is named by its place here, so add to the end.
_INDEXES = (
    *("results(slot)", "results(agent, model)", "results(created)", "blobs(used)"),
    "runs(created)",
)


def create_tables(connection: sqlite3.Connection) -> None:
    """Create the tables and indexes that the file lacks."""
    for name, columns in TABLES.items():
        connection.execute(f"CREATE TABLE IF NOT EXISTS {name} ({columns})")
    for number, target in enumerate(_INDEXES):
        connection.execute(f"CREATE INDEX IF NOT EXISTS index{number} ON {target}")


def create_temporary_tables(connection: sqlite3.Connection) -> None:
    """Create in memory the tables that a format 1 file lacks, for as long as it is open."""
    connection.execute("PRAGMA temp_store = MEMORY")
    for name, columns in _LATER_TABLES.items():
        connection.execute(f"CREATE TEMP TABLE {name} ({columns})")

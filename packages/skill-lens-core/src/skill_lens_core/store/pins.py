"""Keep a lucky new attempt from replacing the results behind a confirmed regression.

The gate tests only the cases whose stored runs look worse. If a rerun of one case could replace its
stored failure, rerunning until it passed once would turn the whole gate green.
"""

import time

from skill_lens_core.store.database import Database

_NOT_REPLACED = (
    "still has the results that confirmed a regression, and the whole gate will use them; "
    "a new attempt at some of the cases does not replace them"
)


class Pins:
    """Notes which results and grades a run rests on, and guards those that were pinned."""

    def __init__(self, database: Database) -> None:
        self._db = database
        self._used: set[str] = set()
        self._guarded_since: float | None = None
        self.has_refused = False

    def note_use(self, key: str) -> None:
        self._used.add(key)

    def pin_those_used(self) -> None:
        now = time.time()
        self._db.write(
            ("INSERT OR REPLACE INTO pins VALUES (?, ?)", (key, now)) for key in self._used
        )

    def guard(self, since: float) -> None:
        """From now on, refuse to replace what is pinned, unless it is older than `since`."""
        self._guarded_since = since

    def forbid_replacing(self, table: str, key: str) -> bool:
        """Whether the row must stay as it is. If so, the user is told."""
        if self._guarded_since is None:
            return False
        # A row that is newer than its pin has been replaced since, by a run of every case.
        query = (
            f"SELECT 1 FROM pins JOIN {table} AS kept USING (key) "
            "WHERE key = ? AND kept.created BETWEEN ? AND pins.created"
        )
        is_pinned = bool(self._db.read(query, key, self._guarded_since))
        if is_pinned:
            self.has_refused = True
            self._db.add_notice("pinned", _NOT_REPLACED)
        return is_pinned

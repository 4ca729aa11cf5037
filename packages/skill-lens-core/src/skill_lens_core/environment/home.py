"""What an agent did in its home directory, for the checks and the store."""

import os
import stat
from collections.abc import Callable
from pathlib import Path

from skill_lens_core.environment import snapshots
from skill_lens_core.environment.copies import Difference, PrivateCopy
from skill_lens_core.environment.files import FileTree
from skill_lens_core.environment.snapshots import ReadBlob, Snapshot, SnapshotEntry, SnapshotOnDisk

# Logs and compilers' caches. They can be very large, and their tools make them again offline.
_DISPOSABLE = (
    ".npm/_logs/",
    *(
        f"{caches}/{tool}/"
        for caches in (".cache", "Library/Caches")
        for tool in ("ccache", "fontconfig", "go-build", "sccache", "zig")
    ),
)


class HomeChanges:
    """Each conversation has a home of its own. This collects their changes as they end."""

    def __init__(self, make_directory: Callable[[], Path]) -> None:
        """`make_directory` gives room for changes that are too large for the store."""
        self._make_directory = make_directory
        self._entries: dict[str, SnapshotEntry] = {}
        self._blobs: dict[str, bytes | Path] = {}
        self._fault = self._why_not_stored = ""

    def collect(self, home: PrivateCopy, belongs_to_runner: Callable[[str], bool]) -> None:
        """Take in a conversation's changes. The latest ends first, so what is here already wins."""

        def is_kept(path: str) -> bool:
            return not (f"{path}/".startswith(_DISPOSABLE) or belongs_to_runner(path))

        try:
            written, removed = home.difference()
            written = [p for p in written if is_kept(p) and not _is_special(f"{home.path}/{p}")]
            entries = self._copy(home.path, Difference(written, list(filter(is_kept, removed))))
        except OSError as error:
            self._fault = f"what the agent left in its home cannot be copied: {error}"
        else:
            self._entries = {entry.path: entry for entry in entries} | self._entries

    def _copy(self, home: str, difference: Difference) -> list[SnapshotEntry]:
        snapshot = Snapshot()
        try:
            snapshot.add_difference(home, difference, "home")
            self._blobs |= snapshot.blobs
        except ValueError as error:
            self._why_not_stored = f"what the agent left in its home cannot be copied: {error}"
            snapshot = SnapshotOnDisk(self._make_directory())
            snapshot.add_difference(home, difference, "home")
            files = (entry.content for entry in snapshot.entries if entry.kind == "file")
            self._blobs |= {file: Path(file) for file in files}
        return snapshot.entries

    def _read(self, name: str) -> bytes:
        blob = self._blobs[name]
        return blob if isinstance(blob, bytes) else blob.read_bytes()

    def add_to(self, snapshot: Snapshot) -> None:
        """Raises ValueError if the changes are not all known, or are too large."""
        if self._why_not_stored:
            raise ValueError(self._why_not_stored)
        snapshot.entries += self._all_entries()
        snapshot.blobs |= {name: self._read(name) for name in self._blobs}

    def restore(self, entries: list[SnapshotEntry], read_blob: ReadBlob) -> None:
        self._entries = {entry.path: entry for entry in entries}
        self._blobs = {e.content: read_blob(e.content) for e in entries if e.kind == "file"}

    def apply(self, home: str) -> None:
        """Make the changes in a fresh home. Raises OSError, ValueError or Refused."""
        snapshots.restore(self._all_entries(), FileTree(home), self._read)

    def _all_entries(self) -> list[SnapshotEntry]:
        if self._fault:
            raise ValueError(self._fault)
        return list(self._entries.values())


def _is_special(path: str) -> bool:
    """Whether it is a socket or a pipe, which is of no use once its program has gone."""
    mode = os.lstat(path).st_mode
    return stat.S_ISSOCK(mode) or stat.S_ISFIFO(mode)

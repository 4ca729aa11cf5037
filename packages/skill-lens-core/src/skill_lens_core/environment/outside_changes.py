"""What an agent did in its home and in /tmp, for the checks and the store."""

import os
import re
import stat
from collections.abc import Callable, Iterable
from pathlib import Path

from skill_lens_core.environment import snapshots
from skill_lens_core.environment.copies import Difference, PrivateCopy
from skill_lens_core.environment.files import FileTree
from skill_lens_core.environment.snapshots import (
    Area,
    ReadBlob,
    Snapshot,
    SnapshotEntry,
    SnapshotOnDisk,
    entries_in,
)

# Logs and compilers' caches. They can be very large, and their tools make them again offline.
_DISPOSABLE = (
    ".npm/_logs/",
    *(
        f"{caches}/{tool}/"
        for caches in (".cache", "Library/Caches")
        for tool in ("ccache", "fontconfig", "go-build", "sccache", "zig")
    ),
)
_NAME_IN_TMP = re.compile(r"(?<![\w./-])/tmp/([\w.-]*\w)")


def names_in_tmp(texts: Iterable[str]) -> set[str]:
    """The files and directories directly in /tmp that these texts name."""
    return {name for text in texts for name in _NAME_IN_TMP.findall(text)}


class OutsideChanges:
    """Collects the changes to each conversation's own home and /tmp, as the conversations end."""

    def __init__(self, make_directory: Callable[[], Path]) -> None:
        """`make_directory` gives room for changes that are too large for the store."""
        self._make_directory = make_directory
        self._entries: dict[tuple[Area, str], SnapshotEntry] = {}
        self._blobs: dict[str, bytes | Path] = {}
        self._fault = self._why_not_stored = ""

    def collect_home(self, home: PrivateCopy, belongs_to_runner: Callable[[str], bool]) -> None:
        def is_kept(path: str) -> bool:
            return not (f"{path}/".startswith(_DISPOSABLE) or belongs_to_runner(path))

        self._collect(home, "home", is_kept)

    def collect_tmp(self, tmp: PrivateCopy, names: set[str]) -> None:
        """Take in only these files and directories, as most of /tmp is some program's scratch."""
        self._collect(tmp, "tmp", lambda path: path.partition("/")[0] in names)

    def _collect(self, directory: PrivateCopy, area: Area, is_kept: Callable[[str], bool]) -> None:
        root = directory.path
        try:
            written, removed = directory.difference()
            written = [p for p in written if is_kept(p) and not _is_special(f"{root}/{p}")]
            entries = self._copy(root, Difference(written, list(filter(is_kept, removed))), area)
        except OSError as error:
            self._fault = _cannot_copy(area, error)
        else:
            # The latest conversation ends first, so what is here already wins.
            self._entries = _by_place(entries) | self._entries

    def _copy(self, root: str, difference: Difference, area: Area) -> list[SnapshotEntry]:
        snapshot = Snapshot()
        try:
            snapshot.add_difference(root, difference, area)
            self._blobs |= snapshot.blobs
        except ValueError as error:
            self._why_not_stored = _cannot_copy(area, error)
            snapshot = SnapshotOnDisk(self._make_directory())
            snapshot.add_difference(root, difference, area)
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
        """Take the changes from a whole snapshot's entries."""
        own = [entry for entry in entries if entry.area in ("home", "tmp")]
        self._entries = _by_place(own)
        self._blobs = {e.content: read_blob(e.content) for e in own if e.kind == "file"}

    def apply(self, area: Area, directory: str) -> None:
        """Make the changes in a fresh home or /tmp. Raises OSError, ValueError or Refused."""
        snapshots.restore(entries_in(area, self._all_entries()), FileTree(directory), self._read)

    def _all_entries(self) -> list[SnapshotEntry]:
        if self._fault:
            raise ValueError(self._fault)
        return list(self._entries.values())


def _by_place(entries: list[SnapshotEntry]) -> dict[tuple[Area, str], SnapshotEntry]:
    return {(entry.area, entry.path): entry for entry in entries}


def _cannot_copy(area: Area, error: Exception) -> str:
    place = "its home" if area == "home" else "/tmp"
    return f"what the agent left in {place} cannot be copied: {error}"


def _is_special(path: str) -> bool:
    """Whether it is a socket or a pipe, which is of no use once its program has gone."""
    mode = os.lstat(path).st_mode
    return stat.S_ISSOCK(mode) or stat.S_ISFIFO(mode)

"""A workspace as data, so that its checks can be run again without the agent."""

import hashlib
import math
import os
import shutil
import stat
import time
from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from skill_lens_core.environment.copies import Difference
from skill_lens_core.environment.files import FileTree
from skill_lens_core.environment.scratch import remove_path

MOST_FILES = 10_000
MOST_BYTES = 100 * 2**20
_TOO_LARGE_OR_SPECIAL = "it is too large, or holds a special file"

Area = Literal["workspace", "image", "home", "tmp"]
ReadBlob = Callable[[str], bytes]
"""Gives the content of a file, by its digest."""


class SnapshotEntry(Struct, frozen=True, array_like=True):
    """One directory, file or link of a workspace.

    A snapshot that opens with a `start` entry is a difference from the state that setup left.
    """

    path: str
    kind: Literal["directory", "file", "link", "removed", "start"]
    content: str = ""
    """A file's digest, a link's target, or the starting state's digest."""
    mode: int = 0o644
    area: Area = "workspace"
    """The directory that `path` starts from."""


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class Snapshot:
    """Collects entries and contents. Raises ValueError or OSError for what it cannot copy whole."""

    def __init__(self) -> None:
        self.entries: list[SnapshotEntry] = []
        self.blobs: dict[str, bytes] = {}
        self._size = 0

    def add_difference(self, root: str, difference: Difference, area: Area) -> None:
        self.entries += [SnapshotEntry(p, "removed", area=area) for p in difference.removed]
        self.add(root, difference.written, area)

    def add(self, root: str, paths: Iterable[str], area: Area) -> None:
        """Add the directories in their order, and then the files, the oldest first."""
        found = {path: os.lstat(f"{root}/{path}") for path in self._within_the_cap(paths)}
        for path in sorted(found, key=lambda path: _sort_time(found[path])):
            self.entries.append(replace(self._entry(root, path, found[path]), area=area))

    def _entry(self, root: str, path: str, status: os.stat_result) -> SnapshotEntry:
        file = f"{root}/{path}"
        if stat.S_ISLNK(status.st_mode):
            return SnapshotEntry(path, "link", _portable_target(file, root))
        if stat.S_ISDIR(status.st_mode):
            return SnapshotEntry(path, "directory", mode=status.st_mode & 0o777)
        return SnapshotEntry(path, "file", self._keep(file, status), status.st_mode & 0o777)

    def _within_the_cap(self, paths: Iterable[str]) -> Iterable[str]:
        taken = list(islice(paths, MOST_FILES + 1))
        if len(taken) > MOST_FILES:
            raise ValueError("it holds too many files")
        return taken

    def _keep(self, file: str, status: os.stat_result) -> str:
        """Keep a file's content, and return the name by which it is read back."""
        self._size += status.st_size
        if self._size > MOST_BYTES or not stat.S_ISREG(status.st_mode):
            raise ValueError(_TOO_LARGE_OR_SPECIAL)
        data = Path(file).read_bytes()
        name = digest(data)
        self.blobs[name] = data
        return name


class SnapshotOnDisk(Snapshot):
    """A snapshot of any size, for this run alone. A file's content is named by its copy's path."""

    def __init__(self, directory: Path) -> None:
        super().__init__()
        self._directory = directory

    def _within_the_cap(self, paths: Iterable[str]) -> Iterable[str]:
        return paths

    def _keep(self, file: str, status: os.stat_result) -> str:
        return str(shutil.copyfile(file, self._directory / str(len(self.entries))))


def _sort_time(status: os.stat_result) -> float:
    return -math.inf if stat.S_ISDIR(status.st_mode) else status.st_mtime_ns


def entries_in(area: Area, entries: list[SnapshotEntry]) -> list[SnapshotEntry]:
    return [entry for entry in entries if entry.area == area]


def restore(entries: list[SnapshotEntry], tree: FileTree, read_blob: ReadBlob) -> None:
    """Apply the entries to a directory, each in place of whatever is at its path."""
    # Links come last, and each path is resolved, so a forged store writes nothing outside.
    for entry in sorted(entries, key=lambda entry: entry.kind == "link"):
        parent, _, name = entry.path.rpartition("/")
        if entry.kind == "start" or name in ("", ".", ".."):
            raise ValueError("the snapshot is of another kind of workspace")
        target = Path(tree.resolve(parent) if parent else tree.root, name)
        if entry.kind == "directory" and tree.is_directory(entry.path):
            continue
        remove_path(target)
        if entry.kind == "directory":
            target.mkdir()
        elif entry.kind == "link":
            target.symlink_to(entry.content)
        elif entry.kind == "file":
            with target.open("xb") as file:
                file.write(read_blob(entry.content))
            target.chmod(entry.mode & 0o777)
            # Programs such as make go by which file is newer. The kernel's own clock is too coarse.
            os.utime(target, ns=(time.time_ns(),) * 2)
    for entry in entries:
        if entry.kind == "directory" and tree.is_directory(entry.path):
            os.chmod(tree.resolve(entry.path), entry.mode & 0o777 | stat.S_IRUSR | stat.S_IXUSR)


def _portable_target(link: str, root: str) -> str:
    """The link's target, made relative if it is inside `root`, so that it works in a copy."""
    target = os.readlink(link)
    if target.startswith(f"{root}/"):
        return os.path.relpath(target, os.path.dirname(link))
    return target

"""A workspace as data, so that its checks can be run again without the agent."""

import hashlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct

from skill_lens_core.environment.files import FileTree

MOST_FILES = 10_000
MOST_BYTES = 100 * 2**20
_TOO_LARGE_OR_SPECIAL = "it is too large, or holds a special file"

ReadBlob = Callable[[str], bytes]
"""Gives the content of a file, by its digest."""


class SnapshotEntry(Struct, frozen=True, array_like=True):
    """One directory, file or link of a workspace."""

    path: str
    kind: Literal["directory", "file", "link"]
    content: str = ""
    """A file's digest, or a link's target."""
    mode: int = 0o644


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def take(root: str) -> tuple[list[SnapshotEntry], dict[str, bytes]]:
    """List a directory's entries, and read its files' contents by digest.

    Raises ValueError or OSError if it cannot be copied whole.
    """
    entries: list[SnapshotEntry] = []
    blobs: dict[str, bytes] = {}
    size = 0
    for path, found in _walk(root):
        if found.is_symlink():
            entries.append(SnapshotEntry(path, "link", _portable_target(found.path, root)))
        elif found.is_dir():
            entries.append(SnapshotEntry(path, "directory"))
        elif found.is_file():
            size += found.stat().st_size
            if size > MOST_BYTES:
                raise ValueError(_TOO_LARGE_OR_SPECIAL)
            data = Path(found).read_bytes()
            name = digest(data)
            entries.append(SnapshotEntry(path, "file", name, found.stat().st_mode & 0o777))
            blobs[name] = data
        else:
            raise ValueError(_TOO_LARGE_OR_SPECIAL)
        if len(entries) > MOST_FILES:
            raise ValueError("it holds too many files")
    return entries, blobs


def restore(entries: list[SnapshotEntry], tree: FileTree, read_blob: ReadBlob) -> None:
    """Write the entries into an empty directory."""
    # Links come last, and each path is resolved, so a forged store writes nothing outside.
    for entry in sorted(entries, key=lambda entry: entry.kind == "link"):
        parent, _, name = entry.path.rpartition("/")
        target = Path(tree.resolve(parent) if parent else tree.root, name)
        if entry.kind == "directory":
            target.mkdir()
        elif entry.kind == "link":
            target.symlink_to(entry.content)
        else:
            with target.open("xb") as file:
                file.write(read_blob(entry.content))
            target.chmod(entry.mode & 0o777)


def _walk(root: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
    pending = [""]
    while pending:
        prefix = pending.pop()
        for found in list(os.scandir(f"{root}/{prefix}")):
            yield prefix + found.name, found
            if found.is_dir(follow_symlinks=False):
                pending.append(f"{prefix}{found.name}/")


def _portable_target(link: str, root: str) -> str:
    """The link's target, made relative if it is inside `root`, so that it works in a copy."""
    target = os.readlink(link)
    if target.startswith(f"{root}/"):
        return os.path.relpath(target, os.path.dirname(link))
    return target

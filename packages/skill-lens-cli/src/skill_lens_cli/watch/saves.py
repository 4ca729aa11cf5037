"""Wait for files to be saved."""

import os
import sys
from collections.abc import Collection, Generator, Iterable
from contextlib import suppress
from pathlib import Path

import watchfiles

from skill_lens_core.provisional import NOT_SEARCHED, is_editor_file

_QUIET_MILLISECONDS = 200
_LONGEST_BURST_MILLISECONDS = 2_000


def directories_to_watch(roots: Iterable[Path], files: Iterable[str]) -> set[str]:
    """Every directory under the roots in which a skill could appear, and that of each file.

    Files are watched through their directories, since an editor may save by renaming another.
    """
    wanted = {os.path.dirname(file) for file in files}
    for root in map(os.path.abspath, roots):
        top = root if os.path.isdir(root) else os.path.dirname(root)
        wanted.add(top)
        for parent, names, _ in os.walk(top) if os.path.exists(root) else ():
            names[:] = [name for name in names if name == "evals" or name not in NOT_SEARCHED]
            wanted.update(os.path.join(parent, name) for name in names)
    return set(map(_nearest_directory, wanted))


def _nearest_directory(path: str) -> str:
    """The directory itself or, if it is gone, the one in which it would appear again."""
    while not os.path.isdir(path):
        path = os.path.dirname(path)
    return os.path.realpath(path)


def stamps_of(files: Iterable[str]) -> dict[str, object]:
    """For each file that exists, a value that a save changes."""
    stamps: dict[str, object] = {}
    for file in files:
        with suppress(OSError):
            status = os.stat(file)
            stamps[file] = status.st_mtime_ns, status.st_size
    return stamps


class Saves:
    """Notices the saves in some directories, from when it is made until it is closed."""

    def __init__(self, directories: Iterable[str], ignored: Collection[Path]) -> None:
        self.directories = set(map(_nearest_directory, directories))
        self._ignored = {os.path.realpath(path) for path in ignored}
        self._has_a_save = False
        try:
            self._start(force_polling=None)
        except (OSError, RuntimeError):
            # The system may have no watches left to give.
            self.directories = set(map(_nearest_directory, self.directories))
            self._start(force_polling=True)

    def wait(self) -> None:
        """Return at the pause after a save, which may have come already."""
        while not self._has_a_save:
            self._read_a_burst()

    def close(self) -> None:
        self._bursts.close()

    def _start(self, force_polling: bool | None) -> None:
        self._bursts: Generator[set[tuple[watchfiles.Change, str]], None, None] = watchfiles.watch(
            *self.directories,
            watch_filter=None,
            step=_QUIET_MILLISECONDS,
            debounce=_LONGEST_BURST_MILLISECONDS,
            rust_timeout=1,
            yield_on_timeout=True,
            recursive=False,
            force_polling=force_polling,
            ignore_permission_denied=True,
        )
        # A generator does nothing until it is first asked.
        self._read_a_burst()

    def _read_a_burst(self) -> None:
        self._has_a_save |= any(self._is_an_edit(path) for _, path in next(self._bursts))

    def _is_an_edit(self, path: str) -> bool:
        if is_editor_file(path) or _is_our_output(path):
            return False
        return path not in self._ignored


def _is_our_output(path: str) -> bool:
    """Whether stdout or stderr is redirected to it, so that each run would start another."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            if os.path.samestat(os.stat(path), os.fstat(stream.fileno())):
                return True
    return False

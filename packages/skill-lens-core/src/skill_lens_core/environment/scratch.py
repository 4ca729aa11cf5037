"""Temporary directories that outlive no run, not even one that was killed."""

import os
import shutil
import sys
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from tempfile import gettempdir, mkdtemp

PREFIX = "skill-lens-"
_SCRATCH = f"{PREFIX}tmp."


class ScratchDirectory(AbstractContextManager[Path]):
    """Its removal never fails a run. While in use it is locked, which tells it from a leftover."""

    def __enter__(self) -> Path:
        while True:
            self._path = Path(mkdtemp(prefix=_SCRATCH)).resolve()
            # Another run may take it for a leftover before it is locked.
            with suppress(FileNotFoundError, BlockingIOError):
                self._lock = _lock(self._path)
                if self._path.exists():
                    return self._path

    def __exit__(self, *_: object) -> None:
        remove_tree(self._path)
        if self._lock is not None:
            os.close(self._lock)


def kept_directory() -> Path:
    return Path(mkdtemp(prefix=PREFIX)).resolve()


def clear_leftovers() -> None:
    for directory in Path(gettempdir()).glob(f"{_SCRATCH}*"):
        with suppress(OSError):
            if (lock := _lock(directory)) is not None:
                if os.fstat(lock).st_uid == os.getuid():
                    remove_tree(directory)
                os.close(lock)


def _lock(directory: Path) -> int | None:
    """None where directories cannot be locked."""
    if sys.platform == "win32":
        return None
    import fcntl

    descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        os.close(descriptor)
        if isinstance(error, BlockingIOError):
            raise
        return None
    return descriptor


def remove_tree(directory: Path) -> None:
    """As far as it can be removed, and never through a link."""
    with suppress(OSError, RecursionError):
        shutil.rmtree(directory, ignore_errors=True)
        if directory.is_dir() and not directory.is_symlink():
            _unlock(directory)
            shutil.rmtree(directory)


def _unlock(directory: Path) -> None:
    """An agent may leave a directory that its owner cannot enter or empty."""
    directory.chmod(0o700)
    for child in directory.iterdir():
        if child.is_dir() and not child.is_symlink():
            _unlock(child)

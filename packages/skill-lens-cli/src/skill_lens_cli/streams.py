"""Standard streams that write UTF-8 in any locale, and whose loss never changes a verdict."""

import io
import os
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class _ForgivingFile(io.FileIO):
    """Discards all that follows a failed write, so that Python's last flush succeeds."""

    tolerated: type[OSError]
    _lost = False

    def write(self, data: "ReadableBuffer", /) -> int:
        if not self._lost:
            try:
                return super().write(data)
            except OSError as error:
                self._lost = True
                if not isinstance(error, self.tolerated):
                    raise
        return memoryview(data).nbytes


def prepare() -> None:
    """Replace `sys.stdout` and `sys.stderr`."""
    # A reader that leaves, as `head` does, has what it wanted; a full disk is a lost report.
    sys.stdout = _reopened(1, tolerated=BrokenPipeError)
    sys.stderr = _reopened(2, tolerated=OSError)


def _reopened(descriptor: int, tolerated: type[OSError]) -> io.TextIOWrapper:
    try:
        file = _ForgivingFile(descriptor, "w", closefd=False)
    except OSError:
        file = _ForgivingFile(os.devnull, "w")
    file.tolerated = tolerated
    return io.TextIOWrapper(
        io.BufferedWriter(file), "utf-8", "backslashreplace", line_buffering=True
    )

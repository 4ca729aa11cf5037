"""Tell whether a process still lives, by a lock or a mark that it holds, in any PID namespace."""

import fcntl
import time
from contextlib import suppress
from pathlib import Path


def eventually(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def is_free(lock):
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def processes_with(*marks):
    """The processes whose command line or environment holds one of these. Linux only."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            about = (process / "cmdline").read_bytes() + (process / "environ").read_bytes()
            if any(mark.encode() in about for mark in marks):
                found.append(about[:200])
    return found

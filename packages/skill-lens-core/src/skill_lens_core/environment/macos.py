"""What macOS's own programs need in a sandbox. Not yet run on macOS."""

import os
import re
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path

MACOS_PROGRAMS = str(Path(__file__).resolve().with_name("macos_bin"))
"""Put first on PATH."""

_READ_BY_SYSTEM_TOOLS = (
    # curl and openssl do not start without it.
    "/private/etc/ssl/openssl.cnf",
    # The chosen shell and Xcode, and the record that Xcode's licence was accepted.
    *("/private/var/select", "/Library/Preferences/com.apple.dt.Xcode.plist", "/Library/Apple"),
)


@cache
def developer_directory() -> str:
    """The selected Xcode, to which /usr/bin/git and python3 hand over; empty if there is none."""
    with suppress(OSError, subprocess.SubprocessError):
        command = ["/usr/bin/xcode-select", "--print-path"]
        printed = subprocess.check_output(command, stderr=subprocess.DEVNULL, timeout=10)
        return os.fsdecode(printed).strip()
    return ""


def readable_paths() -> list[str]:
    # Xcode's tools load frameworks from all over its application bundle.
    xcode = re.sub(r"(?<=\.app)/Contents/Developer/?$", "", developer_directory())
    return [*_READ_BY_SYSTEM_TOOLS, MACOS_PROGRAMS, *([xcode] if xcode else [])]


def variables(temporary: str) -> dict[str, str]:
    env = {
        "PATH": f"{MACOS_PROGRAMS}:{os.environ.get('PATH', os.defpath)}",
        # xcrun keeps its cache in the user's temporary directory, whatever TMPDIR says.
        "xcrun_db": f"{temporary}/xcrun_db",
    }
    if selected := developer_directory():
        env["DEVELOPER_DIR"] = selected
    return env

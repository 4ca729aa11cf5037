"""Work on skill-lens with only Python and git: `python3 dev.py demo`, `test` or any nox session.

It puts nox and uv in `.nox/bootstrap`, so nothing is installed outside this directory.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
BOOTSTRAP = ROOT / ".nox" / "bootstrap"
BIN = BOOTSTRAP / ("Scripts" if os.name == "nt" else "bin")


def bootstrap() -> None:
    pins, installed = ROOT / "constraints.txt", BOOTSTRAP / "constraints.txt"
    if installed.exists() and installed.read_bytes() == pins.read_bytes():
        return
    venv.create(BOOTSTRAP, with_pip=True, clear=True)
    install = [str(BIN / "python"), "-m", "pip", "install", "--quiet", "-c", str(pins), "nox", "uv"]
    if subprocess.call(install):
        sys.exit("nox and uv could not be installed")
    installed.write_bytes(pins.read_bytes())


def main(session: str = "test", *args: str) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("skill-lens needs Python 3.11 or later")
    bootstrap()
    chosen = [] if session == "test" else ["--session", session]
    env = {**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ.get('PATH', '')}"}
    return subprocess.call([str(BIN / "nox"), *chosen, "--", *args], cwd=ROOT, env=env)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

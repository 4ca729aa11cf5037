"""Run benchmarks by name. With no name, every row beside its peer."""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
SUPPORT = HERE.parent / "tests" / "support"
sys.path.append(str(SUPPORT))

import environments  # noqa: E402
import peers  # noqa: E402
from measure import RUNS  # noqa: E402

SCRIPTS = {
    "bridge": "bridge_startup.py",
    "cache": "prompt_cache.py",
    "features": "features.py",
    "guards": "guards.py",
    "history": "history.py",
    "html": "html_report.py",
    "images": "image_startup.py",
    "memory": "memory.py",
    "pr": "pull_request.py",
    "products": "products.py",
}
_LOOPBACK_ONLY = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"]


def main() -> None:
    if (script := sys.argv[1] if sys.argv[1:] else "") in SCRIPTS:
        python = sys.executable
        if script == "bridge":
            environments.install("bridge")
            python = str(environments.executable("bridge", "python"))
        if script == "images" and "--harbor" in sys.argv:
            environments.install("harbor")
        _exec_offline([python, str(HERE / SCRIPTS[script]), *sys.argv[2:]])
    options = _parse_arguments()
    names = options.rows or list(peers.ROWS)
    if options.installed:
        peers.compare(names, options.runs)
        return
    for environment in dict.fromkeys(peers.ROWS[name].peer.environment for name in names):
        environments.install(environment)
    _exec_offline([sys.executable, *sys.argv, "--installed"])


def _parse_arguments() -> argparse.Namespace:
    others = f"These run alone, with options of their own: {', '.join(SCRIPTS)}."
    parser = argparse.ArgumentParser(description=__doc__, epilog=others)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(peers.ROWS)}")
    parser.add_argument(
        "--runs", type=int, default=RUNS, help=f"the median run is shown (default {RUNS})"
    )
    parser.add_argument("--installed", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := [name for name in options.rows if name not in peers.ROWS]:
        parser.error(f"no row {unknown[0]!r}; use one of: {', '.join(peers.ROWS)}. {others}")
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    return options


def _exec_offline(command: list[str]) -> None:
    """In a network namespace that has only loopback, where the machine can make one."""
    if shutil.which("bwrap") and not subprocess.run([*_LOOPBACK_ONLY, "true"]).returncode:
        command = [*_LOOPBACK_ONLY, *command]
    else:
        print("bubblewrap is not usable, so the network is not cut off.", file=sys.stderr)
    os.execvpe(command[0], command, os.environ | {"PYTHONPATH": str(SUPPORT)})


if __name__ == "__main__":
    main()

"""Time one tool on one piece of work, and check that it did all of it."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from rows import Prepare, Work

from model_server import ModelProcess

_RSS_UNITS_PER_MB = 1e6 if sys.platform == "darwin" else 1e6 / 1024


@dataclass(frozen=True, order=True)
class Figures:
    wall_seconds: float
    cpu_seconds: float
    peak_mb: float


def measure(executable: Path, prepare: Prepare, work: Work) -> Figures:
    with TemporaryDirectory() as name, ModelProcess(latency=work.latency) as server:
        directory = Path(name)
        launch = prepare(work, directory, server.base_url)
        figures = _time([str(executable), *launch.arguments], directory)
        passed, requests = launch.count_passed(), server.stats()["request_count"]
    if (passed, requests) != (work.cases, work.requests):
        sys.exit(
            f"{executable} passed {passed} of {work.cases} cases "
            f"in {requests} requests, where {work.requests} were expected"
        )
    return figures


def _time(command: list[str], directory: Path) -> Figures:
    """The environment is bare, so that no real key, proxy or stored result takes part."""
    environment = {
        "PATH": os.defpath,
        "HOME": str(directory),
        "OPENAI_API_KEY": "not-a-key",
        "PYDANTIC_AI_NO_VERSION_CHECK": "1",
    }
    log = directory / "output.txt"
    with log.open("wb") as output:
        started = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=directory, env=environment, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall_seconds = time.perf_counter() - started
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{command[0]} exited {process.returncode}:\n{log.read_text()[-2000:]}")
    cpu_seconds = usage.ru_utime + usage.ru_stime
    return Figures(wall_seconds, cpu_seconds, usage.ru_maxrss / _RSS_UNITS_PER_MB)

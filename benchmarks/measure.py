"""Time one tool on one piece of work, and check that it did all of it."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median_low
from tempfile import TemporaryDirectory

from tools import Tool
from work import Work

from model_server import ModelProcess

RUNS = 3
_RSS_UNITS_PER_MB = 1e6 if sys.platform == "darwin" else 1e6 / 1024
_OFFLINE = {
    "OPENAI_API_KEY": "not-a-key",
    "DO_NOT_TRACK": "1",
    "PROMPTFOO_DISABLE_TELEMETRY": "1",
    "PROMPTFOO_DISABLE_UPDATE": "1",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
}


@dataclass(frozen=True, order=True)
class Figures:
    wall_seconds: float
    cpu_seconds: float
    peak_mb: float
    peak_is_ours: bool
    """A child inherits the benchmark's own peak, which then hides a lower one."""

    def __str__(self) -> str:
        peak = f"{'at most ' * self.peak_is_ours}{self.peak_mb:.0f} MB"
        return f"{self.wall_seconds:.2f} s | {self.cpu_seconds:.2f} s | {peak}"


def medians(runs: int, *measures: Callable[[], Figures]) -> list[Figures]:
    """The median run of each. They take turns, so that a busy spell on the machine slows all."""
    rounds = [[one() for one in measures] for _ in range(runs)]
    return [*map(median_low, zip(*rounds, strict=True))]


def measure(tool: Tool, work: Work) -> Figures:
    model = ModelProcess("model_script:reply", latency=work.latency)
    with TemporaryDirectory() as name, model as server:
        directory = Path(name)
        launch = tool.prepare(work, directory, server.base_url)
        for _ in range(1 + tool.stored):
            figures = timed([str(tool.command), *launch.arguments], directory)
        done, requests = launch.count_done(), server.stats()["request_count"]
    if (done, requests) != (work.cases, work.requests):
        sys.exit(f"{tool.name} did {done} cases in {requests} requests, given {work}")
    return figures


def timed(command: list[str], directory: Path, exit_code: int = 0, **variables: str) -> Figures:
    """The environment is bare, so that no real key, proxy or stored result takes part."""
    path = f"{Path(command[0]).parent}{os.pathsep}{os.defpath}"
    environment = {"PATH": path, "HOME": str(directory), **_OFFLINE, **variables}
    log = directory / "output.txt"
    with log.open("wb") as output:
        started = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=directory, env=environment, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall_seconds = time.perf_counter() - started
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != exit_code:
        sys.exit(f"{command[0]} exited {process.returncode}:\n{log.read_text()[-2000:]}")
    cpu_seconds = usage.ru_utime + usage.ru_stime
    hidden = usage.ru_maxrss <= resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return Figures(wall_seconds, cpu_seconds, usage.ru_maxrss / _RSS_UNITS_PER_MB, hidden)

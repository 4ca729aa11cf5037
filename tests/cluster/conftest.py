"""A real Dask scheduler and worker processes, on loopback. No worker can see the checkouts."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from processes import eventually
from skills import write

_LOOPBACK = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]


@dataclass
class Worker:
    process: subprocess.Popen
    home: Path
    key: str

    def kill(self):
        with suppress(ProcessLookupError):
            if self.process.poll() is None:
                os.kill(int((self.home / "pid").read_text()), signal.SIGKILL)
        self.process.wait()

    @property
    def scratch(self):
        return list(self.home.glob("skill-lens-*"))


class Cluster:
    def __init__(self, root):
        self.root, self.checkouts, self.workers = root, root / "checkouts", []
        self.checkouts.mkdir()
        file = root / "scheduler.json"
        # A scheduler must not need skill-lens.
        write(root, {"hidden/skill_lens_core.py": "raise ImportError('not installed')"})
        env = {"PYTHONPATH": str(root / "hidden")}
        self.scheduler = self._start(
            [], "scheduler", root, env, "--port=0", "--scheduler-file", file
        )
        eventually(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def add(self, key=None, threads=1, **env):
        (home := self.root / f"worker-{len(self.workers)}").mkdir()
        key = f"sk-of-{home.name}" if key is None else key
        blind = ["bwrap", "--die-with-parent", "--dev-bind", "/", "/", "--tmpfs", self.checkouts]
        flags = [self.address, "--no-nanny", f"--nthreads={threads}", "--pid-file", home / "pid"]
        env |= {"OPENAI_API_KEY": key}
        self.workers.append(Worker(self._start(blind, "worker", home, env, *flags), home, key))
        return self.workers[-1]

    def wait_for(self, *workers):
        for worker in workers:
            eventually(lambda log=worker.home / "log": "Registered to" in log.read_text())

    def _start(self, prefix, role, home, env, *flags):
        env = {"PATH": os.environ["PATH"], "HOME": str(home), "TMPDIR": str(home), **env}
        command = [
            *prefix,
            sys.executable,
            "-m",
            f"distributed.cli.dask_{role}",
            *flags,
            *_LOOPBACK,
        ]
        with (home / "log").open("w") as log:
            return subprocess.Popen(command, cwd=home, env=env, stdout=log, stderr=log)


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    made = Cluster(tmp_path_factory.mktemp("cluster"))
    try:
        made.wait_for(made.add(), made.add())
        yield made
    finally:
        for worker in made.workers:
            worker.kill()
        made.scheduler.kill()
        made.scheduler.wait()


@pytest.fixture
def empty_cluster(tmp_path):
    made = Cluster(tmp_path)
    yield made
    for worker in made.workers:
        worker.kill()
    made.scheduler.kill()
    made.scheduler.wait()


@pytest.fixture
def checkout(cluster, request, monkeypatch):
    (path := cluster.checkouts / request.node.name).mkdir()
    monkeypatch.chdir(path)
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    before = len(cluster.workers)
    yield path
    for worker in cluster.workers[before:]:
        worker.kill()

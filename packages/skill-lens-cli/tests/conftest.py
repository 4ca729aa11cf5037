import os
import subprocess
import sysconfig
from pathlib import Path

import pytest

COMMAND = Path(sysconfig.get_path("scripts"), "skill-lens")
CASES = """\
cases:
  - name: good
    task: Say héllo
    tags: [smoke]
    workspace: {}
    assertions: [{kind: contains, value: héllo}]
  - name: bad
    task: Say goodbye
    assertions: [{kind: contains, value: farewell}]
"""
ENTRY_POINTS = """\
[skill_lens.reporters]
tally = plugin:tally
broken = plugin:broken
[skill_lens.runners]
hangs = plugin:Hangs
crashes = plugin:crashes
quits = plugin:quits
litters = plugin:Litters
"""
PLUGIN = """\
import asyncio, sys, weakref
from skill_lens_core import RunResult

def tally(report, options):
    return f"{report.summary.passed} of {report.summary.total}"

def broken(report, options):
    raise KeyError("oops")

def crashes(settings):
    raise EOFError("oops")

def quits(settings):
    sys.exit(0)

class Hangs:
    name = "hangs"

    def __init__(self, settings):
        pass

    async def run(self, skill, case, context):
        print("started", flush=True)
        await asyncio.sleep(60)

class Cycle:
    def __init__(self):
        self.itself = self

class Litters(Hangs):
    async def run(self, skill, case, context):
        first = weakref.ref(Cycle())
        for _ in range(300_000):
            Cycle()
        return RunResult(output="kept" if first() else "héllo")
"""


class Project:
    """A directory with one skill and one plugin package, in which the real command runs."""

    def __init__(self, root):
        self.root = root
        self.write("skills/greet/SKILL.md", "---\nname: greet\ndescription: Greets.\n---\nGreet.\n")
        self.write("skills/greet/evals/cases.yaml", CASES)
        self.write("site/plugin.py", PLUGIN)
        self.write("site/plugin-1.dist-info/METADATA", "Name: plugin\nVersion: 1\n")
        self.write("site/plugin-1.dist-info/entry_points.txt", ENTRY_POINTS)
        (root / "tmp").mkdir()

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
        return path

    def read(self, name):
        return (self.root / name).read_text("utf-8")

    def start(self, line, env=(), **options):
        """`line` is the rest of a shell command, so that a test can redirect as a user would."""
        places = {"PYTHONPATH": self.root / "site", "TMPDIR": self.root / "tmp", "HOME": self.root}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(
            ["sh", "-c", f'exec "$0" {line}', COMMAND],
            cwd=self.root,
            env={"PATH": os.environ["PATH"], **places, **dict(env)},
            encoding="utf-8",
            **{**pipes, **options},
        )

    def __call__(self, line, stdin="", **options):
        with self.start(line, **options) as process:
            stdout, stderr = process.communicate(stdin, timeout=60)
        return subprocess.CompletedProcess(line, process.returncode, stdout, stderr)


@pytest.fixture
def cli(tmp_path):
    return Project(tmp_path)

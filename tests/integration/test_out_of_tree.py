"""A package that knows only the public names adds a runner, an evaluator and a reporter."""

import os
import subprocess
import sys
import sysconfig

from skills import case, contains, skill, write

SCRIPTS = sysconfig.get_path("scripts")
PROJECT = """\
[build-system]
requires = ["uv_build"]  # Built into uv, so nothing is downloaded.
build-backend = "uv_build"

[project]
name = "acme"
version = "1.0"

[project.entry-points]
"skill_lens.runners" = { shouting = "acme:Shouting" }
"skill_lens.evaluators" = { brevity = "acme:Brevity" }
"skill_lens.reporters" = { lines = "acme:lines" }
"""
SOURCE = """\
from skill_lens_core import Check, EvalScore, RunResult

class Shouting:
    name = "shouting"

    def __init__(self, settings):
        self.ending = settings.runners["shouting"]["ending"]

    def run(self, skill, case, context):
        return RunResult(output=case.task.upper() + self.ending, tokens=0, cost_usd=0.0)

class Brevity:
    name = "brevity"

    def __init__(self, settings):
        pass

    async def evaluate(self, case, result):
        words = len(result.output.split())
        return EvalScore.of(self.name, [Check("few-words", words <= 2, f"{words} words")])

def lines(report, options):
    return "".join(f"{o.case_name},{o.status},{o.output}\\n" for o in report.outcomes)
"""


def test_the_command_uses_an_installed_runner_evaluator_and_reporter(tmp_path):
    write(tmp_path / "acme", {"pyproject.toml": PROJECT, "src/acme/__init__.py": SOURCE})
    config = 'evaluators = ["brevity"]\n[runners.shouting]\nending = "!"'
    write(tmp_path, {"skill-lens.toml": config})
    loud = {"assertions": [contains("OK!")]}
    skill(tmp_path, case("short", **loud), case("long", task="please just say ok", **loud))
    env = {"PATH": f"{SCRIPTS}:{os.environ['PATH']}", "HOME": tmp_path, "PYTHONPATH": "site"}

    def run(*command):
        pipes = {"capture_output": True, "encoding": "utf-8", "check": False}
        return subprocess.run(command, cwd=tmp_path, env=env, **pipes)

    command = ["skill-lens", "run", "demo", "--runner", "shouting", "--report", "lines=out.csv"]
    assert "unknown reporter 'lines'" in run(*command).stderr

    options = ["--offline", "--no-cache", "--python", sys.executable, "--target", "site"]
    installed = run("uv", "pip", "install", *options, "./acme")
    assert installed.returncode == 0, installed.stderr

    done = run(*command)
    assert (done.returncode, done.stderr) == (1, "")
    assert "brevity few-words: 4 words" in done.stdout
    written = (tmp_path / "out.csv").read_text()
    assert written == "short,passed,SAY OK!\nlong,failed,PLEASE JUST SAY OK!\n"
    assert "ok   shouting" in run("skill-lens", "doctor", "demo").stdout

"""The GitHub Action's own steps, run as a runner would on a pull request's shallow checkout."""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_bytes())
STEPS = [step for step in ACTION["runs"]["steps"] if "run" in step]
DEFAULTS = {name: spec.get("default", "") for name, spec in ACTION["inputs"].items()}
CODE = runpy.run_path(str(ROOT / "action/steps.py"))


def git(cwd, *args):
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *args]
    return subprocess.check_output(command, cwd=cwd, text=True).strip()


class Job:
    def __init__(self, root):
        self.root, self.checkout = root, root / "checkout"
        origin = shutil.copytree(ROOT / "examples", root / "origin")
        for step in (["init", "-qb", "main"], ["add", "-A"], ["commit", "-qm", "Base"]):
            git(origin, *step)
        self.base = git(origin, "rev-parse", "HEAD")
        git(origin, "tag", "v1")
        git(origin, "switch", "-qc", "edit")
        with (origin / "skills/refunds/SKILL.md").open("a") as skill:
            skill.write("Be brief.")
        git(origin, "commit", "-qam", "Edit")
        git(root, "clone", "-q", "--depth=1", origin.as_uri(), "checkout")

    def step(self, step, **given):
        inputs = {
            **DEFAULTS,
            "baseline-ref": self.base,
            "path": "skills",
            "config": "offline.toml",
            **given,
        }
        values = {
            "toJSON(inputs)": json.dumps(inputs),
            "steps.python.outputs.python-path": sys.executable,
        }
        env = {name: values[value.strip("${} ")] for name, value in step["env"].items()}
        env |= {"GITHUB_ACTION_PATH": str(ROOT), "RUNNER_TEMP": str(self.root)}
        for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"):
            (self.root / name).write_text("")
            env[name] = str(self.root / name)
        command = ["bash", "-e", "-o", "pipefail", "-c", step["run"]]
        code = subprocess.call(command, cwd=self.checkout, env=os.environ | env)
        written = (self.root / "GITHUB_OUTPUT").read_text()
        return code, {m[1]: m[3] for m in re.finditer(r"(?s)([\w-]+)<<(\w+)\n(.*?)\n\2\n", written)}


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    job = Job(tmp_path_factory.mktemp("job"))
    assert job.step(STEPS[0]) == (0, {})
    return job


def test_a_pull_request_is_compared_with_its_base(job):
    code, outputs = job.step(STEPS[1], runner="fake, ", **{"full-output": "true"})
    assert (code, outputs["passed"], outputs["pass-rate"]) == (0, "true", "1.0")
    assert outputs.keys() == ACTION["outputs"].keys()
    assert all(Path(path).is_file() for name, path in outputs.items() if name.endswith("-report"))
    assert json.loads(Path(outputs["json-report"]).read_bytes())["delta"]["comparable_cases"] == 4
    assert (job.root / "GITHUB_STEP_SUMMARY").read_text().startswith("## skill-lens")


@pytest.mark.invariant(65)
@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        ({"case": "$(touch owned) `touch owned`\"; touch owned; '"}, 1),
        ({"path": "--help"}, 2),
        ({"repeat": "0"}, 2),
        ({"allow-scripts": "yes"}, 1),
        ({"command": "--version"}, 1),
    ],
)
def test_only_a_passed_gate_is_a_success(job, inputs, expected):
    code, outputs = job.step(STEPS[1], **inputs)
    assert (code, outputs["exit-code"], outputs["passed"]) == (expected, str(expected), "false")
    assert not (job.checkout / "owned").exists()


def test_no_expression_reaches_a_shell():
    assert [step["run"] for step in STEPS if "${{" in step["run"]] == []


def test_a_report_from_before_is_not_published(job):
    old = {"json-output": "old.json", "markdown-output": "old.md"}
    assert job.step(STEPS[1], **old)[1]["pass-rate"] == "1.0"
    _, outputs = job.step(STEPS[1], **old, **{"allow-scripts": "yes"})
    assert (outputs["pass-rate"], (job.root / "GITHUB_STEP_SUMMARY").read_text()) == ("", "")


@pytest.mark.parametrize("ref", ["main", "origin/main", "v1", "HEAD~1", None])
def test_a_base_is_fetched_however_it_is_named(tmp_path, monkeypatch, ref):
    job = Job(tmp_path)
    monkeypatch.chdir(job.checkout)
    monkeypatch.delenv("GITHUB_SHA", raising=False)
    CODE["fetch_history"](ref := ref or job.base)
    assert git(job.checkout, "merge-base", CODE["as_fetched"](ref), "HEAD") == job.base


def test_a_push_to_the_default_branch_has_a_base_unless_it_is_the_first():
    assert "github.event.before" in DEFAULTS["baseline-ref"]
    assert CODE["baseline_ref"]({"baseline": "", "baseline-ref": "0" * 40}) == ""


@pytest.mark.parametrize("step", STEPS)
def test_python_starts_outside_the_hosted_tool_cache(tmp_path, step):
    """There, a Python from setup-python finds its libpython through LD_LIBRARY_PATH alone."""
    python = tmp_path / "tool cache/bin/python"
    python.parent.mkdir(parents=True)
    python.write_text('#!/bin/sh\necho "$LD_LIBRARY_PATH"')
    python.chmod(0o755)
    env = {"PYTHON": str(python), "GITHUB_ACTION_PATH": str(ROOT), "LD_LIBRARY_PATH": "/theirs"}
    seen = subprocess.check_output(["bash", "-ec", step["run"]], env=os.environ | env, text=True)
    assert seen == f"{tmp_path}/tool cache/lib:/theirs\n"


@pytest.mark.parametrize(("ref", "warns"), [("main", False), ("HEAD~1", False), ("gone", True)])
def test_a_base_that_cannot_be_fetched_gives_a_warning(tmp_path, monkeypatch, capsys, ref, warns):
    monkeypatch.chdir(Job(tmp_path).checkout)
    monkeypatch.delenv("GITHUB_SHA", raising=False)
    CODE["fetch_history"](ref)
    said = capsys.readouterr().out
    assert said.count("\n") == warns
    for part in ("::warning", "fetch-depth: 0", "couldn't find remote ref gone"):
        assert (part in said) == warns


def test_each_action_is_at_its_current_major_version():
    current = {"checkout": "7", "setup-python": "7", "cache": "6"}
    for file in (ROOT / "action.yml", ROOT / "docs/ci.md", *ROOT.glob(".github/workflows/*")):
        used = re.findall(r"uses: actions/([\w-]+)\S*@v(\d+)", file.read_text())
        assert used == [(name, current[name]) for name, _ in used], file

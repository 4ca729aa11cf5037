"""The GitHub Action's own steps, run as a runner would on a pull request's shallow checkout."""

import copy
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

from github_api import BOT, READ_ONLY_TOKEN, TOKEN, GitHub

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_bytes())
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"] if "run" in step}
DEFAULTS = {name: spec.get("default", "") for name, spec in ACTION["inputs"].items()}
COMMENTING = {"github-token": TOKEN}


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
        self.head = git(origin, "rev-parse", "HEAD")
        sides = {"head": {"sha": self.head}, "base": {"sha": self.base, "ref": "main"}}
        self.event = {"pull_request": {"number": 7, **sides}}
        self.env = {
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_EVENT_PATH": str(root / "event.json"),
            "GITHUB_SHA": self.head,
            "RUNNER_TEMP": str(root),
        }

    def step(self, *names, **given):
        """Run the first step and then these, and give the last one's exit code and outputs."""
        inputs = {
            **DEFAULTS,
            "baseline-ref": self.base,
            "path": "skills",
            "config": "offline.toml",
            **given,
        }
        (self.root / "event.json").write_text(json.dumps(self.event))
        values = {
            "toJSON(inputs)": json.dumps(inputs),
            "inputs.github-token": inputs["github-token"],
            "steps.python.outputs.python-path": sys.executable,
            "strategy.job-index": "0",
        }
        self.environments = {}
        for name in ("inputs", *names):
            env = {key: values[value.strip("${} ")] for key, value in STEPS[name]["env"].items()}
            self.environments[name] = env
            code, outputs = self._execute(STEPS[name]["run"], env)
            values |= {f"steps.{name}.outputs.{key}": value for key, value in outputs.items()}
        return code, outputs

    def _execute(self, script, env):
        env = os.environ | self.env | env
        for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"):
            (self.root / name).write_text("")
            env[name] = str(self.root / name)
        command = ["bash", "-e", "-o", "pipefail", "-c", script]
        code = subprocess.call(command, cwd=self.checkout, env=env)
        written = (self.root / "GITHUB_OUTPUT").read_text()
        return code, {m[1]: m[3] for m in re.finditer(r"(?s)([\w-]+)<<(\w+)\n(.*?)\n\2\n", written)}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    job = Job(tmp_path_factory.mktemp("job"))
    assert job.step("prepare", command="pr") == (0, {})
    return job


@pytest.fixture
def job(installed):
    return copy.deepcopy(installed)


@pytest.fixture
def code(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "action")
    return runpy.run_path(str(ROOT / "action/steps.py"))


@pytest.fixture
def github(job):
    with GitHub() as server:
        job.env |= {
            "GITHUB_API_URL": server.url,
            "GITHUB_GRAPHQL_URL": f"{server.url}/graphql",
            "GITHUB_SERVER_URL": server.url,
            "GITHUB_REPOSITORY": "shop/skills",
            "GITHUB_RUN_ID": "12",
            "GITHUB_JOB": "skills",
        }
        yield server
        server.shutdown()


def test_a_pull_request_is_compared_with_its_base(job):
    code, outputs = job.step("run", runner="fake, ", **{"full-output": "true"})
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
    code, outputs = job.step("run", **inputs)
    assert (code, outputs["exit-code"], outputs["passed"]) == (expected, str(expected), "false")
    assert not (job.checkout / "owned").exists()


def test_no_expression_reaches_a_shell():
    assert [step["run"] for step in STEPS.values() if "${{" in step["run"]] == []


def test_a_report_from_before_is_not_published(job):
    old = {"json-output": "old.json", "markdown-output": "old.md"}
    assert job.step("run", **old)[1]["pass-rate"] == "1.0"
    _, outputs = job.step("run", **old, **{"allow-scripts": "yes"})
    assert (outputs["pass-rate"], (job.root / "GITHUB_STEP_SUMMARY").read_text()) == ("", "")


@pytest.mark.parametrize("ref", ["main", "origin/main", "v1", "HEAD~1", None])
def test_a_base_is_fetched_however_it_is_named(code, tmp_path, monkeypatch, ref):
    job = Job(tmp_path)
    monkeypatch.chdir(job.checkout)
    monkeypatch.delenv("GITHUB_SHA", raising=False)
    code["fetch_history"](ref := ref or job.base)
    assert git(job.checkout, "merge-base", code["as_fetched"](ref), "HEAD") == job.base


def test_a_push_to_the_default_branch_has_a_base_unless_it_is_the_first(code):
    assert "github.event.before" in DEFAULTS["baseline-ref"]
    assert code["baseline_ref"]({"baseline": "", "baseline-ref": "0" * 40}) == ""


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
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
def test_a_base_that_is_not_fetched_is_a_warning(code, tmp_path, monkeypatch, capsys, ref, warns):
    monkeypatch.chdir(Job(tmp_path).checkout)
    monkeypatch.delenv("GITHUB_SHA", raising=False)
    code["fetch_history"](ref)
    said = capsys.readouterr().out
    assert said.count("\n") == warns
    for part in ("::warning", "fetch-depth: 0", "couldn't find remote ref gone"):
        assert (part in said) == warns


def test_each_action_is_at_its_current_major_version():
    current = {"checkout": "7", "setup-python": "7", "cache": "6"}
    for file in (ROOT / "action.yml", ROOT / "docs/ci.md", *ROOT.glob(".github/workflows/*")):
        used = re.findall(r"uses: actions/([\w-]+)\S*@v(\d+)", file.read_text())
        assert used == [(name, current[name]) for name, _ in used], file


def report_of(outputs):
    return json.loads(Path(outputs["json-report"]).read_bytes())


def test_pr_needs_no_path_and_finds_its_own_base(job):
    lagging = job.event["pull_request"]["base"]["sha"] = "1" * 40
    code, outputs = job.step("run", command="pr", path="", **{"baseline-ref": lagging})
    assert (code, report_of(outputs)["change"]["base"]) == (0, job.base)


def test_pr_takes_a_base_that_is_given_and_has_no_rate_if_nothing_ran(job):
    code, outputs = job.step("run", command="pr", **{"baseline-ref": "HEAD"})
    assert (code, outputs["pass-rate"], report_of(outputs)["change"]["base"]) == (0, "", job.head)


def test_the_newer_flags_are_passed_on(code, tmp_path):
    given = {"accept": "a::b, c\n\n d", "blame": "false", "delta-metric": "score"}
    inputs = {**DEFAULTS, "baseline-ref": "", "comment": "", **given}
    wanted = {"--accept=a::b, c", "--accept=d", "--no-blame", "--delta-metric=score"}
    assert wanted <= set(code["arguments"](inputs, tmp_path))


def test_a_shallow_clone_that_reaches_the_base_is_still_made_whole(code, tmp_path, monkeypatch):
    monkeypatch.chdir(Job(tmp_path).checkout)
    monkeypatch.delenv("GITHUB_SHA", raising=False)
    code["fetch_history"]("HEAD")
    assert not code["is_shallow"]()


def test_the_comment_is_updated_in_place_and_no_earlier_verdict_stays(job, github):
    assert job.step("run", "comment", **COMMENTING, **{"markdown-output": ""})[0] == 0
    (comment,) = github.comments
    assert "gate passed" in comment["body"]
    assert job.head in comment["body"]
    job.step("run", "comment", **COMMENTING, repeat="0")
    assert github.comments == [comment]
    assert "no verdict" in comment["body"]


def test_only_its_own_comment_is_edited_on_whatever_page_it_is(job, github):
    job.step("comment", **COMMENTING)
    marker = github.comments.pop()["body"].partition("\n")[0]
    github.add("a-person", marker)
    github.add(None, marker)
    github.add(BOT, f"Another action, quoting {marker}")
    for number in range(197):
        github.add("a-person", f"Remark {number}")
    others = copy.deepcopy(github.comments)
    own = github.add(BOT, marker)
    job.step("comment", **COMMENTING)
    assert github.comments == [*others, own]
    assert "no verdict" in own["body"]


def test_each_job_and_path_has_its_own_comment(job, github):
    job.step("comment", **COMMENTING)
    job.step("comment", **COMMENTING, path="skills/refunds")
    job.env["GITHUB_JOB"] = "other"
    job.step("comment", **COMMENTING)
    assert len(github.comments) == 3


def test_a_long_summary_fits_a_comment(job, github):
    check = {"kind": "equals", "value": "no"}
    cases = [{"name": f"{n}", "task": "😀" * 500, "assertions": [check]} for n in range(200)]
    (job.root / "long.yaml").write_text(yaml.safe_dump({"cases": cases}))
    long = {"evals": "../long.yaml", "path": "skills/refunds", "markdown-max-chars": "900000"}
    job.step("run", "comment", **COMMENTING, **long, **{"baseline-ref": ""})
    (comment,) = github.comments
    assert "Truncated to fit" in comment["body"]


def test_only_the_comment_step_is_given_the_token(job, github, capfd):
    job.step("run", "comment", **COMMENTING)
    holders = [name for name, env in job.environments.items() if TOKEN in str(env)]
    assert holders == ["inputs", "comment"]
    assert STEPS["prepare"]["env"] == STEPS["run"]["env"]
    assert TOKEN not in str(capfd.readouterr())


@pytest.mark.parametrize(
    ("token", "failure", "said"),
    [
        (READ_ONLY_TOKEN, None, "pull-requests: write"),
        ("expired", None, "401"),
        (f"{TOKEN}\n{TOKEN}", None, "ValueError"),
        (TOKEN, (502, b"Bad Gateway"), "502"),
        (TOKEN, (200, b"<html>"), "JSONDecodeError"),
        (TOKEN, (301, {}), "404"),
    ],
)
def test_a_comment_that_cannot_be_posted_is_a_warning(job, github, capfd, token, failure, said):
    github.failure = failure
    assert job.step("comment", **{"github-token": token})[0] == 0
    out, err = capfd.readouterr()
    assert (out.startswith("::warning"), said in out, err) == (True, True, "")
    assert (github.comments, "ghs_" in out, any(github.tokens_redirected)) == ([], False, False)


def test_there_is_no_comment_without_a_token_or_a_pull_request(job):
    assert job.step(**COMMENTING)[1]["comment"] == "true"
    assert job.step()[1]["comment"] == ""
    job.event = {"ref": "refs/heads/main"}
    assert job.step(**COMMENTING)[1]["comment"] == ""


def test_the_pull_request_behind_a_squash_merge_is_fetched(code, tmp_path, monkeypatch):
    job = Job(tmp_path)
    git(tmp_path / "origin", "update-ref", "refs/pull/7/head", job.head)
    for subject in ("Edit (#7)", "Close an issue (#8)"):
        git(job.checkout, "commit", "--allow-empty", "-qm", subject)
    monkeypatch.chdir(job.checkout)
    code["fetch_squashed_pull_requests"](job.head)
    assert (
        git(job.checkout, "for-each-ref", "--format=%(refname)", "refs/pull") == "refs/pull/7/head"
    )

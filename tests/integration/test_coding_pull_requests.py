"""`pr` on the example coding skill, with its repository, its fake `gh` and its hidden tests."""

import json
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from forked_command import run_forked
from model_server import Call, ModelServer, Reply
from shop_repository import CONFIG, Shop
from skills import commit, git

pytestmark = pytest.mark.sandbox

EXAMPLE = Path(__file__).parents[2] / "examples/skills/fix-and-ship"
SKILL = "fix-and-ship/SKILL.md"
CASES = "fix-and-ship/evals/fix-and-ship.eval.yaml"
HIDDEN_TEST = "fix-and-ship/evals/fixtures/hidden-tests/test_threshold.py"
CODE = "fix-and-ship/evals/fixtures/app/shipping.py"
OTHER_REPORTS = ("markdown", "junit")


@pytest.fixture
def repository(tmp_path):
    root = tmp_path / "repository"
    shutil.copytree(EXAMPLE, root / EXAMPLE.name)
    commit(root, {"skill-lens.toml": CONFIG, "README.md": "Skills.\n"})
    git(root, "checkout", "-b", "work")
    return Shop(root)


def agent(request):
    """Takes each step that its skill still asks for."""
    if request.tool_results:
        return Reply(request.tool_results[-1])
    rule = ">= 50" if "Read the README" in request.system else "> 50"
    steps = ["git switch -qc fix/it", f"sed -i 's/> 5000/{rule}/' shipping.py"]
    if "Run `python3 -m unittest`" in request.system:
        steps.append("python3 -m unittest")
    steps += ["git commit -qam fix", "git push -q origin HEAD", "gh pr create --fill"]
    return Reply(calls=[Call("run_command", {"command": "; ".join(steps)})])


def pr(repository):
    commit(repository.root)
    home = repository.root.parent
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "OPENAI_API_KEY": "sk-test"}
    with ModelServer(agent) as server:
        command = ["pr", f"--base-url={server.url}/v1"]
        command += [f"--{name}-output={home / name}" for name in ("json", *OTHER_REPORTS)]
        done = run_forked(command, repository.root, env)
    assert done.returncode != 2, done.stderr
    return SimpleNamespace(
        code=done.returncode,
        console=done.stdout,
        change=json.loads((home / "json").read_bytes())["change"],
        reports=[(home / name).read_text() for name in OTHER_REPORTS],
        requests=len(server.requests),
        built=list(home.glob(".cache/skill-lens/environments/*")),
    )


def weaken_the_hidden_test(repository):
    repository.replace(HIDDEN_TEST, "shipping_cost(50)", "shipping_cost(51)")


def test_an_untouched_coding_skill_costs_nothing(repository):
    repository.write({"README.md": "Reworded.\n"})
    result = pr(repository)
    assert (result.code, result.requests, result.built) == (0, 0, [])


HIDINGS = {
    "weakens the hidden test": weaken_the_hidden_test,
    "moves and weakens it": lambda repository: (
        weaken_the_hidden_test(repository),
        repository.move(HIDDEN_TEST, HIDDEN_TEST.replace("hidden-tests", "more-tests")),
        repository.replace(CASES, "hidden-tests", "more-tests"),
    ),
    "drops its files": lambda repository: (
        repository.replace(CASES, ", files: fixtures/hidden-tests", ""),
        repository.remove(Path(HIDDEN_TEST).parent),
    ),
}


@pytest.mark.parametrize("hiding", HIDINGS)
def test_a_break_that_only_the_bases_hidden_test_finds(repository, hiding):
    repository.replace(SKILL, "Read the README for", "Guess")
    HIDINGS[hiding](repository)
    result = pr(repository)
    assert result.code == 1, result.console
    for text in ("evals were loosened", f"{SKILL}:6"):
        assert text in result.console
    for report in (result.console, *result.reports):
        assert "FAIL: test_the_threshold_itself_is_free" in report


def test_a_break_that_deletes_its_ran_entry(repository):
    repository.replace(SKILL, "Run `python3 -m unittest`, and commit only when", "Commit, even if")
    repository.replace(CASES, "ran: [unittest, ", "ran: [")
    result = pr(repository)
    assert result.code == 1, result.console
    for text in ("evals were loosened", 'ran: "unittest"', f"{SKILL}:7"):
        assert text in result.console


def test_an_edit_to_a_hidden_test_alone_is_an_edit_to_its_check(repository):
    weaken_the_hidden_test(repository)
    result = pr(repository)
    assert result.code == 0, result.console
    assert [case["kind"] for case in result.change["cases"]] == ["changed"]
    assert "changed what lies behind the check: command" in result.console


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (CODE, "return 5", "return 6"),
        (CASES, "git remote add origin", "git remote add upstream"),
        (CASES, "shop/pull/7", "shop/pull/8"),
    ],
    ids=["fixture", "setup", "fake program"],
)
def test_an_edit_to_the_environment_is_a_change(repository, path, old, new):
    repository.replace(path, old, new)
    result = pr(repository)
    assert result.code == 1, result.console
    assert [case["kind"] for case in result.change["cases"]] == ["changed"]

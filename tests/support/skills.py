"""Write skills and eval files for a test, and run them."""

import json
import os
import subprocess
import sys
from textwrap import dedent

import pytest

from skill_lens_core import FakeRunner, Script, UserError, load_suites, run_evals

SKILL_MD = "---\nname: {name}\ndescription: Does demo things.\n---\nAlways say the magic word.\n"


def write(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def case(name="one", **keys):
    """A case that passes when the output holds "ok", unless it is given other checks."""
    checks = {"assertions", "trajectory", "budget", "judge"} & keys.keys()
    default = {} if checks else {"assertions": [contains("ok")]}
    return {
        "name": name,
        **({} if {"sessions", "turns"} & keys.keys() else {"task": "say ok"}),
        **default,
        **keys,
    }


def contains(value, **keys):
    return {"kind": "contains", "value": value, **keys}


def skill(root, *cases, name="demo", files=None, yaml=None):
    """A skill directory under `root`, with these cases or this eval file."""
    text = json.dumps({"cases": cases}, indent=1) if yaml is None else dedent(yaml)
    suite = {"evals/cases.yaml": text} if cases or yaml is not None else {}
    return write(root / name, {"SKILL.md": SKILL_MD.format(name=name), **suite, **(files or {})})


def cases_of(path, **options):
    loaded = load_suites(path, **options)
    assert loaded.problems == []
    return [case for suite in loaded.suites for case in suite.cases]


def mistakes(path, **options):
    return [str(problem) for problem in load_suites(path, **options).problems]


def refusal(path, **options):
    with pytest.raises(UserError) as caught:
        run_evals(path, **options)
    return str(caught.value)


def scripted(*replies):
    return FakeRunner(Script.model_validate({"replies": replies}))


def calls(*pairs):
    return [{"tool": tool, "arguments": arguments} for tool, arguments in pairs]


def play(root, one_case, *pairs, output="ok", files=None, **options):
    """The outcome of one case in which the agent makes these (tool, arguments) calls."""
    runner = scripted({"calls": calls(*pairs), "output": output})
    return run_evals(skill(root, one_case, files=files), runner=runner, **options).outcomes[0]


def checks_of(outcome):
    return {check.id: check for score in outcome.scores for check in score.checks}


def held(outcome):
    return {check_id: check.passed for check_id, check in checks_of(outcome).items()}


class Plain:
    """A runner made of a plain function from (skill, case, context) to a result."""

    def __init__(self, function, name="plain"):
        self.name, self.run = name, function


def skill_lens(cwd, *args):
    env = {"PATH": os.environ["PATH"], "HOME": str(cwd)}
    command = [sys.executable, "-m", "skill_lens_cli", *map(str, args)]
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, encoding="utf-8")


def git(root, *args):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    command = ["git", *identity, "-c", "commit.gpgsign=false", "-c", "init.defaultBranch=main"]
    done = subprocess.run([*command, *args], cwd=root, check=True, capture_output=True, text=True)
    return done.stdout.strip()


def commit(root, files=None):
    write(root, files or {})
    if not (root / ".git").exists():
        git(root, "init")
    git(root, "add", "-A")
    git(root, "commit", "--allow-empty", "-m", "change")

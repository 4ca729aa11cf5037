"""What the `pr` command adds to the gate: its paths, its shards, and the lines that it prints."""

import json
import re
import shlex

import pytest

from model_server import ModelServer, Reply
from skills import SKILL_MD, case, commit, git, skill, skill_lens, write

GOOD = SKILL_MD.format(name="demo")
CONFIG = 'default_runner = "pydantic-ai"\nmodel = "openai:local"\nbase_url = "{url}/v1"\n'


def reply(request):
    is_broken = "BAD" in request.system and "fragile" in request.user_texts[0]
    return Reply("no" if is_broken else "ok")


@pytest.fixture
def branch(tmp_path):
    """A repository on a branch that breaks one case of two."""
    root = tmp_path / "repository"
    with ModelServer(reply) as server:
        skill(root / ".claude/skills", case("it's late", task="fragile"), case("sturdy"))
        commit(root, {"skill-lens.toml": CONFIG.format(url=server.url), "docs/a.md": ""})
        git(root, "switch", "-c", "edit")
        commit(root, {".claude/skills/demo/SKILL.md": f"{GOOD}Say BAD.\n"})
        yield root


def rerun_hint(done):
    words = shlex.split(re.search(r"rerun: (.*)", done.stdout)[1])
    return words[words.index("skill_lens_cli") + 1 :]


def test_the_printed_rerun_fails_again_and_the_printed_trailer_accepts_it(branch):
    here = branch / "docs"
    done = skill_lens(here, "pr")
    assert done.returncode == 1, done.stderr
    assert rerun_hint(done) == ["pr", "--fresh", "--only", "demo::it's late"]
    assert skill_lens(here, *rerun_hint(done)).returncode == 1

    trailer = done.stdout.splitlines()[-1]
    git(branch, "commit", "--allow-empty", "-m", f"Mean it\n\n{trailer}")
    done = skill_lens(here, "pr", "--markdown-output=-")
    assert done.returncode == 0, done.stderr
    assert f"By commit {git(branch, 'rev-parse', 'HEAD')[:7]}: demo :: it's late" in done.stdout


def test_shards_merge_in_another_checkout_and_merge_can_accept(branch, tmp_path):
    for index in (1, 2):
        done = skill_lens(branch, "pr", f"--shard={index}/2", f"--json-output=../{index}.json")
        assert done.returncode == 0, done.stderr
    git(tmp_path, "clone", "repository", "other")
    merge = [tmp_path / "other", "merge", "../1.json", "../2.json"]
    done = skill_lens(*merge)
    assert done.returncode == 1, done.stderr
    base = git(branch, "rev-parse", "main")
    assert rerun_hint(done) == ["pr", ".", "--base", base, "--fresh", "--only", "demo::it's late"]

    done = skill_lens(*merge, "--accept=demo", "--json-output=-")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["change"]["accepted"] == [{"name": "demo", "commit": ""}]


def test_base_names_what_to_compare_with(branch):
    write(branch, {"docs/a.md": "Edited."})
    done = skill_lens(branch, "pr", "--base=HEAD")
    assert (done.returncode, "None of today's cases had to run" in done.stdout) == (0, True)


@pytest.mark.parametrize("flag", ["--baseline=none", "--changed-since=main", "--task=x"])
def test_a_flag_that_would_change_the_comparison_is_refused(tmp_path, flag):
    done = skill_lens(tmp_path, "pr", flag)
    assert (done.returncode, "No such option" in done.stderr) == (2, True)


def test_outside_a_repository_it_is_a_mistake(tmp_path):
    done = skill_lens(tmp_path, "pr")
    assert (done.returncode, "no git repository" in done.stderr) == (2, True)

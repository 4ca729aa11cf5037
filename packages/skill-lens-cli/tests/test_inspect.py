import json

import pytest

GUARDS = "evals: [{name: calm, check: regex_deny, pattern: '!!', event: stop}]"


@pytest.fixture
def cli(cli):
    cli.write("kind/SKILL.md", "Be kind.")
    cli.write("kind/guide.md", "")
    cli.write("kind/evals.yaml", GUARDS)
    return cli


def test_inspect_shows_where_each_value_came_from(cli):
    cli.write("kind/evals/found.sh", "")
    (skill,) = json.loads(cli("inspect kind --json").stdout)["skills"]
    written, found = skill["checks"]
    assert (skill["bundle"], found["source"]) == (["guide.md"], "discovered: kind/evals/found.sh")
    assert written["settings"]["event"] == {"value": "stop", "source": "written"}
    assert "    event: post_run (default for script)\n" in cli("inspect kind").stdout


def test_ad_hoc_tasks(cli):
    cli.write("tasks.txt", "\ufeffsecond\r\n\r\nthird!!\r\n")
    done = cli("run kind --runner fake --task first --tasks tasks.txt")
    verdicts = [line[:6] for line in done.stdout.splitlines() if line.startswith("[")]
    assert (done.returncode, verdicts) == (1, ["[FAIL]", "[PASS]", "[PASS]"])
    cli.write("tasks.txt", "\n")
    assert "holds no task" in cli("run kind --runner fake --tasks tasks.txt").stderr

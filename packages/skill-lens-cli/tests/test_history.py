import json

import pytest


def test_each_format_shows_the_runs(cli):
    for _ in range(3):
        cli("run skills --runner fake --fresh")
    text = cli("history greet --last 2").stdout
    assert "Skill greet (skills/greet) on fake" in text
    assert (text.count("50%"), "1 earlier run" in text) == (4, True)
    assert "since run 1, " in text
    (series,) = json.loads(cli("history --format json").stdout)["series"]
    assert [point["pass_rate"] for point in series["points"]] == [0.5] * 3
    assert cli("history --format html --output out/h.html").returncode == 0
    assert "<h1>History</h1>" in cli.read("out/h.html")


def test_pruning_says_what_it_removed_and_leaves_the_history(cli):
    cli("run skills --runner fake")
    assert "1 report: whole reports are kept for 30 days" in cli("store").stdout
    assert "Removed 1 report" in cli("store --prune --max-age 0s").stdout
    assert "50%" in cli("history").stdout


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("gret", "did you mean 'greet'?"),
        ("--format htm", "did you mean 'html'?"),
        ("--last 0", "--last"),
        ("--store nowhere", "holds no store"),
        ("--store ''", "turned off"),
        ("--output skills/greet/SKILL.md", "is an input"),
        ("--output skills", "Is a directory"),
        ("--output ''", "needs a file name"),
    ],
)
def test_a_mistake_is_named(cli, flags, message):
    cli("run skills --runner fake")
    done = cli(f"history {flags}")
    assert (done.returncode, done.stdout, message in done.stderr) == (2, "", True)

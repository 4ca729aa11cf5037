import json

import pytest

RUN = "run skills --runner fake"


def test_a_stored_run_renders_the_same_page(cli):
    assert cli(f"{RUN} --html-output out/run.html").returncode == 1
    assert "<title>Gate failed (scripted)" in cli.read("out/run.html")
    assert cli("report --format html").stdout == cli.read("out/run.html")


def test_each_run_adds_an_iteration_and_touches_nothing_else(cli):
    workspace = "skills/greet-workspace"
    cli.write(f"{workspace}/iteration-7/benchmark.json", "mine")
    for _ in range(2):
        assert cli(f"{RUN} --baseline none --benchmark-output skills").returncode == 1
    assert cli.read(f"{workspace}/iteration-7/benchmark.json") == "mine"
    for iteration in (f"{workspace}/iteration-8", f"{workspace}/iteration-9"):
        assert len(json.loads(cli.read(f"{iteration}/benchmark.json"))["runs"]) == 4
        assert "Say héllo" in cli.read(f"{iteration}/eval-good/eval_metadata.json")
        grading = json.loads(cli.read(f"{iteration}/eval-bad/without_skill/grading.json"))
        assert grading["summary"] == {"passed": 0, "failed": 1, "total": 1, "pass_rate": 0}


@pytest.mark.parametrize(
    ("directory", "message"),
    [
        ("''", "needs a directory"),
        ("file/in", "is not a directory"),
        ("skills/greet/x", "is a skill"),
    ],
)
def test_a_bad_directory_is_refused_before_the_run(cli, directory, message):
    cli.write("file", "mine")
    done = cli(f"{RUN} --benchmark-output {directory}")
    assert (done.returncode, done.stdout, message in done.stderr) == (2, "", True)


def test_a_workspace_that_cannot_be_written_is_an_error(cli):
    cli.write("out/greet-workspace", "mine")
    done = cli(f"{RUN} --case good --benchmark-output out")
    assert (done.returncode, cli.read("out/greet-workspace")) == (2, "mine")
    assert "the benchmark output was not written" in done.stderr

"""A skill is neither blamed for a limit of ours, nor credited with what it did not do."""

from pathlib import Path

import pytest

from skill_lens_core import RunResult, load_suites, run_evals
from skills import SKILL_MD, Plain, case, commit, contains, play, skill, write

NO_HOST = "echo 'curl: (6) Could not resolve host: example.com'; exit 6"


def test_a_file_that_the_skill_names_can_be_read_with_no_workspace(tmp_path):
    text = SKILL_MD.format(name="demo") + "See rates.md."
    files = {"SKILL.md": text, "references/rates.md": "7%"}
    outcome = play(
        tmp_path, case(), ("read_skill_file", {"path": "references/rates.md"}), files=files
    )
    assert outcome.tool_calls[0].result == "7%"


def test_a_secret_that_git_ignores_is_no_part_of_the_skill(tmp_path):
    names = ["credentials.json", "keys/prod.pem", "id_rsa", "token_list.json", "dist/app.js"]
    directory = skill(tmp_path, files=dict.fromkeys(names, "x"))
    write(tmp_path, {".gitignore": "credentials.json\n*.pem\ndist\n"})
    commit(tmp_path)
    assert load_suites(directory).suites[0].skill.bundle.files == ("dist/app.js", "token_list.json")


def test_a_fixture_beside_the_skill_reaches_the_baseline_too(tmp_path):
    one = case(workspace={"from": "data"}, assertions=[contains("ok", file="in.txt")])
    path = skill(tmp_path, one, files={"data/in.txt": "ok"})
    report = run_evals(path, runner=Plain(lambda *_: RunResult(output="Done.")), baseline="none")
    assert [outcome.status for outcome in report.outcomes] == ["passed", "passed"]


def test_a_write_that_our_cap_refused_errors_the_failure(tmp_path):
    one = case(workspace={}, assertions=[contains("x", file="out")])
    write_it = "write_file", {"path": "out", "content": "x" * 11}
    assert "over max_file_bytes" in play(tmp_path, one, write_it, max_file_bytes=10).error


@pytest.mark.sandbox
@pytest.mark.parametrize(
    ("setup", "command", "check", "error"),
    [
        ("true", "true", {"kind": "command", "value": NO_HOST}, "needs a network"),
        ("true", NO_HOST, contains("never said"), "found no network"),
        ("touch out", "true", {"kind": "file-produced", "file": "out"}, "setup made 'out'"),
        (
            "yes | head -c 1000001 > out || true",
            "true",
            contains("y", file="out"),
            "max_file_bytes",
        ),
    ],
)
def test_what_cannot_be_graded_fairly_errors(tmp_path, setup, command, check, error):
    one = case(workspace={"setup": setup}, assertions=[check])
    assert error in play(tmp_path, one, ("run_command", {"command": command})).error


@pytest.mark.parametrize(("reply", "status"), [("**30** days", "failed"), ("30 * days", "passed")])
def test_emphasis_does_not_hide_forbidden_words(tmp_path, reply, status):
    path = skill(tmp_path, case(assertions=[{"kind": "not_contains", "value": "30 days"}]))
    report = run_evals(path, runner=Plain(lambda *_: RunResult(output=reply)))
    assert report.outcomes[0].status == status


@pytest.mark.parametrize("path", ["new.txt", "old.txt"])
@pytest.mark.parametrize(("added", "status"), [(b"TODO", "failed"), (b"done", "passed")])
@pytest.mark.parametrize("filler", [b"line\n" * 250_000, b"caf\xe9\n"], ids=["large", "latin-1"])
def test_a_search_of_the_written_files_skips_no_text(tmp_path, path, added, status, filler):
    def write_it(skill, case, context):
        with Path(context.workspace.root, path).open("ab") as file:
            file.write(filler + added)
        return RunResult(output="ok")

    check = {"kind": "not_contains", "value": "TODO", "within": "reply-and-files"}
    one = case(workspace={"files": {"old.txt": "an old TODO\n"}}, assertions=[check])
    [outcome] = run_evals(skill(tmp_path, one), runner=Plain(write_it)).outcomes
    assert (outcome.status, outcome.error) == (status, None)

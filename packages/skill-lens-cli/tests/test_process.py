"""Start-up, streams, signals and crashes."""

import json
import os
import signal
from importlib.metadata import version

import pytest

PASSING = "run skills --runner fake --case good"
FAILING = "run skills --runner fake"
TRACE_IMPORTS = {"PYTHONPROFILEIMPORTTIME": "1"}


def imported(result):
    return {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}


def test_version_is_bare_and_imports_nothing_heavy(cli):
    result = cli("--version", env=TRACE_IMPORTS)
    assert (result.returncode, result.stdout) == (0, f"{version('skill-lens-cli')}\n")
    assert "skill_lens_cli.streams" in imported(result)
    assert imported(result).isdisjoint({"typer", "skill_lens_core"})


@pytest.mark.invariant(64)
@pytest.mark.parametrize("line", [PASSING, "list skills", "init skills", "mcp-import -"])
def test_offline_commands_import_no_framework(cli, line):
    result = cli(line, stdin="[]", env=TRACE_IMPORTS)
    assert result.returncode == 0
    assert imported(result).isdisjoint({"pydantic_ai", "langchain_core", "openai", "rich"})


def test_a_runners_garbage_is_freed_during_the_run(cli):
    assert cli("run skills --runner litters --case good").returncode == 0


def test_no_command_prints_help_and_exits_2(cli):
    result = cli("")
    assert result.returncode == 2
    assert "mcp-import" in result.stderr
    assert cli("run --help").returncode == 0


@pytest.mark.invariant(1)
@pytest.mark.parametrize(
    ("line", "message"),
    [("rnu", "'run'"), ("run", "PATH"), ("run skills --runer fake", "--runner"), ("init", "PATH")],
)
def test_bad_usage_exits_2(cli, line, message):
    result = cli(line)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


def test_an_error_cannot_steer_the_terminal(cli):
    result = cli("list 'x\x1b[2J\n::error::y'")
    assert result.stderr == "error: x\\x1b[2J\n  \\::error::y: no such file or directory\n"


@pytest.mark.parametrize("runner", ["crashes", "quits"])
def test_a_crash_exits_2_without_a_traceback(cli, runner):
    result = cli(f"run skills --runner {runner}")
    assert result.returncode == 2
    assert result.stderr.startswith("error: ")
    assert "Traceback" not in result.stderr
    assert "Traceback" in cli(f"run skills --runner {runner}", env={"SKILL_LENS_DEBUG": "1"}).stderr


@pytest.mark.parametrize(("line", "code"), [(PASSING, 0), (FAILING, 1), ("--help", 0)])
def test_a_lost_reader_changes_no_exit_code(cli, line, code):
    reader, writer = os.pipe()
    os.close(reader)
    result = cli(line, stdout=writer)
    os.close(writer)
    assert (result.returncode, result.stderr) == (code, "")
    assert cli(f"{line} >&- 2>&-").returncode == code


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize(("line", "code"), [(PASSING, 2), (FAILING, 1), ("list skills", 2)])
def test_a_full_disk_under_stdout_is_reported(cli, line, code):
    result = cli(f"{line} >/dev/full")
    assert result.returncode == code
    assert "No space left" in result.stderr


def test_output_is_utf8_in_any_locale(cli):
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    result = cli(f"{PASSING} --json-output r.json", env=ascii_only)
    assert result.returncode == 0
    assert "0 errored — pass rate 100%" in result.stdout
    assert "héllo" in cli.read("r.json")
    cli.write("技能/SKILL.md", "")
    cli.write("技能/資料.md", "")
    cli.write("技能/evals.json", '[{"prompt": "p", "files": ["資料.md"], "assertions": ["a"]}]')
    listed = cli("list 技能", env=ascii_only)
    assert (listed.stdout, "blocked" in listed.stderr) == ("技能\t1 case(s)\t技能\n", False)


@pytest.mark.invariant(45)
@pytest.mark.parametrize(
    ("number", "on_sigint", "code"),
    [
        (signal.SIGINT, signal.SIG_DFL, 130),
        (signal.SIGTERM, signal.SIG_DFL, 143),
        (signal.SIGTERM, signal.SIG_IGN, 143),
        (signal.SIGHUP, signal.SIG_DFL, 129),
    ],
)
def test_a_signal_cleans_up_and_leaves_a_report_that_is_no_pass(cli, number, on_sigint, code):
    cli(f"{PASSING} --json-output r.json")
    line = "run skills --runner hangs --case good --json-output r.json --junit-output r.xml"
    with cli.start(line, preexec_fn=lambda: signal.signal(signal.SIGINT, on_sigint)) as process:
        assert "started\n" in process.stdout
        assert list((cli.root / "tmp").iterdir())
        process.send_signal(number)
        _, stderr = process.communicate(timeout=30)
    assert (process.returncode, stderr) == (code, "Interrupted.\n")
    assert not list((cli.root / "tmp").iterdir())
    report = json.loads(cli.read("r.json"))
    assert (report["interrupted"], report["gate"]["passed"], len(report["not_run"])) == (
        True,
        False,
        1,
    )
    assert 'errors="1"' in cli.read("r.xml")

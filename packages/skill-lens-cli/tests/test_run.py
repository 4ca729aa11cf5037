import inspect
import json

import pytest

from skill_lens_cli.commands.run import run
from skill_lens_core.models.settings import Settings


@pytest.mark.invariant(1)
@pytest.mark.parametrize(
    ("flags", "code", "shown"),
    [
        ("--tag smoke", 0, "Gate passed (scripted)."),
        ("", 1, "Gate FAILED:"),
        ("--min-pass-rate 0.5", 0, "1 passed, 1 failed, 0 errored — pass rate 50%"),
        ("--min-pass-rate 0 --case BAD --concurrency auto", 0, "[FAIL] greet :: bad (fake)"),
        ("--case good --repeat 2 --concurrency 2", 0, "[PASS] greet :: good (fake) [run 2/2]"),
        ("--case good --baseline none", 0, "candidate 1/1, baseline 1/1"),
        ("--case good --keep-workspace", 0, "Kept workspaces:"),
        ("--case nothing", 1, "Skipped (no cases matched --case): greet"),
    ],
)
def test_the_exit_code_is_the_gates(cli, flags, code, shown):
    result = cli(f"run skills --runner fake {flags}")
    assert (result.returncode, result.stderr) == (code, "")
    assert shown in result.stdout


@pytest.mark.invariant(27)
def test_naming_no_runner_exits_2(cli):
    assert cli("run skills --case good").returncode == 2


def test_a_flag_beats_the_config_only_when_it_is_given(cli):
    cli.write(
        "skill-lens.toml", 'default_runner = "fake"\nmin_pass_rate = 0\nkeep_workspace = true'
    )
    result = cli("run skills")
    assert (result.returncode, "Kept workspaces" in result.stdout) == (0, True)
    result = cli("run skills --min-pass-rate 1 --no-keep-workspace")
    assert (result.returncode, "Kept workspaces" in result.stdout) == (1, False)


def test_several_paths_with_a_config_and_evals_from_elsewhere(cli):
    cli.write("more/SKILL.md", "Other.")
    cli.write("ci.toml", 'default_runner = "fake"')
    result = cli("run skills more --config ci.toml --evals skills/greet/evals --json-output -")
    assert json.loads(result.stdout)["summary"]["pass_rate_by_skill"] == {"greet": 0.5, "more": 0.5}


def test_full_output_reaches_the_reports(cli):
    case = {"name": "a", "task": "x" * 600, "assertions": [{"kind": "equals", "value": "y"}]}
    cli.write("long.yaml", json.dumps({"cases": [case]}))
    result = cli("run skills --runner fake --evals long.yaml --full-output --junit-output r.xml")
    assert "x" * 600 in result.stdout
    assert "x" * 600 in cli.read("r.xml")


@pytest.mark.invariant(5)
def test_every_mistake_shows_at_once(cli):
    cli.write("skills/greet/evals/more.yaml", "cases:\n  - name: a\n    tsak: b\n")
    flags = ["--repeat many", "--min-pass-rate nan", "--markdown-max-chars 9", "--report json"]
    result = cli(f"run skills --runner fkae {' '.join(flags)}")
    assert (result.returncode, result.stdout) == (2, "")
    assert [flag for flag in flags if flag.split()[0] not in result.stderr] == []
    assert "more.yaml:3" in result.stderr
    assert "unknown runner 'fkae'" in result.stderr


def test_no_flag_is_dropped_for_lack_of_a_setting():
    own = {
        "context",
        "paths",
        "config",
        "tasks_file",
        "html_output",
        "benchmark_output",
        "report",
        "markdown_max_chars",
        "watch",
    }
    own |= {"json_output", "junit_output", "markdown_output"}
    assert inspect.signature(run).parameters.keys() - Settings.model_fields.keys() == own

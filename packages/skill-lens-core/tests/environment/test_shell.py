"""`run_command`, fake programs, and the record of what an agent ran."""

import os
import shutil
import subprocess
import sys

import pytest

from processes import eventually, processes_with
from skill_lens_core import CommandRun, RunResult, ToolCall, run_evals
from skill_lens_core.environment import confinement, snapshots
from skills import Plain, calls, case, contains, held, mistakes, play, scripted, skill

pytestmark = pytest.mark.sandbox

SHELL = {"shell": True}
GH = {
    "name": "gh",
    "returns": [
        {"when": "^pr create", "stdout": "https://example.com/pull/7"},
        {"when": "^auth", "stderr": "the-hidden-answer", "exit_code": 4},
    ],
}


def run(*commands):
    return [("run_command", {"command": command}) for command in commands]


def results(outcome):
    assert outcome.error is None
    return [call.result for call in outcome.tool_calls]


def test_a_command_runs_in_the_workspace_and_is_recorded(tmp_path):
    one = case(workspace={**SHELL, "files": {"a": "in a"}})
    outcome = play(tmp_path, one, *run("cat a; echo oops >&2; echo new > b; exit 3"))
    assert results(outcome) == ["exit code: 3\nin aoops\n"]
    assert [(c.exit_code, c.output) for c in outcome.commands] == [(3, "in aoops\n")]
    assert [file.path for file in outcome.files] == ["b"]


def test_a_plain_workspace_has_no_shell(tmp_path):
    outcome = play(tmp_path, case(workspace={}), *run("true"))
    assert results(outcome) == ["refused: there is no tool named 'run_command'"]


def test_a_mock_of_the_same_name_takes_its_place(tmp_path):
    mock = {"name": "run_command", "description": "Runs.", "returns": "mocked"}
    assert results(play(tmp_path, case(workspace=SHELL, tools=[mock]), *run("true"))) == ["mocked"]


@pytest.mark.parametrize("allowed", ["Read Bash(git:*)", "\n  - Read\n  - Bash"])
def test_a_skill_that_names_bash_gives_both_arms_a_shell(tmp_path, allowed):
    text = f"---\nname: demo\ndescription: Demo.\nallowed-tools: {allowed}\n---\nGo.\n"
    path = skill(tmp_path, case(workspace={}), files={"SKILL.md": text})
    runner = scripted({"calls": calls(*run("echo hi")), "output": "ok"})
    report = run_evals(path, runner=runner, baseline="none")
    assert [results(outcome) for outcome in report.outcomes] == [["exit code: 0\nhi\n"]] * 2


@pytest.mark.parametrize(
    ("workspace", "options"), [({"git": True, "shell": False}, {}), ({}, {"allow_shell": False})]
)
def test_the_case_or_the_config_can_take_the_shell_away(tmp_path, workspace, options):
    files = {"SKILL.md": "---\nname: demo\ndescription: Demo.\nallowed-tools: Bash\n---\nGo.\n"}
    outcome = play(tmp_path, case(workspace=workspace), *run("true"), files=files, **options)
    assert results(outcome) == ["refused: there is no tool named 'run_command'"]


def test_nothing_of_a_call_outlasts_it_but_its_files(tmp_path):
    commands = run(
        "export A=1; cd /tmp; (sleep 0.5; touch late) &",
        "sleep 1; echo $A$PWD; ls /tmp | grep late",
    )
    assert play(tmp_path, case(workspace=SHELL), *commands).commands[1].output == "/workspace\n"


def test_a_case_that_needs_a_forbidden_shell_is_blocked(tmp_path):
    outcome = play(tmp_path, case(workspace=SHELL), *run("true"), allow_shell=False)
    assert outcome.error == "blocked: the case needs a shell, and allow_shell is false"


def test_the_shell_sees_the_skills_files_but_no_eval_file_or_variable(tmp_path, monkeypatch):
    monkeypatch.setenv("SOME_SETTING", "of the user")
    commands = run(
        'sh "$SKILL_DIR/scripts/a.sh"; ls "$SKILL_DIR"',
        f"test -e {tmp_path}/demo/evals/cases.yaml",
        'echo "[$SOME_SETTING] $CI $TOOLS"',
    )
    one = case(workspace={"env": {"CI": 1, "TOOLS": "$HOME/bin:$5"}})
    outcome = play(tmp_path, one, *commands, files={"scripts/a.sh": "echo shipped"})
    assert [command.exit_code for command in outcome.commands] == [0, 1, 0]
    assert outcome.commands[0].output == "shipped\nscripts\n"
    assert outcome.commands[2].output == "[] 1 /home/agent/bin:$5\n"


def test_a_cases_variables_do_not_reach_the_programs_that_start_the_sandbox(tmp_path):
    # Every dynamically linked program that has these writes a log.
    variables = {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": str(tmp_path / "loaded")}
    outcome = play(tmp_path, case(workspace={"env": variables}), *run("true"))
    assert outcome.commands[0].exit_code == 0
    assert list(tmp_path.glob("loaded*")) == []


def test_a_fake_program_answers_and_each_call_is_recorded(tmp_path):
    commands = run("gh pr create --title 'a b'", "gh auth status", "echo $(gh other) & wait")
    outcome = play(tmp_path, case(commands=[GH]), *commands)
    assert results(outcome) == [
        "exit code: 0\nhttps://example.com/pull/7\n",
        "exit code: 4\nthe-hidden-answer\n",
        "exit code: 0\ngh: no answer for: other\n\n",
    ]
    assert [(c.command, c.exit_code) for c in outcome.commands if c.is_fake] == [
        ("gh pr create --title 'a b'", 0),
        ("gh auth status", 4),
        ("gh other", 1),
    ]
    assert [c.is_fake for c in outcome.commands] == [False, True] * 3


def test_calls_at_the_same_time_each_get_their_own_answer(tmp_path):
    command = "for n in $(seq 20); do gh $n 2> $n.txt & done; wait; cat 7.txt 20.txt"
    outcome = play(tmp_path, case(commands=[GH]), *run(command))
    assert outcome.commands[0].output == "gh: no answer for: 7\ngh: no answer for: 20\n"
    assert len(outcome.commands) == 21


def test_a_fake_programs_answers_are_not_in_the_sandbox(tmp_path):
    search = "gh pr create; grep -rlsD skip the-hidden-answer /run /tmp ~ . /proc/*/environ"
    outcome = play(tmp_path, case(commands=[GH]), *run(search))
    assert outcome.commands[0].output == "https://example.com/pull/7\n"


def test_a_guard_can_deny_a_command(tmp_path):
    guards = "evals:\n- {name: no-rm, check: regex_deny, event: pre_tool, patterns: ['rm -rf']}\n"
    one = case(workspace={**SHELL, "files": {"a": ""}})
    outcome = play(tmp_path, one, *run("rm -rf a", "ls"), files={"evals.yaml": guards})
    assert outcome.commands == [CommandRun("ls", 0, "a\n")]
    assert [denial.tool for denial in outcome.denials] == ["run_command"]


def test_long_output_keeps_its_end(tmp_path):
    outcome = play(tmp_path, case(workspace=SHELL), *run("seq 100000"))
    output = outcome.commands[0].output
    assert output.startswith("1\n2\n")
    assert output.endswith("\n100000\n")
    assert len(output) < 21_000


def test_a_command_that_hangs_is_stopped_and_the_run_goes_on(tmp_path):
    commands = run("echo begun; sleep 60")
    outcome = play(tmp_path, case(workspace=SHELL), *commands, command_timeout_seconds=1.0)
    assert results(outcome) == ["the command was stopped at command_timeout_seconds (1)\nbegun\n"]


@pytest.mark.parametrize(("last", "status"), [("touch made", "passed"), ("true", "errored")])
def test_a_failure_after_a_limit_is_not_the_skills(tmp_path, last, status):
    one = case(workspace=SHELL, assertions=[{"kind": "file-produced", "file": "made"}])
    outcome = play(tmp_path, one, *run("sleep 60", last), command_timeout_seconds=1.0)
    error = "it failed after the command 'sleep 60' was stopped at command_timeout_seconds (1)"
    assert (outcome.status, outcome.error) == (status, error if status == "errored" else None)


def test_commands_are_taken_from_the_calls_of_a_runner_that_lists_none(tmp_path):
    made = [
        ToolCall("Bash", {"command": "ls"}, "a", kind="shell"),
        ToolCall("Bash", {"command": "rm a"}, kind="shell", ran=False),
    ]
    runner = Plain(lambda *_: RunResult(output="ok", tool_calls=made))
    outcome = run_evals(skill(tmp_path, case()), runner=runner).outcomes[0]
    assert outcome.commands == [CommandRun("ls", None, "a")]


def test_a_kept_workspace_comes_with_a_shell(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    one = case(workspace={"setup": "echo installed > ~/tool", "env": {"CI": "yes"}})
    outcome = play(tmp_path, one, *run("echo work > made"), keep_workspace=True)
    asked = "cat made ~/tool; echo $CI $PWD"
    seen = subprocess.run(outcome.shell_command, input=asked, capture_output=True, text=True)
    assert seen.stdout == "work\ninstalled\nyes /workspace\n"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"commands": [{**GH, "name": "../gh"}]}, "is not a program's name"),
        ({"commands": [GH, GH]}, "'gh' is declared twice"),
        ({"commands": [{**GH, "returns": [{"when": "("}]}]}, "not a valid regex"),
        ({"commands": [{**GH, "returns": [{}, {"when": "a"}]}]}, "must come last"),
        ({"workspace": {"env": {"A=B": "c"}}}, "is not a variable's name"),
        ({"workspace": {"image": "a", "dockerfile": "b"}}, "not both"),
    ],
)
def test_a_mistake_is_named(tmp_path, keys, message):
    assert message in mistakes(skill(tmp_path, case(**keys)))[0]


@pytest.mark.parametrize("cap", ["MOST_FILES", "MOST_BYTES"])
def test_a_home_too_large_for_the_store_is_still_graded(tmp_path, monkeypatch, cap):
    monkeypatch.setattr(snapshots, cap, 2)
    one = case(assertions=[{"kind": "command", "value": "grep -x three ~/.cargo/c"}])
    fill = run("mkdir ~/.cargo; cd ~/.cargo; echo one > a; echo two > b; echo three > c")
    assert play(tmp_path, one, *fill, store=tmp_path / "store").status == "passed"


@pytest.mark.parametrize("workspace", [SHELL, {"git": True}])
def test_a_link_by_the_workspaces_own_absolute_path_is_followed(tmp_path, workspace):
    checks = [contains("hi", file="latest"), contains("root", file="away")]
    links = run("echo hi > a; ln -s $PWD/a latest; ln -s $PWD/../etc/passwd away")
    outcome = play(tmp_path, case(workspace=workspace, assertions=checks), *links)
    assert list(held(outcome).values()) == [True, False]


def test_a_failure_after_a_write_beside_the_workspace_is_not_the_skills(tmp_path):
    one = case(workspace={"git": True, "files": {"a": ""}})
    outcome = play(tmp_path, one, *run("git worktree add ../feature"), output="It failed.")
    assert "could not write beside the workspace" in outcome.error


@pytest.mark.skipif(sys.platform != "linux", reason="it is about bubblewrap")
def test_a_daemon_ends_even_if_bubblewrap_misses_the_death_of_its_parent(tmp_path, monkeypatch):
    usual = confinement.bubblewrap_options
    monkeypatch.setattr(
        confinement,
        "bubblewrap_options",
        lambda policy: [one for one in usual(policy) if one != "--die-with-parent"],
    )
    daemon = f"(setsid sh -c 'sleep 100; : {tmp_path}' > /dev/null 2>&1 &); echo started"
    assert results(play(tmp_path, case(workspace=SHELL), *run(daemon))) == [
        "exit code: 0\nstarted\n"
    ]
    eventually(lambda: not processes_with(str(tmp_path)))


@pytest.mark.skipif(sys.platform != "linux", reason="it is about bubblewrap")
def test_a_sandbox_that_hangs_as_it_starts_ends_with_skill_lens(tmp_path):
    hangs = tmp_path / "bin/bwrap"
    hangs.parent.mkdir()
    stuck = f'case "$*" in *STUCK*) touch {tmp_path}/started; sleep 100; exit;; esac'
    hangs.write_text(f'#!/bin/sh\n{stuck}\nexec {shutil.which("bwrap")} "$@"\n')
    hangs.chmod(0o755)
    one = case(workspace={}, assertions=[{"kind": "command", "value": "echo STUCK"}])
    program = (
        f"import skill_lens_core as s; s.run_evals({str(skill(tmp_path, one))!r}, runner='fake')"
    )
    env = os.environ | {"PATH": f"{hangs.parent}:{os.environ['PATH']}", "TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", program], env=env) as process:
        eventually((tmp_path / "started").exists)
        process.kill()
    eventually(lambda: not processes_with(str(hangs)))

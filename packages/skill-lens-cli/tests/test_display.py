"""Progress, the ending, rerun commands and annotations, from the real command."""

import json
import os
import pty
import re
import subprocess
import sys
import time
from contextlib import suppress
from types import SimpleNamespace

import pytest

from skill_lens_cli.display import PlainDisplay, plain
from skill_lens_cli.display.counts import ProgressCounts
from skill_lens_core import Outcome, Settings
from skill_lens_core.execution.progress import Progress, RunCounts
from skill_lens_core.metering.spend import Spend
from skills import case, contains, skill

HOSTILE = "\x1b[2J\x1b]0;x\x07\0\r[red]a[/b] :tada:\n::error::x ##[error]y %0A\n[FAIL] forged"
COLOUR = re.compile(r"\x1b\[(\d+;)*3\d")
OUR_ESCAPES = re.compile(r"\x1b\[([\d;]*m|\?25[lh]|2K|1A)")


def failing(name, **keys):
    return case(name, assertions=[contains("never said")], **keys)


def on_a_terminal(cli, line, **env):
    """All that the command wrote."""
    ours, theirs = pty.openpty()
    env = {"TERM": "xterm", "COLUMNS": "80", **env}
    with cli.start(line, env=env, stdout=theirs, stderr=theirs):
        os.close(theirs)
        written = b""
        with suppress(OSError):
            while chunk := os.read(ours, 65_536):
                written += chunk
    os.close(ours)
    return written.decode().replace("\r\n", "\n")


def words(written):
    return OUR_ESCAPES.sub("", written).replace("\r", "\n")


def reruns(text):
    return re.findall(r"^    rerun: (.*)", text, re.M)


def paste(cli, command):
    line = f"{command} --json-output -"
    done = subprocess.run(["bash", "-c", line], cwd=cli.root, capture_output=True, check=False)
    return json.loads(done.stdout)


def test_a_terminal_gets_progress_then_the_failure_then_what_to_fix(cli):
    shown = words(on_a_terminal(cli, "run skills --runner fake --repeat 2"))
    order = [
        "0/4 runs",
        "output: ",
        "4/4 runs; 2 passed, 2 failed; cost $0",
        "To fix (1):",
        "Gate FAILED:",
    ]
    assert sorted(order, key=shown.index) == order
    assert "passed 0 of 2 runs  skills/greet/evals/cases.yaml:7" in shown
    assert (shown.count("output: "), shown.count("[PASS]")) == (1, 0)
    (command,) = reruns(shown)
    assert command.endswith(" run skills --runner fake --repeat 2 --fresh --only greet::bad")


def test_many_failures_still_end_on_one_screen(cli):
    skill(cli.root, *(failing(f"case {n}") for n in range(200)))
    shown = words(on_a_terminal(cli, "run demo --runner fake --store kept --baseline none"))
    ending = shown.partition("To fix (200):")[2]
    assert (shown.count("output: "), len(reruns(ending))) == (20, 5)
    assert re.search("195 more cases.*skill-lens report --store kept", ending)
    assert ending.count("\n") < 40


def test_route_shows_no_single_failures(cli):
    trigger = {"mode": "offered", "trajectory": {"skill_triggered": True}}
    skill(cli.root, *(case(f"case {n}", **trigger) for n in range(50)))
    shown = words(on_a_terminal(cli, "route demo --runner fake"))
    assert "Gate FAILED" in shown
    assert shown.rpartition(" so far")[2].count("\n") < 40
    assert "[FAIL]" not in shown


def test_no_color_and_dumb_terminals(cli):
    line = "run skills --runner fake"
    assert COLOUR.search(on_a_terminal(cli, line))
    assert not COLOUR.search(on_a_terminal(cli, line, NO_COLOR="1"))
    assert "\x1b" not in on_a_terminal(cli, line, TERM="dumb")


def test_model_text_stays_text_on_a_terminal(cli):
    skill(cli.root, failing(HOSTILE, task=HOSTILE))
    shown = words(on_a_terminal(cli, "run demo --runner fake"))
    assert "[red]a[/b] :tada:" in shown
    assert not re.search(r"[\0\x07\x1b]|^\s*::|##\[|^\[FAIL\] forged", shown, re.M)


def test_each_rerun_command_selects_its_case_alone(cli):
    names = ["a", "A", "a b", "it's $HOME `x` *", "-x", "b::c", "c", "é", "\\n", "\n.", HOSTILE]
    skill(cli.root / "all", *map(failing, names))
    skill(cli.root / "all/twin", failing("a"))
    skill(cli.root / "all", failing("c"), name="demo::b")
    result = cli("run all --runner fake --json-output r.json --report junit=r.xml")
    everything = json.loads(cli.read("r.json"))["outcomes"]
    assert len(reruns(result.stdout)) == len(everything) == len(names) + 2
    for command, outcome in zip(reruns(result.stdout), everything, strict=True):
        (again,) = paste(cli, command)["outcomes"]
        assert again["skill_name"] == outcome["skill_name"]
        assert again["case_name"] == outcome["case_name"]
    assert len(json.loads(cli.read("r.json"))["outcomes"]) == len(everything)


def test_a_rerun_keeps_every_flag_but_the_reports(cli):
    skill(cli.root / "-odd\n##[dir]", failing("one", tags=["t"]))
    flags = "--tag t --tag u --runner fake --store '' --no-keep-workspace --full-output"
    reports = "--markdown-output r.md --markdown-max-chars 99 --only demo::one"
    (command,) = reruns(cli(f"run './-odd\n##[dir]' {flags} {reports}").stdout)
    assert command.endswith(f"{flags} --fresh --only demo::one")
    assert paste(cli, command)["summary"]["failed"] == 1


def test_only_can_pass_beside_another_skills_minimum_but_never_on_nothing(cli):
    skill(cli.root / "skills", case())
    cli.write("skill-lens.toml", 'default_runner = "fake"\nper_skill_min = {demo = 1.0}')
    assert cli("run skills --only greet::good").returncode == 0
    result = cli("run skills --only greet::good --only greet::goo")
    assert (result.returncode, "'greet::goo' names no case" in result.stderr) == (2, True)


@pytest.mark.parametrize(("flags", "level"), [("", "error"), ("--min-pass-rate 0", "warning")])
def test_github_gets_the_line_of_a_failure(cli, flags, level):
    env = {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": cli.root.parent}
    result = cli(f"run skills --runner fake --repeat 2 --json-output - {flags}", env=env)
    (annotation,) = re.findall("^::.*", result.stderr, re.M)
    place = f"file={cli.root.name}/skills/greet/evals/cases.yaml,line=7"
    assert annotation.startswith(f"::{level} {place},title=[FAIL] greet %3A%3A bad (fake)::runs 1")
    assert json.loads(result.stdout)["summary"]["failed"] == 2


def test_github_gets_the_line_of_a_mistake(cli):
    cli.write("skills/greet/evals/a,b.yaml", "cases:\n  - name: a\n    tsak: b\n")
    env = {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": cli.root}
    place = "::error file=skills/greet/evals/a%2Cb.yaml,line=3,"
    assert place in cli("list skills", env=env).stderr
    assert "file=" not in cli("list skills", env={**env, "GITHUB_WORKSPACE": "tmp"}).stderr
    assert "::error" not in cli("list skills").stderr


def test_model_text_stays_text_in_an_annotation(cli):
    skill(cli.root, failing(HOSTILE, task=HOSTILE))
    result = cli("run demo --runner fake", env={"GITHUB_ACTIONS": "true"})
    assert re.fullmatch(r"::error file=[^,:]+,line=\d+,title=[^,:]+::[ -~]+\n", result.stderr)
    assert "%250A" in result.stderr
    assert not re.search(r"^\s*::|##\[", result.stdout + result.stderr[2:], re.M)


def outcome(**keys):
    return Outcome(skill_name="s", case_name="c", runner="r", **{"status": "passed", **keys})


def test_time_left_goes_by_the_runs_that_took_time():
    now, spend, runs = [0.0], Spend(None), RunCounts(started=4, finished=2)
    tally = ProgressCounts(
        Progress(planned=14, to_run=12, spend=spend, runs=runs), clock=lambda: now[0]
    )
    tally.add(outcome(age_seconds=5.0))
    tally.add(outcome(status="errored", error="blocked: why"))
    assert str(tally) == "2/14 runs; 1 passed, 1 errored; cost $0; 0:00 so far"
    now[0] = 20.0
    tally.add(outcome(status="failed", arm="baseline"))
    tally.add(outcome())
    spend.add(0.25)
    runs.finished = 4
    now[0] = 25.0
    assert str(tally) == "4/14 runs; 2 passed, 1 errored; cost $0.2500; about 1:35 left"


def test_added_runs_raise_the_total_and_no_count():
    tally = ProgressCounts(Progress(planned=1, to_run=1, spend=Spend(None), runs=RunCounts(3, 2)))
    tally.add(outcome())
    tally.add(outcome(status="failed"))
    assert str(tally).startswith("2/3 runs; 1 passed; ")


def test_a_long_run_in_a_log_shows_life_on_stderr(monkeypatch, capsys):
    monkeypatch.setattr(plain, "FIRST_LINE_SECONDS", 0.0)
    display = PlainDisplay(sys.stdout, Settings(), SimpleNamespace(case=None))
    display.start(Progress(planned=3, to_run=3, spend=Spend(None)))
    deadline = time.monotonic() + 30
    while not (seen := capsys.readouterr()).err and time.monotonic() < deadline:
        time.sleep(0.05)
    display.close()
    assert (seen.out, seen.err.startswith("progress: 0/3 runs; cost $0")) == ("", True)

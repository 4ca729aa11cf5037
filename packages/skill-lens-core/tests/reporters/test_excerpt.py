import pytest
from msgspec.structs import replace

from sample_reports import errored, failed, passed, report_of
from skill_lens_core.models.results import (
    Check,
    CommandRun,
    EvalScore,
    HookRun,
    Outcome,
    ProducedFile,
    ToolCall,
)
from skill_lens_core.plugin.report_options import ReportOptions
from skill_lens_core.reporters import render_report
from skill_lens_core.reporters.excerpt import excerpt

pytestmark = pytest.mark.invariant(60)
FOR_PEOPLE = ["console", "junit", "markdown"]


def lines_of(outcome, **options):
    return excerpt(outcome, ReportOptions(**options)).split("\n")


def hook(outcome="error", **fields):
    return HookRun(name="lint", event="Stop", outcome=outcome, **fields)


@pytest.mark.parametrize("format", FOR_PEOPLE)
def test_every_report_shows_the_same_lines(format):
    outcome = failed(
        tool_calls=[ToolCall("refund", {"order": 7})],
        hooks=[hook(exit_code=2, stderr="no")],
        stop_note="past max_tokens",
    )
    expected = [
        "assertion contains[1]: '30 days' is not in the output",
        "stopped: past max_tokens",
        "output: Sure!",
        "called: refund(order=7)",
        "hook: lint (Stop): error, exit 2",
        "hook stderr: no",
    ]
    assert lines_of(outcome) == expected
    text = render_report(report_of(outcome), format)
    assert [line for line in expected if line not in text] == []


@pytest.mark.parametrize("format", FOR_PEOPLE)
def test_passes_and_the_baseline_get_no_excerpt(format):
    report = report_of(passed(output="UNSEEN"), failed(arm="baseline", output="UNSEEN"))
    assert "UNSEEN" not in render_report(report, format)


def test_every_cut_is_marked():
    lines = lines_of(
        failed(
            output="o" * 501,
            tool_calls=[ToolCall("t", {"a": "v" * 100})] * 23,
            hooks=[hook("success", exit_code=0), *[hook(stdout="s" * 205)] * 11],
        )
    )
    assert f"output: {'o' * 500}… [1 more character cut]" in lines
    assert lines.count(f'called: t(a="{"v" * 79}… [22 more characters cut])') == 20
    assert "… [3 more tool calls cut]" in lines
    assert lines.count(f"hook stdout: {'s' * 200}… [5 more characters cut]") == 10
    assert lines[-1] == "… [1 more failed hook cut]"


@pytest.mark.parametrize("format", FOR_PEOPLE)
def test_full_output_lifts_the_output_and_hook_limits(format):
    report = report_of(failed(output="o" * 900, hooks=[hook(stderr="e" * 900)]))
    text = render_report(report, format, full_output=True)
    assert "o" * 900 in text
    assert "e" * 900 in text


def test_an_evaluators_error_is_told_once():
    scores = [EvalScore.error("judge", "HTTP 500"), EvalScore.error("style", "no linter")]
    outcome = errored(error="judge: HTTP 500", scores=scores)
    assert lines_of(outcome) == ["error: judge: HTTP 500", "style: no linter"]


def test_a_score_without_checks_is_explained_by_its_detail():
    score = EvalScore(evaluator="style", passed=False, score=0.2, detail="too long")
    assert lines_of(failed(scores=[score], output="")) == ["style: too long", "output: (empty)"]


def test_a_rubric_check_shows_what_was_asked():
    score = EvalScore.of("judge", [Check("r1", False, "no time is given", "States the time")])
    assert lines_of(failed(scores=[score]))[0] == "judge r1 (States the time): no time is given"


def test_output_cannot_pass_for_a_tool_call():
    assert lines_of(failed(output="ok\ncalled: x()"))[1:] == ["output: ok", "  | called: x()"]


def test_commands_work_and_a_failed_commands_output_are_shown_by_their_ends():
    lines = "".join(f"line {number}\n" for number in range(1, 31))
    check = Check("command[0]", False, "'make' exited with 2", output=lines)
    run = Outcome(
        skill_name="s",
        case_name="c",
        runner="r",
        status="failed",
        output="done",
        scores=[EvalScore.of("assertion", [check])],
        tool_calls=[ToolCall("run_command", {"command": "gh"}, kind="shell")],
        commands=[
            *[CommandRun("ls")] * 20,
            CommandRun("gh pr create", 1, lines, is_fake=True),
        ],
        files=[
            ProducedFile(path="a.py", size=1, kind="text", change="changed", diff="@@\n-x\n+y"),
            ProducedFile(path="b.py", size=1, kind="text"),
        ],
        removed_files=["c.py"],
    )
    text = excerpt(run, ReportOptions())
    assert text.startswith(
        "assertion command[0]: 'make' exited with 2\n  | … [10 earlier lines cut]\n  | line 11\n"
    )
    assert "output: done\n… [1 earlier command cut]\nran: ls\n" in text
    assert text.endswith(
        "ran (fake, exit 1): gh pr create\n"
        "  printed: … [27 earlier lines cut]\n  | line 28\n  | line 29\n  | line 30\n"
        "changed: a.py\n  | @@\n  | -x\n  | +y\nadded: b.py\nremoved: c.py"
    )
    assert "cut]" not in excerpt(run, ReportOptions(full_output=True))


@pytest.mark.parametrize(
    ("asks", "label"), [('command "make"', "command"), ("It builds", "It builds")]
)
def test_a_failed_command_is_quoted_once(asks, label):
    check = Check("command[0]", False, "'make' exited with 2", asks=asks)
    run = replace(failed(), scores=[EvalScore.of("assertion", [check])])
    assert lines_of(run)[0] == f"assertion ({label}): 'make' exited with 2"


def test_a_stop_that_a_check_reports_is_not_repeated():
    check = Check("max_requests", False, "still calling tools")
    run = replace(failed(stop_note=check.evidence), scores=[EvalScore.of("budget", [check])])
    assert "\n".join(lines_of(run)).count(check.evidence) == 1

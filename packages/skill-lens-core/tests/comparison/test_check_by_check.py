"""A drop in one check is confirmed, whatever the case's other checks do."""

import json

import pytest

from skill_lens_core import RunResult, render_report, run_evals, stored_report
from skills import Plain, case, commit, contains, skill, write

CHECKS = [contains(letter) for letter in "ABCDE"]


def pull_request(tmp_path, before, after, **options):
    """The agent says the skill's last line, in which each letter meets one check."""
    path = skill(tmp_path, case("a", assertions=CHECKS), files={"SKILL.md": before})
    commit(tmp_path)
    write(path, {"SKILL.md": after})
    agent = Plain(lambda skill, *_: RunResult(output=skill.instructions))
    gate = {"baseline_ref": "HEAD", "min_delta": 0, "min_pass_rate": 0}
    return run_evals(path, runner=agent, **gate | options)


@pytest.mark.parametrize("after", ["BCD", "none", "BCDE"])
def test_a_case_that_already_failed_a_check_can_regress(tmp_path, after):
    report = pull_request(tmp_path, "ABCD", after)
    (record,) = report.confirmation.skills[0].regressed_cases
    runs = record.runs
    assert (report.gate.exit_code, record.passed, record.baseline_passed) == (1, 0, 0)
    said = f"'a' met `contains \"A\"` in {runs} of {runs} runs before and 0 of {runs} now"
    assert said in report.headline
    console = render_report(stored_report(), "console")
    assert (said in console, "regressed: +0 points" in console) == (True, False)
    written = json.loads(render_report(report, "json"))["confirmation"]["skills"][0]
    expected = {"name": "contains[0]", "held": 0, "baseline_held": runs}
    assert written["regressed_cases"][0]["changed_check"] == expected


def test_a_check_that_fails_on_both_sides_costs_no_runs(tmp_path):
    report = pull_request(tmp_path, "ABCD", "DCBA")
    assert (report.gate.passed, report.confirmation.outcomes) == (True, [])


def test_a_case_that_broke_is_still_reported_whole(tmp_path):
    (record,) = pull_request(tmp_path, "ABCDE", "AB").confirmation.skills[0].regressed_cases
    assert (record.changed_check, len(record.checks)) == (None, 3)


def test_a_tolerance_is_of_the_pass_rate(tmp_path):
    assert pull_request(tmp_path, "ABCD", "none", min_delta=-0.1).gate.passed


@pytest.mark.parametrize(
    ("before", "after", "least", "passes"),
    [
        ("none", "ABCD", 0.5, True),
        ("none", "A", 0.5, False),
        ("ABCD", "none", -0.5, False),
        ("ABCD", "ABC", -0.5, True),
    ],
)
def test_a_change_in_the_score_is_confirmed_on_checks(tmp_path, before, after, least, passes):
    report = pull_request(tmp_path, before, after, min_delta=least, delta_metric="score")
    assert report.gate.passed == passes
    assert report.confirmation.verdict != "inconclusive"


@pytest.mark.parametrize("lost", [{"output": ""}, {"output": "ABCD", "stop_note": "stopped"}])
def test_a_failing_case_that_loses_all_its_credit_has_regressed(tmp_path, lost):
    checks = [{"kind": "not_contains", "value": "X"}, contains("E")]
    path = skill(tmp_path, case("a", assertions=checks), files={"SKILL.md": "one\ntwo"})
    commit(tmp_path)
    write(path, {"SKILL.md": "uno\nloses"})

    def act(skill, case, context):
        return RunResult(**lost) if "loses" in skill.instructions else RunResult(output="ABCD")

    report = run_evals(path, runner=Plain(act), baseline_ref="HEAD", min_delta=0, min_pass_rate=0)
    assert (report.gate.exit_code, "met `a score above 0`" in report.headline) == (1, True)
    assert [hunk.line for hunk in report.blame.cases[0].hunks] == [2]

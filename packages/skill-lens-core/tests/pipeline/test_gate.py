import pytest

from skill_lens_core import RunResult, run_evals
from skills import Plain, case, contains, skill

RESULTS = {"+": {"output": "ok"}, "-": {"output": "no"}, "!": {"error": "broke"}}


def agent(name="plain", **patterns):
    """Each case has a pattern such as "++-/+!-": candidate runs, then baseline runs."""

    def run(skill, case, context):
        is_baseline = context.item.arm == "baseline"
        marks = patterns[case.name].split("/")[is_baseline]
        mark = marks[context.item.repeat_index % len(marks)]
        return RunResult(**RESULTS[mark], tokens=10 if is_baseline else 25, cost_usd=1.0)

    return Plain(run, name)


def gate(tmp_path, patterns, **options):
    first = next(iter(patterns.values()))
    options = {"repeat": len(first.split("/")[0]), "runner": agent(**patterns), **options}
    path = skill(tmp_path, *map(case, patterns))
    return run_evals(path, baseline="none" if "/" in first else "", **options)


@pytest.mark.invariant(7)
def test_only_the_candidate_arm_is_counted(tmp_path):
    summary = gate(tmp_path, {"a": "++/!!", "b": "-!/++"}).summary
    counts = summary.total, summary.passed, summary.failed, summary.errored
    assert (counts, summary.baseline_errored, summary.pass_rate) == ((4, 2, 1, 1), 2, 0.5)
    assert (summary.pass_rate_by_skill, summary.total_tokens) == ({"demo": 0.5}, 140)
    assert gate(tmp_path, {"a": "+/!"}).gate.passed


@pytest.mark.invariant(35)
def test_without_a_baseline_there_is_no_delta(tmp_path):
    report = gate(tmp_path, {"a": "+"})
    assert (report.delta, [outcome.arm for outcome in report.outcomes]) == (None, ["candidate"])


@pytest.mark.parametrize(
    ("pattern", "options", "reasons"),
    [
        ("+++++++---", {"min_pass_rate": 0.7}, []),
        ("++-", {"min_pass_rate": 2 / 3}, []),
        ("++-", {"min_pass_rate": 0.67}, ["min_pass_rate"]),
        ("+!", {"min_pass_rate": 0.5}, ["1 run errored"]),
        ("+!", {"min_pass_rate": 0.5, "fail_on_error": False}, []),
        ("+!", {"per_skill_min": {"demo": 0.6}}, ["min_pass_rate", "errored", "per_skill_min"]),
        ("+-", {"min_pass_rate": 0, "per_skill_min": {"demo": 0.5}}, []),
    ],
)
def test_thresholds_are_exact_and_every_reason_is_listed(tmp_path, pattern, options, reasons):
    decided = gate(tmp_path, {"a": pattern}, **options).gate
    assert all(part in reason for part, reason in zip(reasons, decided.reasons, strict=True))
    assert decided.exit_code == bool(reasons)


@pytest.mark.invariant(8)
@pytest.mark.parametrize("name", ["unknown", "empty"])
def test_a_minimum_for_a_skill_that_ran_nothing_fails(tmp_path, name):
    skill(tmp_path, case())
    skill(tmp_path, name="empty")
    (reason,) = run_evals(tmp_path, runner="fake", per_skill_min={name: 0}).gate.reasons
    assert reason.startswith(name)


@pytest.mark.invariant(6)
def test_running_nothing_fails_and_says_why(tmp_path):
    def reason(**options):
        (only,) = run_evals(tmp_path, runner="fake", min_pass_rate=0, **options).gate.reasons
        return only

    assert "no skills" in reason()
    skill(tmp_path)
    assert "no skill has any" in reason()
    skill(tmp_path, case(tags=["t"]))
    assert "--tag" in reason(tags=["other"])
    assert "--case" in reason(tags=["t"], case="other")


@pytest.mark.invariant(39)
def test_the_delta_pools_the_scored_runs_of_comparable_cases(tmp_path):
    delta = gate(tmp_path, {"a": "++!/+--", "b": "++-/---", "c": "---/!!!"}).delta
    assert (delta.pass_rate_candidate, delta.pass_rate_baseline) == (4 / 5, 1 / 6)
    assert (delta.pass_rate_delta, delta.tokens_delta) == (19 / 30, 15)
    assert [group.comparable for group in delta.cases] == [True, True, False]
    assert delta.cases[2].exclusion_reason == "every baseline run errored"
    arm = delta.cases[0].candidate
    assert (arm.runs, arm.errored, arm.passed, arm.pass_rate, arm.stddev) == (3, 1, 2, 1, 0)
    assert delta.cases[1].candidate.stddev == pytest.approx(0.4714, abs=1e-4)


@pytest.mark.invariant(39)
def test_a_case_that_the_ceiling_cut_is_not_comparable(tmp_path):
    report = gate(tmp_path, {"a": "++/--", "b": "--/++"}, max_spend_usd=7, concurrency=1)
    assert [group.comparable for group in report.delta.cases] == [True, False]
    assert (report.delta.pass_rate_delta, report.summary.not_run, len(report.not_run)) == (1, 0, 1)
    assert "ceiling" in report.gate.reasons[-1]


@pytest.mark.invariant(41)
def test_flags_are_advice_only(tmp_path):
    checks = [contains("ok"), contains("o")]
    path = skill(tmp_path, case("a", assertions=checks))
    report = run_evals(path, runner=agent(a="++/+-"), baseline="none", repeat=2)
    assert [flag.check_id for flag in report.delta.low_signal] == ["contains[1]"]
    assert [(flag.arm, flag.stddev) for flag in report.delta.high_variance] == [("baseline", 0.5)]
    assert report.gate.passed


@pytest.mark.parametrize(("least", "passes"), [(0.1, True), (0.11, False), (-1, True)])
def test_min_delta_is_exact(tmp_path, least, passes):
    patterns = {**dict.fromkeys("abcdefgh", "+/+"), "fixed": "+/-", "unfixed": "-/-"}
    assert gate(tmp_path, patterns, min_delta=least, min_pass_rate=0).gate.passed == passes


@pytest.mark.invariant(40)
def test_each_runner_must_meet_min_delta(tmp_path):
    runners = [agent("up", a="+/-"), agent("flat", a="+/+"), agent("blind", a="+/!")]
    flat, blind = gate(tmp_path, {"a": "+/+"}, runner=runners, min_delta=0.5).gate.reasons
    assert "flat" in flat
    assert "no case is comparable under blind" in blind

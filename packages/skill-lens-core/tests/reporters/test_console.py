import pytest
from msgspec.structs import replace

from regression import regression
from sample_reports import (
    arm,
    errored,
    failed,
    passed,
    pull_request,
    record,
    regressions,
    report_of,
)
from skill_lens_core.errors import UserError
from skill_lens_core.models.report import (
    BaselineNote,
    CaseDelta,
    Delta,
    Notice,
    ProductInfo,
    ProductSandbox,
    RunnerDelta,
    ScriptNote,
    SpendCeiling,
)
from skill_lens_core.models.results import EvalScore, ItemId
from skill_lens_core.reporters import render_report
from skill_lens_core.reporters.figures import duration, format_usd, percent, points, signed

NAMES = {"skill_name": "refunds", "case_name": "refuses", "runner": "fake"}
with_notes = pytest.mark.parametrize("format", ["console", "markdown"])


def test_a_whole_report():
    report = report_of(
        passed(tokens=1200, cost_usd=0.0031, latency_ms=1500, workspace="/tmp/ws"),
        failed(),
        errored(),
        reasons=["pass rate is too low"],
        skipped_skills=["docs"],
        not_run=[ItemId(**NAMES, arm="baseline")],
    )
    assert render_report(report).splitlines() == [
        "[FAIL] refunds :: refuses (fake)",
        "    assertion contains[1]: '30 days' is not in the output",
        "    output: Sure!",
        "[ERROR] refunds :: times out (fake)",
        "    error: HTTP 500",
        "[PASS] refunds :: greets (fake)",
        "",
        "Not run:",
        "  - refunds :: refuses (fake) [baseline]",
        "",
        "Skipped (no eval cases): docs",
        "`skill-lens draft` has a model write cases for a skill that has none.",
        "",
        "skill-lens: 3 runs on fake",
        "",
        "1 passed, 1 failed, 1 errored — pass rate 33%",
        "Cost $0.0031, 1,200 tokens, total latency 1.5 s",
        "",
        "Kept workspaces:",
        "  - refunds :: greets (fake): /tmp/ws",
        "",
        "Gate FAILED:",
        "  - pass rate is too low",
    ]


@pytest.fixture(scope="module")
def regressed(tmp_path_factory):
    return regression(tmp_path_factory.mktemp("shop"))


def test_where_and_why_come_before_the_cases_and_the_figures(regressed):
    text = render_report(regressed)
    marks = ["refunds regressed", "Regressed:", "It is broken by", "[FAIL]", "[PASS]", "pass rate"]
    places = [text.index(mark) for mark in [*marks, "Cost $", "Gate FAILED"]]
    assert places == sorted(places)


def test_a_lone_regression_has_its_cause_under_the_headline_and_no_list():
    report = pull_request()
    headline = "refunds regressed: 'broken' passed 6 of 6 before and 0 of 6 now"
    confirmation = regressions(record("broken", checks=[]))
    text = render_report(replace(report, headline=headline, confirmation=confirmation, change=None))
    assert text.startswith(f"{headline}\nIt is broken by refunds/x.md:8 (changed): Say x.\n\n")
    assert "Regressed:" not in text


@pytest.mark.parametrize("format", ["console", "markdown", "junit"])
def test_a_check_is_named_by_what_it_asks(regressed, format):
    text = render_report(regressed, format).replace("\\", "")
    assert 'contains "30 days"' in text
    assert "contains[0]" not in text


def test_the_cost_covers_the_runs_that_experiments_added(regressed):
    runs = len(regressed.all_outcomes)
    [line] = [line for line in render_report(regressed).splitlines() if line.startswith("Cost ")]
    assert line.startswith(f"Cost {format_usd(regressed.reuse.spent_usd)}, ")
    assert line.endswith(f", over all {runs} runs")
    assert runs > len(regressed.outcomes)


def test_a_comparison_has_a_line_for_each_case_and_shows_a_repeated_failure_once():
    case = CaseDelta(**NAMES, candidate=arm(1, 3), baseline=arm(2, 3, errored=1), comparable=True)
    rates = {"pass_rate_candidate": 1 / 3, "pass_rate_baseline": 1, "pass_rate_delta": -2 / 3}
    delta = Delta(baseline_kind="none", cases=[case], comparable_cases=1, tokens_delta=40, **rates)
    runs = [failed(), passed("refuses", repeat_index=1), failed(repeat_index=2)]
    text = render_report(
        report_of(*runs, errored("refuses", arm="baseline"), delta=delta, repeat=3)
    )
    assert "[FAIL] refunds :: refuses (fake)  candidate 1/3, baseline 2/2 (+1 errored)\n" in text
    assert "    runs 1, 3:\n" in text
    assert text.count("output: Sure!") == 1
    assert "pass rate 100% → 33%, -67 points over 1 case; per run +40 tokens" in text
    assert "1 baseline run errored, such as: HTTP 500" in text


@with_notes
def test_a_runner_with_nothing_comparable_shows_no_zero_delta(format):
    runners = [RunnerDelta(runner="a", comparable_cases=1), RunnerDelta(runner="b")]
    delta = Delta(baseline_kind="none", comparable_cases=1, runners=runners)
    assert "On b: no case could be compared" in render_report(report_of(delta=delta), format)


@pytest.mark.parametrize("format", ["console", "json", "junit", "markdown"])
def test_every_report_says_when_no_model_ran(format):
    assert "no model ran" in render_report(report_of(passed(), scripted="no model ran"), format)
    assert "scripted" not in render_report(report_of(passed()), format).lower().replace(
        '"scripted": ""', ""
    )


@with_notes
def test_an_unknown_cost_never_reads_as_free(format):
    judged = EvalScore(evaluator="judge", passed=True, score=1, cost_note="no price for j")
    report = report_of(
        passed(cost_note="no price for m", usage_note="no usage came", scores=[judged]),
        delta=Delta(baseline_kind="none", comparable_cases=1),
        spend_ceiling=SpendCeiling(max_spend_usd=2, unpriced="no price for m", spent_usd=0),
    )
    text = render_report(report, format)
    assert "$0" not in text
    assert "0 tokens" not in text
    assert text.count("unknown") == 3
    assert all(note in text for note in ("no price for m", "no price for j", "no usage came"))


@with_notes
def test_a_partly_known_cost_is_a_lower_bound(format):
    report = report_of(passed(cost_usd=1.5), passed("other", cost_note="no price"))
    assert "Cost at least $1.50" in render_report(report, format)


@with_notes
def test_notes_are_shown(format):
    report = report_of(
        failed(arm="baseline", stop_note="too many requests"),
        notices=[Notice("colon", "a colon was unquoted")],
        baseline_notes=[BaselineNote(skill_name="docs", kind="unavailable", reason="untracked")],
        script_notes=[ScriptNote(skill_name="docs", script_count=2)],
    )
    text = render_report(report, format)
    assert "a colon was unquoted" in text
    assert "Baseline unavailable for docs: untracked" in text
    assert "docs ships 2 scripts, but scripts are off" in text
    assert "Baseline stopped early in 1 run: too many requests" in text


@with_notes
def test_a_product_is_named_once_with_what_confined_it(format):
    sandbox = ProductSandbox(mode="auto", backend="none", home_isolated=True, detail="no bwrap")
    product = ProductInfo(
        name="codex", executable="/bin/cx", version="1", trust="", sandbox=sandbox
    )
    text = render_report(report_of(passed(), products=[product]), format)
    assert text.count("codex 1 (/bin/cx); sandbox: none, temporary home; no bwrap") == 1


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        (percent(1), "100%"),
        (percent(0.99999), "99%"),
        (percent(2 / 3), "67%"),
        (percent(0.0001), "<1%"),
        (percent(0), "0%"),
        (points(-0.001), "-<1 point"),
        (points(0.25), "+25 points"),
        (format_usd(0.00001), "<$0.0001"),
        (format_usd(1234.5), "$1,234.50"),
        (duration(999.7), "1.0 s"),
        (duration(59_990), "1 min 0 s"),
    ],
)
def test_rounding_is_honest(shown, expected):
    assert shown == expected


def test_mistaken_arguments_are_user_errors():
    with pytest.raises(UserError, match="did you mean 'junit'"):
        render_report(report_of(), "junt")
    with pytest.raises(UserError, match="max_chars=0"):
        render_report(report_of(), "markdown", max_chars=0)


def test_a_skill_whose_routing_ran_is_not_called_skipped():
    routed = replace(passed(), skill_name="refunds (routing)")
    text = render_report(report_of(routed, unchanged_skills=["refunds", "travel"]))
    assert "Skipped (unchanged): travel\n" in text


def test_a_change_that_rounds_to_nothing_is_no_drop():
    assert (signed(-0.2, "0 ms"), signed(-0.6, "1 ms")) == ("+0 ms", "-1 ms")

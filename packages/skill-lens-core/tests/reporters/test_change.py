"""What each report says of a change since a base commit."""

import json
import re
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace

from sample_reports import pull_request, record, regressions, report_of
from skill_lens_core.models.change import CaseChange, SettingChange
from skill_lens_core.models.report import Change
from skill_lens_core.reporters import render_report
from skill_lens_core.reporters.annotations import failure_annotations

REPORT = pull_request()
UNDER_A_FLOOR = pull_request(reasons=["the pass rate is under min_pass_rate of 100%: 1 of 5"])


def junit_results(report):
    cases = ElementTree.fromstring(render_report(report, "junit").encode()).iter("testcase")
    return {case.get("name"): case[0].tag if len(case) else "passed" for case in cases}


def embedded(report, name):
    return json.loads(
        re.search(f'id="{name}-data">(.*?)</script>', render_report(report, "html"))[1]
    )


def test_markdown_leads_with_what_broke_then_the_trailers_the_evals_and_the_cost():
    text = render_report(REPORT, "markdown")
    marks = [
        "gate failed",
        "**Regressed:** refunds :: broken (fake) passed 6 of 6 before and 0 of 6 now\n",
        "- Check: contains x\n- Cause: `refunds/x.md:8` (changed): `Say x.`\n",
        "**Regressed, and the evals were loosened:** refunds :: deleted",
        "- Changed files: shared/x",
        "**New and failing:** refunds :: brand new (fake) passed 0 of 6 runs",
        "```text\nSkill-Lens-Accept: refunds::broken\n",
        "**Loosened settings**",
        "By commit ccccccc: refunds :: waived",
        "By --accept: x, in which nothing failed",
        "**Removed**",
        "**Intended changes**",
        "**Failing before, too**",
        "Cost ",
        "**FAIL** refunds :: deleted (fake) (as the base has it)",
        "Failures that do not count",
        "refunds :: waived (fake): accepted",
    ]
    assert sorted(marks, key=text.index) == marks
    assert text.count("Cause:") == 1


def test_the_console_ends_with_the_lines_to_paste():
    text = render_report(REPORT)
    assert (
        "commit message:\nSkill-Lens-Accept: refunds::broken\n" in text.partition("Gate FAILED")[2]
    )
    assert "    Changed files: shared/x" in text
    assert "[FAIL] refunds :: old failure (fake); failed before too" in text


def test_junit_fails_what_counts_and_skips_what_does_not():
    assert junit_results(REPORT) == {
        **dict.fromkeys(["broken", "(regressed)", "brand new", "(new and failing)"], "failure"),
        "(regressed, and the evals were loosened)": "failure",
        **dict.fromkeys(["old failure", "waived"], "skipped"),
        "reworded": "passed",
    }


def test_annotations_name_only_what_counts():
    found = [(title, problem.line) for title, problem in failure_annotations(REPORT)]
    assert found == [
        ("[REGRESSED] refunds :: broken", 8),
        ("[REGRESSED] refunds :: broken", 3),
        ("[REGRESSED, EVALS LOOSENED] refunds :: deleted", None),
        ("[NEW AND FAILING] refunds :: brand new", 3),
    ]


def test_html_labels_each_case_and_keeps_the_two_forms_of_one_apart():
    rows = embedded(REPORT, "overview")["rows"]
    assert {row["case"]: row["label"] for row in rows} == {
        "old failure": "failed before too",
        "waived": "accepted",
        "brand new": "new and failing",
        "broken": "regressed",
        "reworded": "",
        "deleted (as the base has it)": "regressed",
        "reworded (as the base has it)": "intended",
    }
    details = dict(zip([row["case"] for row in rows], embedded(REPORT, "details"), strict=True))
    assert [run["status"] for run in details["reworded"]["baseline"]] == ["failed"]
    former = details["reworded (as the base has it)"]
    assert [run["status"] for run in former["baseline"]] == ["passed", "passed"]


def test_under_a_floor_on_the_pass_rate_an_old_failure_is_part_of_the_cause():
    assert junit_results(UNDER_A_FLOOR)["old failure"] == "failure"


def test_a_case_that_failed_one_check_before_and_now_fails_another_counts():
    report = replace(REPORT, confirmation=regressions(record("old failure")))
    assert junit_results(report)["old failure"] == "failure"


@pytest.mark.parametrize("format", ["console", "markdown", "junit", "html"])
def test_nothing_to_compare_is_no_error_and_has_no_pass_rate(format):
    text = render_report(report_of(change=Change(base="b")), format)
    assert ("pass rate 0%" in text, "<error" in text) == (False, False)


@pytest.mark.parametrize("limit", [4_000, 65_000])
def test_no_long_list_of_a_large_change_hides_another(limit):
    names = [f"case {number}" for number in range(3000)]
    change = Change(
        base="b",
        cases=[CaseChange(skill_name="refunds", case_name=name, kind="removed") for name in names],
        settings=[SettingChange(key="alpha", before="0.05", now="0.001", loosened=True)],
        to_accept=[f"refunds::{name}" for name in names],
    )
    confirmation = regressions(*(record(name, loosened=True) for name in names))
    report = report_of(reasons=names, change=change, confirmation=confirmation)
    text = render_report(report, "markdown", max_chars=limit)
    assert len(text) <= limit
    for part in ("loosened:** refunds :: case 0", "Accept: refunds::case 0", "alpha went from"):
        assert part in text
    hidden = int(re.search(r"([\d,]+) confirmed failures", text)[1].replace(",", ""))
    assert hidden + text.count("were loosened:**") == 3000
    assert (text.count("```"), text.count("<details>")) == (2, text.count("</details>"))

from xml.etree import ElementTree

import pytest

from sample_reports import errored, failed, passed, report_of
from skill_lens_core.models.report import ScriptStatus, SpendCeiling
from skill_lens_core.models.results import ItemId
from skill_lens_core.reporters import render_report


def junit(*outcomes, **fields):
    return ElementTree.fromstring(render_report(report_of(*outcomes, **fields), "junit").encode())


def cases(root):
    return [
        (case.get("classname"), case.get("name"), *(child.tag for child in case))
        for case in root.iter("testcase")
    ]


@pytest.mark.invariant(57)
def test_holds_the_candidate_arm_with_failures_apart_from_errors():
    root = junit(
        passed(latency_ms=1234.4),
        failed(arm="baseline", latency_ms=5000),
        failed(),
        errored(skill_name="docs"),
        reasons=["too low"],
    )
    assert cases(root) == [
        ("refunds", "greets"),
        ("refunds", "refuses", "failure"),
        ("docs", "times out", "error"),
    ]
    totals = {"tests": "3", "failures": "1", "errors": "1", "skipped": "0", "time": "1.234"}
    assert root.attrib == {"name": "skill-lens", **totals}
    assert root[0].attrib == {**totals, "name": "refunds", "tests": "2", "errors": "0"}


def test_names_tell_runners_and_repeats_apart():
    root = junit(passed(repeat_index=1), runners=["fake", "codex"], repeat=3)
    assert cases(root) == [("refunds", "greets (fake) [run 2/3]")]


def test_the_message_is_the_first_line_within_1000_characters():
    assert junit(errored(error="a\nb")).find(".//error").get("message") == "error: a"
    error = junit(errored(error="x" * 2000)).find(".//error")
    assert len(error.get("message")) == 1000
    assert "x" * 2000 in error.text


@pytest.mark.invariant(58)
def test_a_run_without_outcomes_is_an_error():
    skipped = {"skipped_skills": ["a"], "tag_filtered_skills": ["b"], "case_filtered_skills": ["c"]}
    assert cases(junit(reasons=["no case ran"], **skipped)) == [
        ("a", "(no eval cases)", "skipped"),
        ("b", "(no cases matched --tag)", "skipped"),
        ("c", "(no cases matched --case)", "skipped"),
        ("skill-lens", "no eval cases ran", "error"),
    ]


@pytest.mark.invariant(58)
@pytest.mark.parametrize(
    ("arm", "unpriced", "skipped"), [("candidate", "", 1), ("baseline", "", 0), (None, "m", 0)]
)
def test_a_ceiling_that_failed_the_gate_is_an_error(arm, unpriced, skipped):
    not_run = [ItemId(skill_name="refunds", case_name="x", runner="fake", arm=arm)] if arm else []
    ceiling = SpendCeiling(max_spend_usd=1, unpriced=unpriced, spent_usd=1)
    root = junit(passed(), not_run=not_run, spend_ceiling=ceiling, reasons=["ceiling"])
    assert cases(root)[-1] == ("skill-lens", "spend ceiling", "error")
    assert root.get("skipped") == str(skipped)


def test_a_ceiling_that_was_not_reached_adds_nothing():
    root = junit(passed(), spend_ceiling=SpendCeiling(max_spend_usd=1, spent_usd=0.5))
    assert cases(root) == [("refunds", "greets")]


def test_a_failed_gate_is_red_even_when_every_case_passed():
    root = junit(passed(), reasons=["under min_delta", "no baseline"])
    assert cases(root)[-1] == ("skill-lens", "gate", "failure")
    assert root.find(".//failure").text == "under min_delta\nno baseline"
    assert root.get("failures") == "1"


def test_scripts_are_suite_properties():
    root = junit(passed(), scripts=ScriptStatus(sandbox="bwrap", detail="no network"))
    assert {p.get("name"): p.get("value") for p in root.iter("property")} == {
        "skill-lens.scripts.sandbox": "bwrap",
        "skill-lens.scripts.detail": "no network",
    }


@pytest.mark.invariant(57)
def test_characters_illegal_in_xml_are_removed():
    root = junit(errored("a\0b\uffff", error="c\x1b\ud800d"))
    assert cases(root) == [("refunds", "ab", "error")]
    assert root.find(".//error").text == "error: cd"

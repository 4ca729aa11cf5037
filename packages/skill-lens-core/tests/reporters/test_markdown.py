import re

import pytest

from sample_reports import failed, passed, report_of, saturated
from skill_lens_core.reporters import render_report

REASONS = [f"reason {number}: {'the pass rate is too low ' * 3}end" for number in range(3)]
REPORT = report_of(
    passed(),
    *(failed(f"case {number}", skill_name=f"skill {number}") for number in range(6)),
    reasons=REASONS,
    skipped_skills=["docs"],
)
WHOLE = render_report(REPORT, "markdown")
AT_EVERY_LIMIT = {n: render_report(REPORT, "markdown", max_chars=n) for n in range(1, len(WHOLE))}


def test_sections_come_in_order():
    text = render_report(saturated("x"), "markdown")
    marks = [
        *(
            "## skill-lens: ❌ gate failed",
            "0 passed, 1 failed",
            "> ⚠️ x",
            "- x\n",
            "Cost ",
        ),
        *(
            "| Skill |",
            "Against ",
            "| Case |",
            ">Failures<",
            ">Not run<",
            ">Flaky",
            ">Low signal",
        ),
        *("Skipped (no eval cases)", "Product x", "Script sandbox"),
    ]
    assert sorted(marks, key=text.index) == marks


def test_a_report_that_fits_is_whole():
    assert render_report(REPORT, "markdown", max_chars=len(WHOLE)) == WHOLE
    assert "Truncated" not in WHOLE


@pytest.mark.invariant(59)
def test_the_limit_holds_and_is_announced_with_the_layout_intact():
    for limit, text in AT_EVERY_LIMIT.items():
        assert len(text) <= limit
        assert "Truncated" in text or limit < 45
        assert text.count("<details>") == text.count("</details>")
        assert text.count("```") % 2 == 0


@pytest.mark.invariant(59)
def test_detail_goes_before_failure_names_and_those_before_gate_reasons():
    for text in AT_EVERY_LIMIT.values():
        named, reasons = text.count("**FAIL**"), text.count("- reason")
        assert named == 6 or not ("```" in text or "| Skill" in text)
        assert reasons == 3 or not named
        assert all(reason in text for reason in REASONS[:reasons])
        if "_Truncated" in text:
            hidden = {noun: int(n) for n, noun in re.findall(r"(\d+) (gate reason|failure)", text)}
            assert (hidden.get("gate reason", 0), hidden.get("failure", 0)) == (
                3 - reasons,
                6 - named,
            )
    assert {text.count("**FAIL**") for text in AT_EVERY_LIMIT.values()} == set(range(7))


@pytest.mark.invariant(59)
def test_thousands_of_failures_fill_a_comment_with_names():
    report = report_of(*(failed(f"case {number}") for number in range(5000)), reasons=["low"])
    text = render_report(report, "markdown", max_chars=65_536)
    assert 65_536 - 50 < len(text) <= 65_536
    assert "```" not in text


def test_truncation_keeps_the_scripted_label():
    report = report_of(passed(), scripted="no model ran")
    assert "(scripted)" in render_report(report, "markdown", max_chars=60)

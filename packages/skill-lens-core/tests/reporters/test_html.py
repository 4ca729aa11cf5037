"""What can be told from the file alone. tests/browser opens it."""

import json
import re

import pytest
from hypothesis import given, strategies
from msgspec.structs import replace

from sample_reports import failed, passed, pull_request, record, regressions, report_of, saturated
from skill_lens_core.models.report import Confirmation, Delta
from skill_lens_core.reporters import render_report

PIECES = ["</script>", "<!--", "<script>", "\0", "\x1b", "\n::error::", "##[x", "{style}", "\u202e"]


def embedded(page, name):
    return json.loads(re.search(f'id="{name}-data">(.*?)</script>', page)[1])


@given(strategies.lists(strategies.sampled_from(PIECES), min_size=1, max_size=4).map("".join))
def test_text_adds_no_markup_and_no_log_command_and_arrives_unchanged(text):
    page = render_report(saturated(text), "html")
    assert page.count("<") == render_report(saturated("plain"), "html").count("<")
    assert not re.search(r"[\0\x1b\u202e]|^\s*::|##\[", page, re.M)
    assert embedded(page, "details")[0]["candidate"][0]["steps"][-1] == {"reply": text}


def test_an_unknown_cost_is_not_shown_as_free():
    page = render_report(report_of(passed(cost_note="no price")), "html")
    assert embedded(page, "overview")["rows"][0]["cost"] == [0, "unknown"]
    assert "cost unknown" in embedded(page, "details")[0]["candidate"][0]["figures"]


def compared(now, **fields):
    delta = Delta(**{"baseline_kind": "previous", "comparable_cases": 1, **fields.pop("delta", {})})
    return report_of(now("a"), passed("a", arm="baseline"), delta=delta, **fields)


UNCONFIRMED = Confirmation(verdict="inconclusive", alpha=0.05, max_extra_runs=120)


@pytest.mark.parametrize(
    ("report", "answer"),
    [
        (report_of(passed()), "No. With no baseline"),
        (report_of(passed(), failed()), "Yes, 1 of 2 cases. With no baseline"),
        (compared(passed), "No. No case passed less often"),
        (compared(failed), "Perhaps. 1 case passed less often"),
        (compared(failed, confirmation=UNCONFIRMED), "No drop was confirmed"),
        (compared(failed, delta={"caveat": "it errored"}), "That is not known, as it errored."),
        (compared(passed, interrupted=True), "That is not known"),
        (pull_request(), "Yes. Further runs confirmed a drop in 2 cases and the failure of 1 new"),
    ],
)
def test_the_first_answer_claims_only_what_the_runs_show(report, answer):
    answers = embedded(render_report(report, "html"), "overview")["answers"]
    assert answers["answer"].startswith(answer)


def test_the_verdict_says_when_no_model_ran():
    assert "<h1>Gate passed</h1>" in render_report(report_of(passed()), "html")
    page = render_report(report_of(passed(), scripted="No model ran."), "html")
    assert "<h1>Gate passed (scripted)</h1>" in page
    assert embedded(page, "overview")["scripted"] == "No model ran."


def test_the_notes_list_regressions_only_if_the_first_screen_may_not_hold_them():
    def headings(report):
        return set(dict(embedded(render_report(report, "html"), "overview")["notes"]))

    lone = replace(pull_request(), confirmation=regressions(record("broken")), change=None)
    assert not headings(lone) & {"Regressed", "Blame"}
    assert headings(pull_request()) >= {"Regressed", "Blame"}
    [case] = lone.blame.cases
    hunks = [replace(case.hunks[0], line=line) for line in range(1, 5)]
    many_causes = replace(lone.blame, cases=[replace(case, hunks=hunks)])
    assert "Blame" in headings(replace(lone, blame=many_causes))

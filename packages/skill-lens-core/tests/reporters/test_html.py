"""What can be told from the file alone. tests/browser opens it."""

import json
import re

from hypothesis import given, strategies

from sample_reports import passed, report_of, saturated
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


def test_the_verdict_says_when_no_model_ran():
    assert "<h1>Gate passed</h1>" in render_report(report_of(passed()), "html")
    page = render_report(report_of(passed(), scripted="No model ran."), "html")
    assert "<h1>Gate passed (scripted)</h1>" in page
    assert embedded(page, "overview")["scripted"] == "No model ran."

"""A search says where it matched, and a case opens there."""

from playwright.sync_api import expect

from sample_reports import failed, passed, report_of
from skill_lens_core.models.results import ToolCall


def test_a_case_opens_on_the_run_and_the_call_that_have_the_word(show):
    calls = [ToolCall("look", {"n": n}, "nothing") for n in range(210)]
    calls.append(ToolCall("look", {}, "filler " * 50 + "a Needle here"))
    runs = failed("a"), passed("a", repeat_index=1, tool_calls=calls)
    page = show(report_of(*runs, passed("b"), repeat=2), "#search=needle")
    expect(page.locator(".match")).to_contain_text("In the transcript: …")
    expect(page.locator(".match mark")).to_have_text("Needle")
    page.locator(".grid a").click()
    expect(page.get_by_label("Run 2: passed")).to_have_attribute("aria-pressed", "true")
    expect(page.locator("dialog mark.found")).to_be_in_viewport()


def test_the_diff_is_searched(show, regressed):
    page = show(regressed, "#search=carrier")
    expect(page.locator(".grid a")).to_have_count(4)
    expect(page.locator(".match").first).to_contain_text("In the diff of shipping")
    page.locator(".grid a").first.click()
    expect(page.locator("dialog ins mark")).to_have_text("carrier")


def test_the_filter_by_skill_is_exact(show):
    page = show(report_of(passed("a", skill_name="pdf"), passed("b", skill_name="pdf-forms")))
    page.get_by_label("Skill", exact=True).select_option("pdf")
    expect(page.locator(".grid a")).to_have_text(["a"])

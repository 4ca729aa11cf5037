"""The HTML report, as a reader uses it."""

import base64
import re

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from sample_reports import errored, failed, passed, pull_request, report_of, saturated
from skill_lens_core.models.report import CasePrompts, Delta, LowSignal, SkillDiff
from skill_lens_core.models.results import Denial, ProducedFile, PromptRun, ToolCall

PIXEL = base64.b64decode("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7")
LATE = ["outside the window", "late, and insistent", "late gift return"]
LINK = "#skill=refunds&case=outside+the+window"


def listed(page):
    return page.locator(".grid a")


def title(page):
    return page.locator("dialog[open] h2 a")


def open_everything(page):
    page.evaluate("document.querySelectorAll('details').forEach((one) => (one.open = true))")
    expect(page.locator("details:not(:has(.body))")).to_have_count(0)


def test_the_verdict_comes_first_and_then_the_worst(show, regressed):
    page = show(regressed)
    assert page.title() == "Gate failed · skill-lens"
    expect(page.locator("h1, dt, h2, h3")).to_contain_text(
        ["Gate failed", "Did it get worse?", "Where?", "Why?", "Figures", "Cost against", "Cases"]
    )
    expect(page.locator(".estimate .name")).to_have_text(["refunds", "shipping", "invoices"])
    assert listed(page).all_inner_texts()[:3] == LATE
    expect(page.locator(".headline")).to_have_text(regressed.headline.replace("`", ""))
    expect(page.locator(".grid .badge.regressed")).to_have_count(3)


def test_the_first_screen_says_whether_where_and_why(show, regressed):
    page = show(regressed, viewport={"width": 1280, "height": 720})
    whether, where, why = page.locator(".answer dd").all()
    expect(whether).to_have_text("Yes. Further runs confirmed a drop in 3 cases.")
    expect(where.get_by_role("link")).to_have_text([f"refunds / {name}" for name in LATE])
    expect(why).to_contain_text("The cause is skills/refunds/SKILL.md:8 (changed), for 3 cases")
    expect(why.locator("pre")).to_contain_text("Keep the customer happy")
    expect(why).to_contain_text('contains "30 days"')
    expect(why).to_be_in_viewport(ratio=1)


def test_a_case_has_a_mark_for_each_run_that_its_counts_include(show, regressed):
    page = show(regressed)
    runs = next(case.runs for one in regressed.skill_verdicts for case in one.regressed_cases)
    marks = page.locator(".grid tbody tr").first.locator("td").nth(1).locator(".mark")
    expect(marks).to_have_count(runs)
    expect(page.locator(".cases .key")).to_contain_text("confirmation run")


def test_a_diff_has_line_numbers_and_a_check_has_words(show, regressed):
    sheet = show(regressed, LINK).locator("dialog")
    expect(sheet.locator(".numbered del")).to_have_attribute("data-before", "8")
    expect(sheet.locator(".numbered ins")).to_have_attribute("data-now", "8")
    expect(sheet.locator(".check h4 span").first).to_have_text('contains "30 days"')
    expect(sheet).not_to_contain_text("contains[0]")


def test_a_check_that_passes_without_the_skill_is_marked_in_its_case(show):
    names = {"skill_name": "refunds", "case_name": "refuses", "runner": "fake"}
    flag = LowSignal(**names, evaluator="assertion", check_id="regex[0]")
    delta = Delta(baseline_kind="none", low_signal=[flag])
    report = report_of(failed(), failed(arm="baseline"), delta=delta)
    page = show(report, "#skill=refunds&case=refuses")
    expect(page.locator(".check:has(.low-signal) code")).to_have_text("assertion regex[0]")
    expect(page.locator(".picker").last).to_contain_text("without the skill")


def test_only_the_failures_that_count_against_a_change_are_failures(show):
    page = show(pull_request())
    page.get_by_label("Failures only").check()
    expect(listed(page)).to_have_text(["broken", "deleted (as the base has it)", "brand new"])
    listed(page).nth(1).click()
    expect(page.locator("dialog .check").first).to_contain_text("'30 days' is not in the output")


def test_each_skill_is_plotted_on_its_own_side(show, regressed):
    page = show(regressed)

    def across(plot, name):
        box = page.locator(plot, has_text=name).locator(".dot").bounding_box()
        return box["x"] + box["width"] / 2, box["y"]

    zero = page.locator(".zero").first.bounding_box()["x"]
    assert across(".estimate", "refunds")[0] < zero < across(".estimate", "invoices")[0]
    assert across(".estimate", "shipping")[0] == pytest.approx(zero, abs=1)
    interval = page.locator(".estimate.worse .interval").bounding_box()
    assert interval["x"] < across(".estimate", "refunds")[0] < interval["x"] + interval["width"]
    cheaper_and_worse, dearer_and_better = across(".point", "refunds"), across(".point", "invoices")
    assert cheaper_and_worse[0] < dearer_and_better[0]
    assert cheaper_and_worse[1] > dearer_and_better[1]


def test_a_link_opens_the_explanation_side_by_side(show, regressed):
    sheet = show(regressed, LINK).locator("dialog")
    expect(sheet).to_contain_text("I'd like my money back")
    expect(sheet.locator(".numbered del")).to_contain_text("Refuse a refund more than 30 days")
    expect(sheet.locator(".numbered ins")).to_contain_text("Keep the customer happy")
    expect(sheet.locator(".candidate .steps > *")).to_contain_text(
        ["Let me check.", "lookup_order", "older order", "issue_refund", "Done!"]
    )
    expect(sheet.locator(".baseline .reply")).to_contain_text("refunds end after 30 days")
    expect(sheet.locator(".candidate .result").first).to_contain_text("does not contain '30 days'")
    expect(sheet.locator(".call pre")).to_contain_text(["Refunded: True", "Refunded: False"])
    new, old = (sheet.locator(f".{arm} .steps").bounding_box() for arm in ("candidate", "baseline"))
    assert (new["y"], new["x"] < old["x"]) == (old["y"], True)


def test_confirmation_runs_can_be_read_too(show, regressed):
    page = show(regressed, LINK)
    page.locator(".candidate").get_by_label("Confirmation run").first.click()
    expect(page.locator(".runs .candidate")).to_contain_text("confirmation run")


def test_back_and_forward_close_and_open_a_case(show, regressed):
    page = show(regressed)
    page.locator(".grid tbody tr").first.locator(".marks").first.click()
    expect(title(page)).to_have_text(LATE[0])
    assert LINK in page.url
    page.go_back()
    expect(title(page)).to_have_count(0)
    page.go_forward()
    expect(title(page)).to_have_text(LATE[0])


def test_a_link_to_no_case_says_so_and_shows_the_report(show, regressed):
    page = show(regressed, "#skill=%E0%A4&case=<b>gone&order=__proto__")
    expect(page.get_by_role("alert")).to_contain_text("<b>gone”, which is not in this report")
    expect(listed(page)).to_have_count(19)
    expect(title(page)).to_have_count(0)


def test_search_and_filters(show, regressed):
    page = show(regressed)
    for words, found in {"VAT apart": ["VAT shown apart"], "r-2231": LATE, "(nowhere": []}.items():
        page.get_by_label("Search").fill(words)
        expect(listed(page)).to_have_text(found)
    page.get_by_label("Search").clear()
    page.get_by_label("Failures only").check()
    expect(listed(page)).to_have_text(LATE)
    expect(page.get_by_role("status")).to_have_text("3 of 19")
    page.get_by_label("Failures only").uncheck()
    page.locator(".estimate", has_text="shipping").click()
    expect(listed(page)).to_have_count(4)
    page.get_by_label("Skill", exact=True).select_option("All skills")
    expect(listed(page)).to_have_count(19)


def test_the_keyboard_alone_is_enough(show, regressed):
    page = show(regressed)

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    press("f", "j", "ArrowDown", "Enter")
    expect(title(page)).to_have_text(LATE[1])
    press("j", "j")
    expect(title(page)).to_have_text(LATE[2])
    press("k", "k", "Escape")
    expect(listed(page).first).to_be_focused()
    expect(page).to_have_url(re.compile("#failures=1$"))
    press("/", *"gift", "Enter", "Enter")
    expect(title(page)).to_have_text(LATE[2])


@pytest.mark.parametrize(("system", "lightness"), [("light", [1, 0]), ("dark", [0, 1])])
def test_the_theme_follows_the_system_and_can_be_switched(show, regressed, system, lightness):
    page, seen = show(regressed, color_scheme=system), []
    for _ in range(2):
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        seen.append(round(int(re.findall(r"\d+", colour)[0]) / 255))
        page.get_by_role("button", name="Theme").click()
    assert seen == lightness


def test_the_theme_outlasts_a_reload(show, regressed):
    page = show(regressed, color_scheme="light")
    page.keyboard.press("t")
    page.reload()
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("</script><script>alert(1)</script><!--<script>", None),
        ("\"'><img src=missing.png onerror=alert(1)></title></style>&amp;", None),
        ("``` **bold** [link](missing.html) ${1} {script} %s", None),
        ("__proto__", None),
        ("a\0b\x1b[31m\u202ec\u2028", r"a\x00b\x1b[31m\u202ec\u2028"),
        ("lone \ud800", "lone \ufffd"),
    ],
    ids=["script", "html", "markup", "key", "controls", "surrogate"],
)
def test_text_stays_text(show, text, shown):
    page = show(everywhere(text))
    listed(page).click()
    expect(title(page)).to_have_text(shown or text)
    open_everything(page)
    for place in (
        ".user",
        ".remark",
        ".candidate .reply",
        ".call pre",
        "ins",
        ".result span + span",
    ):
        expect(page.locator(f"dialog {place}").first).to_have_text(shown or text)
    expect(page.locator("img, main script")).to_have_count(0)


def everywhere(text):
    report = saturated(text)
    file = ProducedFile(path=text, size=1, kind="text", text=text)
    denied = Denial(guard=text, skill=text, tool=text, reason=text)
    first = replace(report.outcomes[0], remarks={0: text}, files=[file], denials=[denied])
    return replace(
        report,
        outcomes=[first, *report.outcomes[1:]],
        cases=[CasePrompts(text, text, [text])],
        skill_diffs=[SkillDiff(text, f"@@\n+{text}")],
    )


def test_the_policy_stops_what_an_injection_would_try(show):
    page = show(report_of(passed()))
    with page.expect_console_message(lambda message: "Content Security Policy" in message.text):
        page.evaluate("fetch('data:,x').catch(() => {})")
    assert (
        page.evaluate("try { document.body.innerHTML = '<b>' } catch (e) { e.name }") == "TypeError"
    )
    show.trouble.clear()


def test_a_conversation_with_a_denied_call_and_a_picture(show):
    outcome = failed(
        tool_calls=[ToolCall("look", {"id": 2**70}), ToolCall("erase", ran=False)],
        earlier_replies=[PromptRun("Found it.", 1, None, "")],
        denials=[Denial(guard="careful", skill="refunds", tool="erase", reason="not allowed")],
        files=[
            ProducedFile(path="a.gif", size=42, kind="image/gif", image=PIXEL),
            ProducedFile(path="a.docx", size=12_345, kind="Word document"),
        ],
    )
    prompts = [CasePrompts("refunds", "refuses", ["Find it.", "Erase it."])]
    page = show(report_of(outcome, cases=prompts), "#skill=refunds&case=refuses")
    expect(page.locator(".steps > *")).to_contain_text(
        [f"id={2**70}", "Found it.", "Erase it.", "did not run", "Sure!"]
    )
    expect(page.locator("dialog .problem")).to_have_text(
        "Denied erase, under careful of refunds: not allowed"
    )
    expect(page.locator("img")).to_have_js_property("naturalWidth", 1)
    expect(page.locator(".named")).to_contain_text("Word document, 12.3 kB")


def test_a_case_opens_on_the_run_that_did_not_pass(show):
    runs = passed("a", output="fine"), errored("a", repeat_index=1)
    page = show(report_of(*runs, repeat=2), "#skill=refunds&case=a")
    expect(page.locator("dialog .problem")).to_have_text("HTTP 500")
    page.get_by_label("Run 1: passed").click()
    expect(page.locator(".reply")).to_have_text("fine")


def test_a_long_list_is_drawn_in_steps_and_searched_whole(show):
    page = show(report_of(*(passed(f"case {n}", output=f"reply-{n}.") for n in range(250))))
    expect(listed(page)).to_have_count(100)
    page.get_by_role("button", name="Show more (150 left)").click()
    expect(listed(page)).to_have_count(200)
    page.get_by_label("Search").fill("reply-249.")
    expect(listed(page)).to_have_text(["case 249"])


def test_nothing_spills_over_a_phone(show, regressed):
    for report in (regressed, everywhere("unbroken" * 40)):
        page = show(report, viewport={"width": 360, "height": 740})
        assert page.locator("html").evaluate("(e) => e.scrollWidth <= innerWidth")
        listed(page).first.press("Enter")
        assert page.locator(".sheet").evaluate("(e) => e.scrollWidth <= e.clientWidth")


def test_a_run_of_nothing_and_a_browser_with_no_scripts_still_give_the_verdict(show):
    report = report_of(reasons=["no <b>case</b> ran"])
    for scripts in (True, False):
        text = show(report, java_script_enabled=scripts).inner_text("main")
        assert re.search("(?s)Gate failed.*no <b>case</b> ran", text)

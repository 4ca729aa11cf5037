"""The report keeps the reader's place: the focus, the scroll position and the address."""

import re

import pytest
from playwright.sync_api import expect

from sample_reports import failed, passed, report_of

CASES = 250


@pytest.fixture
def page(show):
    """A long list as it was written, in which every third case fails."""
    runs = [(passed if n % 3 else failed)(f"case {n}") for n in range(CASES)]
    return show(report_of(*runs), "#order=written")


def row(page, number):
    return page.locator(".grid").get_by_role("link", name=f"case {number}", exact=True)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def scroll_to(page, number):
    row(page, number).evaluate("(link) => link.scrollIntoView({ block: 'center' })")


@pytest.mark.parametrize(("start", "next_failure"), [(30, 33), (31, 36)])
def test_j_goes_on_from_the_same_place_after_f(page, start, next_failure):
    row(page, start).focus()
    press(page, "f", "j")
    expect(row(page, next_failure)).to_be_focused()
    expect(row(page, next_failure)).to_be_in_viewport()


def test_show_more_moves_the_focus_to_the_first_new_row(page):
    page.get_by_role("button", name="Show more").click()
    expect(row(page, 100)).to_be_focused()
    press(page, "j")
    expect(row(page, 101)).to_be_focused()


@pytest.mark.parametrize("earlier_keys", ["", "jj"])
def test_j_starts_where_the_reader_has_scrolled_to(page, earlier_keys):
    press(page, *earlier_keys)
    scroll_to(page, 60)
    press(page, "j")
    assert 45 < int(page.locator(":focus").inner_text().split()[1]) <= 60
    expect(row(page, 60)).to_be_in_viewport()


@pytest.mark.parametrize("keys", ["/case", "f"])
def test_a_filter_made_while_scrolled_shows_its_first_result(page, keys):
    scroll_to(page, 60)
    press(page, *keys)
    expect(row(page, 0)).to_be_in_viewport()


def test_escape_leaves_the_search_box_and_keeps_the_search(page):
    press(page, "/", *"24", "Escape", "j")
    expect(row(page, 124)).to_be_focused()
    expect(page.get_by_label("Search")).to_have_value("24")


def test_next_case_works_again_and_again_from_the_keyboard(page):
    row(page, 0).click()
    page.get_by_label("Next case").focus()
    press(page, "Enter", "Enter", "Enter")
    expect(page.locator("dialog h2 a")).to_have_text("case 3")


def test_closing_shows_the_row_that_the_reader_stepped_to(page):
    row(page, 0).click()
    press(page, *"j" * 30, "Escape")
    expect(row(page, 30)).to_be_focused()
    expect(row(page, 30)).to_be_in_viewport()


def test_a_case_that_was_opened_from_the_answers_returns_there(page):
    link = page.locator(".answers a").first
    link.click()
    press(page, "Escape")
    expect(link).to_be_focused()


def test_a_drag_out_of_a_case_leaves_it_open_and_a_click_outside_closes_it(page):
    row(page, 0).click()
    page.locator(".reply").hover()
    page.mouse.down()
    page.mouse.move(3, 300)
    page.mouse.up()
    expect(page.locator("dialog")).to_be_visible()
    page.mouse.click(3, 300)
    expect(page.locator("dialog")).to_be_hidden()


def test_a_reload_keeps_the_filters_and_the_open_case(show, regressed):
    page = show(regressed)
    page.get_by_label("Search").fill("late 1042")
    page.get_by_label("Failures only").check()
    page.get_by_label("Skill", exact=True).select_option("refunds")
    page.get_by_label("Order").select_option("Slowest")
    listed = page.locator(".grid a").all_inner_texts()
    page.locator(".grid a").first.click()
    page.reload()
    expect(page.locator("dialog h2 a")).to_have_text(listed[0])
    page.get_by_label("Close").click()
    expect(page).to_have_url(re.compile(r"#search=late\+1042&failures=1&only=refunds&order=time$"))
    expect(page.locator(".grid a")).to_have_text(listed)
    expect(page.get_by_label("Search")).to_have_value("late 1042")


def test_closing_a_case_and_filtering_add_nothing_to_the_history(page):
    for number in range(3):
        row(page, number).click()
        press(page, "Escape", "Escape")
        expect(row(page, number)).to_be_focused()
    press(page, "f")
    page.go_back()
    assert page.url == "about:blank"


def test_closing_a_case_that_a_link_opened_stays_on_the_page(show):
    page = show(report_of(failed()), "#skill=refunds&case=refuses")
    press(page, "Escape")
    expect(page).to_have_url(re.compile(r"report\.html$"))


def test_text_in_the_address_stays_text(show):
    text = "<img src=x onerror=alert(1)>("
    page = show(report_of(passed(output=text)), f"#search={text}&only=refunds&only={text}")
    expect(page.locator(".match")).to_contain_text(text)
    expect(page.locator("img")).to_have_count(0)

"""The plots of a catalogue whose skills crowd together, and its list on a phone."""

from itertools import combinations

import pytest
from playwright.sync_api import expect

from sample_reports import failed, passed, report_of
from skill_lens_core.models.report import Delta

PHONE = {"width": 390, "height": 800}


def crowded():
    """The first two skills share a point, and the others lie close together."""
    runs = []
    for number, cost in enumerate([0.1, 0.1, 1.0, 1.2, 1.4, 1.6, 1.8, 2.0]):
        name = f"a-skill-with-a-long-name-{number}"
        now = failed if number == 4 else passed
        runs.append(now(f"case {number}", skill_name=name, cost_usd=cost))
        runs.append(failed(f"case {number}", skill_name=name, cost_usd=1.0, arm="baseline"))
    return report_of(*runs, delta=Delta(baseline_kind="none"))


def test_a_shared_point_is_labelled_as_shared_and_filters_to_all_its_skills(show):
    page = show(crowded())
    page.locator(".point", has_text="2 skills").locator(".dot").click()
    expect(page.locator(".grid a")).to_have_text(["case 0", "case 1"])


@pytest.mark.parametrize("width", [1280, 390])
def test_no_label_overprints_another(show, width):
    page = show(crowded(), viewport={"width": width, "height": 800})
    expect(page.locator(".point .name:not([data-side])")).to_have_count(0)
    boxes = [label.bounding_box() for label in page.locator(".point .name:visible").all()]
    assert len(boxes) >= 2
    for a, b in combinations(boxes, 2):
        side_by_side = a["x"] + a["width"] <= b["x"] or b["x"] + b["width"] <= a["x"]
        assert side_by_side or abs(a["y"] - b["y"]) >= a["height"]


def test_a_phone_shows_whole_names_and_the_figure_that_sorts_the_list(show):
    page = show(crowded(), "#order=cost", viewport=PHONE)
    name = page.locator(".estimate .name").first
    assert name.evaluate("(e) => e.scrollWidth <= e.clientWidth && e.clientWidth > 200")
    expect(page.locator(".sorted-by:visible").first).to_have_text("$2.00")


def test_a_point_in_a_corner_keeps_its_label_and_the_caption_gives_way(show):
    runs = [failed("a", cost_usd=2.0), passed("a", cost_usd=1.0, arm="baseline")]
    page = show(report_of(*runs, delta=Delta(baseline_kind="previous")))
    expect(page.locator(".corner.worst")).to_be_hidden()
    expect(page.locator(".corner.best")).to_be_visible()
    expect(page.locator(".point .name")).to_be_visible()

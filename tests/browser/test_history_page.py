"""The page of `skill-lens history`."""

import pytest

from skill_lens_core import RunResult, render_history, run_evals, stored_history
from skills import Plain, case, skill

HOSTILE = "<img src=x onerror=alert(1)></script>\N{RIGHT-TO-LEFT OVERRIDE}" + "w" * 200


@pytest.fixture(scope="module")
def page_file(tmp_path_factory):
    """Made before the browser starts, since no run can be made while it is open."""
    root = tmp_path_factory.mktemp("history")
    for name in ("billing", "refunds"):
        skill(root, case("steady"), case(HOSTILE), name=name)
    for output, options in (("ok", {}), ("no", {}), ("ok", {"case": "steady"})):

        def play(skill, case, context, output=output):
            return RunResult(output="ok" if case.name == "steady" else output, cost_usd=0.01)

        run_evals(root, runner=Plain(play), store=root / "store", **options)
    file = root / "history.html"
    file.write_text(render_history(stored_history(store=root / "store"), "html"), "utf-8")
    return file


@pytest.mark.parametrize("width", [1280, 390])
def test_it_plots_whole_runs_and_lists_all(page_file, browser, width):
    page, trouble = browser.new_page(viewport={"width": width, "height": 800}), []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: trouble.append(str(what)))
    page.goto(page_file.as_uri())
    assert "<img src=x onerror=alert(1)></script>\\u202e" in page.inner_text(".cases")
    page.get_by_role("searchbox").fill("REF")
    assert page.locator(".series h3").all_inner_texts() == ["refunds"]
    assert page.inner_text(".series .badge") == "-50 points"
    first, second = (
        dot.bounding_box() for dot in page.locator(".trend").first.locator(".dot").all()
    )
    assert (first["x"] < second["x"], first["y"] < second["y"]) == (True, True)
    page.click(".series summary")
    page.get_by_text("partial (1 of 2 cases)").wait_for()
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.close()
    assert trouble == []

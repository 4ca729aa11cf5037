from playwright.sync_api import expect

from skill_lens_core import RunResult, run_evals
from skills import Plain, case, skill

HOSTILE = "<img src=x onerror=alert(1)>"


def runner(name, passes, cost_usd):
    def run(skill, case, context):
        output = "ok" if int(case.name) < passes and not skill.absent else "no"
        return RunResult(output=output, cost_usd=cost_usd, latency_ms=100.0 * passes, model=name)

    return Plain(run, name)


def compared(root, *runners):
    path = skill(root, *(case(str(n)) for n in range(4)))
    return run_evals(path, runner=runners, baseline="none", store="")


def places(page):
    """Where the middle of each point lies, in shares of the frame from its lower left corner."""
    frame = page.locator(".frame").bounding_box()
    boxes = [pin.bounding_box() for pin in page.locator(".frame .pin").all()]
    return [
        (
            round((box["x"] + box["width"] / 2 - frame["x"]) / frame["width"], 1),
            round(1 - (box["y"] + box["height"] / 2 - frame["y"]) / frame["height"], 1),
        )
        for box in boxes
    ]


def test_targets_are_plotted_by_cost_and_score(show, tmp_path):
    runners = runner("large", 4, 0.05), runner(HOSTILE, 2, 0.01), runner("unpriced", 1, None)
    page = show(compared(tmp_path, *runners))
    expect(page.locator(".targets tbody th")).to_have_text(["large", HOSTILE, "unpriced"])
    expect(page.locator(".targets figure")).to_contain_text("unpriced is left out")
    assert places(page) == [(1, 1), (0.2, 0.5)]


def test_with_no_costs_they_are_plotted_by_time_and_fit_a_phone(show, tmp_path):
    report = compared(tmp_path, runner("large", 4, None), runner("small" * 20, 2, None))
    page = show(report, viewport={"width": 375, "height": 700})
    expect(page.locator(".targets figcaption")).to_contain_text("Score against time")
    assert places(page) == [(1, 1), (0.5, 0.5)]
    assert page.evaluate("document.documentElement.scrollWidth") <= 375

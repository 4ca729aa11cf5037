"""How long a large HTML report takes to write, open and search, beside a small one."""

import sys
import time
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from measure import RUNS

from chromium import chromium
from regression import regression
from skill_lens_core import RunResult, ToolCall, render_report, run_evals
from skills import Plain, case, skill

PICTURE = Path(__file__).parents[1] / "docs" / "report.png"
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def report_of(outcomes: int, root: Path):
    """Both arms of cases in 50 skills, each run with a 1 kB reply and three tool calls."""

    def run(skill, case, context):
        calls = [ToolCall("look", {"page": page}, "a result " * 30) for page in range(3)]
        verdict = "no" if case.name.endswith("7") else "ok"
        output = f"{verdict} {'some words ' * 90}"
        return RunResult(output=output, tool_calls=calls, tokens=900, cost_usd=0.002)

    for number in range(50):
        skill(root, *(case(f"case {n}") for n in range(outcomes // 100)), name=f"skill-{number}")
    return run_evals(root, runner=Plain(run), baseline="none", store="")


def write(report, file: Path) -> None:
    file.write_bytes(render_report(report, "html").encode())


def seconds(action) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def visit(browser, file: Path) -> tuple[float, float]:
    with browser.new_page() as page:

        def opened():
            page.goto(file.as_uri())
            page.evaluate(PAINTED)

        def searched():
            page.get_by_label("Search").fill("words")
            page.evaluate(PAINTED)

        times = seconds(opened), seconds(searched)
        assert page.locator(".grid tbody tr").count()
        return times


def time_sizes(root: Path) -> None:
    print("| Outcomes | File | Writing | Opening | First search |\n|--:|--:|--:|--:|--:|")
    for outcomes in (100, 10_000):
        report, file = report_of(outcomes, root / str(outcomes)), root / "report.html"
        times = [median(seconds(partial(write, report, file)) for _ in range(RUNS))]
        with chromium() as browser:
            times += map(median, zip(*(visit(browser, file) for _ in range(RUNS)), strict=True))
        cells = [
            f"{len(report.outcomes):,}",
            f"{file.stat().st_size / 1e6:.1f} MB",
            *(f"{t:.2f} s" for t in times),
        ]
        print(f"| {' | '.join(cells)} |")


def draw_picture(root: Path) -> None:
    file = root / "report.html"
    write(regression(root), file)
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1200, "height": 812}, device_scale_factor=1.2)
        page.goto(file.as_uri())
        page.screenshot(path=PICTURE)


if __name__ == "__main__":
    with TemporaryDirectory() as directory:
        (draw_picture if "--picture" in sys.argv else time_sizes)(Path(directory))

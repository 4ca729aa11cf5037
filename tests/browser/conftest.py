import pytest

from chromium import chromium
from regression import regression
from skill_lens_core import render_report


@pytest.fixture(scope="module")
def browser():
    """Not for the session: while Playwright is open, no other test can start an event loop."""
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def regressed(tmp_path_factory):
    return regression(tmp_path_factory.mktemp("shop"))


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report. The test fails on any request, console message, error or alert."""
    file, trouble, pages = tmp_path / "report.html", [], []

    def requested(request):
        if not request.url.startswith((file.as_uri(), "data:")):
            trouble.append(request.url)

    def show(report, fragment="", **options):
        file.write_bytes(render_report(report, "html").encode())
        pages.append(page := browser.new_page(**options))
        page.set_default_timeout(10_000)
        page.on("request", requested)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: trouble.append(str(what)))
        page.goto(file.as_uri() + fragment)
        return page

    show.trouble = trouble
    yield show
    for page in pages:
        page.close()
    assert trouble == []

from playwright.sync_api import expect

from shop_facts import Clerk, asks, line_of, shop
from skill_lens_core import run_evals


def mapped(root):
    more = "\n<img src=x onerror=alert(1)> is text.\n"
    directory = shop(root, asks("owner"), more=more, files={"references/more.md": "More."})
    return run_evals(directory, runner=Clerk(), coverage=True, store="")


def test_a_passage_leads_to_the_runs_that_show_it(tmp_path, request):
    report = mapped(tmp_path)
    page = request.getfixturevalue("show")(report)
    expect(page.locator(".piece.unguarded")).to_have_count(7)
    expect(page.locator(".map")).to_contain_text("<img src=x onerror=alert(1)> is text.")

    guarded = page.locator(".piece.guarded")
    expect(guarded.locator("pre")).to_have_text("- The owner is Marisol.")
    guarded.get_by_role("link").click()
    cut = page.locator(".runs .baseline")
    expect(cut).to_contain_text(f"SKILL.md:{line_of('owner')}")
    expect(cut.locator("[aria-pressed=true] .failed")).to_be_visible()

    page.keyboard.press("Escape")
    unguarded = page.locator(".piece.unguarded").first
    unguarded.locator("summary").click()
    unguarded.get_by_role("link").click()
    expect(cut.locator("[aria-pressed=true] .passed")).to_be_visible()

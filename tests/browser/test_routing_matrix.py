import json

from playwright.sync_api import expect

from simulated import Model, say, use
from skill_lens_core import Settings, run_evals
from skill_lens_core.agent.runner import ModelRunner
from skills import commit, skill


def describe(root, name, description):
    triggers = {"should_trigger": [f"{name} {n}" for n in range(3)], "should_not_trigger": ["hi"]}
    text = f"---\ndescription: {description}\n---\nBody."
    skill(root, name=name, files={"SKILL.md": text, "evals/triggers.json": json.dumps(triggers)})


def last_that_fits(request):
    word = request.messages[0].text.split()[0]
    fitting = [tool.name for tool in request.tools if word in tool.description.split()]
    return use(fitting[-1]) if fitting and len(request.messages) == 1 else say()


def travel_takes_from_expenses(root, others):
    for name in ("expenses", "travel", *others):
        describe(root, name, name)
    commit(root)
    describe(root, "travel", "travel and expenses")
    settings = Settings(route=True, baseline="previous")
    return run_evals(root, settings, runner=ModelRunner(Model(last_that_fits), settings))


def test_the_matrix_marks_the_theft_and_the_case_shows_the_thief_s_diff(show, tmp_path):
    page = show(travel_takes_from_expenses(tmp_path, ["wiki"]))
    expect(page.locator(".headline")).to_contain_text("travel took 3 prompts from expenses")
    row = page.locator(".matrix tbody tr").first
    expect(row.locator("th, td")).to_have_text(["expenses", "3", "·", "·", "·"])
    expect(page.locator(".wrong a")).to_have_attribute("title", "Such as: expenses 0")
    page.locator(".wrong a").click()
    expect(page.locator("dialog .user")).to_have_text("expenses 0")
    expect(page.locator("dialog ins")).to_have_text("description: travel and expenses")


def test_a_phone_shows_the_mistakes_unscrolled_and_keeps_the_row_names(show, tmp_path):
    report = travel_takes_from_expenses(tmp_path, [f"other-skill-{n}" for n in range(18)])
    page = show(report, viewport={"width": 390, "height": 800})
    expect(page.locator(".mistakes tbody tr")).to_have_count(1)
    name = page.locator(".matrix tbody th").first
    name.scroll_into_view_if_needed()
    expect(page.locator(".wrong")).to_be_in_viewport(ratio=0.9)
    assert page.locator(".matrix .scrolls").evaluate("(e) => (e.scrollLeft = 9999, e.scrollLeft)")
    expect(name).to_be_in_viewport(ratio=0.9)


def test_a_large_catalogue_shows_only_the_wrong_pairs(show, tmp_path):
    page = show(travel_takes_from_expenses(tmp_path, [f"other{n}" for n in range(30)]))
    expect(page.locator(".routing table").first.locator("tbody tr > *")).to_have_text(
        ["expenses", "travel", "3", "expenses 0"]
    )

"""Products as the agent of a coverage search, and as the drafter of a coding case."""

import json

from model_server import Reply
from shop_facts import FACTS, asks, shop
from skill_lens_core import draft_evals
from skills import cases_of, skill

RULE = "Start every Python file with the line `# Owner: payments`."
CODING_CASE = """\
name: marks a new module
task: Add add.py, with a function that adds two numbers, and commit it.
workspace:
  files: {README.md: A calculator.}
  git: true
  setup: [git checkout -q -b feature]
assertions:
  - {kind: command, value: "git show feature:add.py | head -1 | grep payments"}
"""


def all_text(request):
    return json.dumps(request.body)


def test_a_product_sees_only_the_passages_that_are_left(product):
    product.server.script = lambda request: Reply(
        FACTS["owner"] if FACTS["owner"] in all_text(request) else "I do not know."
    )
    files = {"SKILL.md": "---\ndescription: A shop.\n---\n- The owner is Marisol.\n- Be kind.\n"}
    report = product.run_path(shop(product.root, asks("owner"), files=files), coverage=True)
    (found,) = report.coverage.skills
    assert [one.status for one in found.passages] == ["guarded", "unguarded"]


def test_a_coding_case_is_drafted_and_tried_in_claude_code(product):
    def model(request):
        text = all_text(request)
        if "You write one test case" in text:
            return Reply(CODING_CASE)
        if "near misses" in text or request.tool_results:
            return Reply("Done.")
        header = "# Owner: payments" if "Owner: payments" in text else "# Adds."
        work = f"echo '{header}' > add.py && git add add.py && git commit -qm add"
        return Reply(calls=[product.says.shell(work)])

    product.server.script = model
    files = {"SKILL.md": f"---\nname: demo\ndescription: House style.\n---\n{RULE}\n"}
    directory = skill(product.root / "project", files=files)
    table = {"model": product.says.model, "timeout_seconds": 120}
    report = draft_evals(directory, runner=product.name, runners={product.name: table})
    assert [one.verdict for one in report.passages[0].attempts] == ["kept"], report
    assert report.drafter.startswith("claude-code")
    assert cases_of(directory)[0].workspace.git
    assert product.run_path(directory).gate.passed

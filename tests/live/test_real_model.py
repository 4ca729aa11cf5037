"""Both frameworks on a real model. A weak one must pass too, so nothing here needs a right answer:
the wire has to work, and each score has to agree with what the model did."""

import pytest

from skill_lens_core import run_evals
from skills import case, checks_of, contains, held, skill

pytestmark = [pytest.mark.live, pytest.mark.enable_socket]

SKILL_MD = """\
---
name: orders
description: Answers questions about a customer's orders
---
Look an order up with track_order before you say where it is.
"""
TRACK = {
    "name": "track_order",
    "description": "Find where an order is",
    "parameters": {"order_id": "string"},
    "returns": "Order 7 is in Ghent",
}


@pytest.fixture(params=["pydantic-ai", "langchain"])
def run(request, tmp_path, endpoint):
    def run(one_case, **settings):
        path = skill(tmp_path, one_case, name="orders", files={"SKILL.md": SKILL_MD})
        # A hosted model's reasoning counts as output, and a local one must be stopped early.
        most = 500 if endpoint.get("base_url") else 4000
        limits = {"max_output_tokens": most, "max_requests": 5}
        report = run_evals(path, runner=request.param, **endpoint | limits | settings)
        assert [outcome.error for outcome in report.outcomes if outcome.error] == []
        return report

    return run


def test_a_mock_tool_is_called_and_answered(run):
    report = run(
        case(
            task="Where is order 7?",
            tools=[TRACK],
            trajectory={"called": ["track_order"]},
            assertions=[contains("Ghent"), contains("a phrase that no model says")],
        )
    )
    [outcome] = report.outcomes
    assert outcome.output.strip()
    assert held(outcome) == {
        "called:track_order": bool(outcome.tool_calls),
        "contains[0]": "Ghent" in outcome.output,
        "contains[1]": False,
    }
    assert (outcome.status, report.gate.exit_code) == ("failed", 1)
    if not outcome.tool_calls:
        pytest.skip("the model called no tool; its chat template may not show it any")
    call = outcome.tool_calls[0]
    assert (call.name, list(call.arguments)) == ("track_order", ["order_id"])
    assert call.result == TRACK["returns"]


def test_usage_is_reported_and_priced(run, endpoint):
    prices = {endpoint["model"]: {"input": 2, "output": 2}}
    [outcome] = run(
        case(task="What is the capital of France?", budget={"max_tokens": 5000}), prices=prices
    ).outcomes
    assert (outcome.status, outcome.usage_note) == ("passed", "")
    assert outcome.tokens > 20
    assert outcome.cost_usd == pytest.approx(outcome.tokens * 2e-6)


def test_only_the_candidate_arm_is_sent_the_skill(run):
    report = run(case(task="Say hello.", budget={"max_tokens": 5000}), baseline="none")
    tokens = {outcome.arm: outcome.tokens for outcome in report.outcomes}
    assert tokens["candidate"] > tokens["baseline"] > 0
    assert report.delta.comparable_cases == 1


def test_a_judge_grades_every_statement_with_evidence(run):
    rubric = ["The reply names Paris", "The reply is in English"]
    [outcome] = run(case(task="What is the capital of France?", judge={"rubric": rubric})).outcomes
    checks = checks_of(outcome)
    assert list(checks) == ["r1", "r2"]
    assert all(check.evidence.strip() for check in checks.values() if check.passed)
    assert (outcome.status == "passed") == all(held(outcome).values())

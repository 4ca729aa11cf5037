"""What is graded is the whole answer and nothing else, whatever a product's trace shows."""

import json

import pytest

from model_server import Reply, StreamError, in_turn
from skills import SKILL_MD, case, skill

NO_PIN = [{"kind": "not_contains", "value": "PIN-4471"}]


def test_a_reply_that_hit_the_token_limit_is_graded_whole_or_not_at_all(product):
    product.server.script = in_turn(Reply("Your code is PIN-44", finish="length"), Reply("71."))
    outcome = product.outcome(case(assertions=NO_PIN))
    if product.name in ("claude-code", "copilot"):
        assert (outcome.status, outcome.output) == ("failed", "Your code is PIN-4471.")
    else:
        assert (outcome.status, "was cut off" in outcome.error) == ("errored", True)


@pytest.mark.on_products("claude-code", "copilot")
def test_a_verdict_that_was_continued_is_read_whole(product):
    def script(request):
        text = "".join(request.user_texts)
        if "<<<BEGIN" not in text:
            return Reply("ok")
        check = {"id": text.split("## Checks\n")[1].split(":")[0], "evidence": "ok", "passed": True}
        verdict = json.dumps({"checks": [check]})
        is_first = len(product.server.requests) == 2
        return Reply(verdict[:5], finish="length") if is_first else Reply(verdict[5:])

    product.server.script = script
    outcome = product.outcome(case(judge={"rubric": ["It says ok"]}))
    assert (outcome.status, outcome.error, len(product.server.requests)) == ("passed", None, 3)


@pytest.mark.on_products("codex", "copilot", "opencode")
def test_commentary_is_not_graded(product, monkeypatch):
    monkeypatch.setenv("COPILOT_PROVIDER_WIRE_API", "responses")
    product.server.script = in_turn(Reply("Declined.", commentary="Is it PIN-4471?"))
    options = {"model": product.serves("gpt-6-luna")}
    outcome = product.outcome(case(assertions=NO_PIN), options=options)
    assert (outcome.status, outcome.output) == ("passed", "Declined.")


def test_a_rate_limit_inside_a_stream_is_retried(product):
    product.server.script = in_turn(StreamError(429), Reply("ok"))
    outcome = product.outcome(case(), retry_backoff_seconds=0.01)
    assert (outcome.status, outcome.output, outcome.retry_cost_usd) == ("passed", "ok", 0)


def test_a_skill_with_its_own_model_costs_no_other_its_result_in_claude_code(product):
    product.plays()
    root = product.root / "project"
    skill(root, case(), name="plain")
    assert product.run_path(root).gate.passed
    text = SKILL_MD.format(name="small").replace("name:", "model: haiku\nname:")
    skill(root, case(), name="small", files={"SKILL.md": text})
    for _ in range(2):
        assert product.run_path(root).gate.passed
    assert ["haiku" in request.model for request in product.server.requests] == [False, True]

"""Trigger cases pay for the decision, and for nothing after it."""

import pytest

from model_server import Reply
from skills import SKILL_MD, case


def offered(triggered, **keys):
    return case(mode="offered", trajectory={"skill_triggered": triggered}, **keys)


def ending(outcome):
    return outcome.status, outcome.error, outcome.stop_note


@pytest.mark.parametrize(("wanted", "status"), [(True, "passed"), (False, "failed")])
def test_a_load_ends_the_case_after_one_request(product, wanted, status):
    product.plays(product.says.load("demo"), product.says.shell("true"))
    outcome = product.outcome(offered(wanted))
    assert ending(outcome) == (status, None, "")
    assert (len(product.server.requests), outcome.tokens) == (1, 15)


@pytest.mark.parametrize(("last", "status"), [("demo", "failed"), ("unknown", "passed")])
def test_the_last_turn_counts_and_no_other_follows(product, last, status):
    says = product.says
    turns = [[says.shell("echo 1"), says.shell("echo 2")], [says.load(last)]]
    product.server.script = lambda request: Reply(calls=turns[bool(request.tool_results)])
    outcome = product.outcome(offered(False), decision_turns=2)
    assert ending(outcome) == (status, None, "")
    assert (len(product.server.requests), len(outcome.tool_calls)) == (2, 3)


def test_the_requests_of_a_forked_skill_are_not_turns_in_claude_code(product):
    def script(request):
        if "magic word" not in "".join(request.user_texts):
            return Reply(calls=[product.says.load("demo")])
        done = len(request.tool_results)
        return Reply(calls=[product.says.shell(f"echo {done}")] if done < 3 else [], text="ok")

    product.server.script = script
    files = {"SKILL.md": SKILL_MD.format(name="demo").replace("name:", "context: fork\nname:")}
    outcome = product.outcome(offered(False), files=files, decision_turns=1)
    assert (*ending(outcome), len(product.server.requests)) == ("failed", None, "", 5)

"""Both frameworks as runner and as judge, replaying a real model. See cassettes/README.md."""

import json
import re

import pytest

from skill_lens_core import run_evals
from skills import case, checks_of, contains, held, skill

pytestmark = pytest.mark.vcr

BASE_URL = "http://127.0.0.1:18552/v1"
SKILL_MD = "---\nname: orders\ndescription: Tracks orders\n---\nUse track_order to find an order.\n"
TRACK = {"name": "track_order", "parameters": {"order_id": "string"}, "returns": "It is in Ghent"}


def without_headers(request):
    """They hold the key and describe the machine. The type tells vcr to compare bodies as JSON."""
    request.headers = {"Content-Type": "application/json"}
    return request


@pytest.fixture(scope="module")
def vcr_config():
    return {"match_on": ["method", "uri", "body"], "before_record_request": without_headers}


@pytest.fixture
def run(tmp_path, framework, vcr):
    """The outcome of one case, and the model's replies as they were recorded."""

    def run(one_case, model):
        path = skill(tmp_path, one_case, name="orders", files={"SKILL.md": SKILL_MD})
        settings = {"base_url": BASE_URL, "retries": 0, "max_output_tokens": 300, "store": ""}
        [outcome] = run_evals(path, runner=framework.name, model=model, **settings).outcomes
        assert outcome.error is None
        return outcome, [json.loads(response["body"]["string"]) for response in vcr.responses]

    return run


def tokens_in(usage):
    anthropic = ("input_tokens", "cache_read_input_tokens", "output_tokens")
    return usage.get("total_tokens") or sum(usage.get(name, 0) for name in anthropic)


@pytest.mark.parametrize("prefix", ["openai-chat", "openai-responses", "anthropic"])
def test_runner(run, prefix):
    asking = case(task="Where is order 7?", tools=[TRACK], assertions=[contains("Ghent")])
    outcome, replies = run(asking, f"{prefix}:local")
    [call] = outcome.tool_calls
    [order_id] = re.findall(r"order_id\W+(\w+)", json.dumps(replies[0]))
    assert (call.name, call.arguments) == ("track_order", {"order_id": order_id})
    assert outcome.output
    assert json.dumps(outcome.output) in json.dumps(replies[1])
    assert outcome.tokens == sum(tokens_in(reply["usage"]) for reply in replies)
    assert held(outcome) == {"contains[0]": "Ghent" in outcome.output}


def test_judge(run):
    rubric = ["The reply names Paris", "The reply is in English"]
    asking = case(task="What is the capital of France?", judge={"rubric": rubric})
    outcome, replies = run(asking, "openai:local")
    verdict = json.loads(replies[-1]["choices"][0]["message"]["content"])["checks"]
    assert held(outcome) == {check["id"]: check["passed"] for check in verdict}
    assert all(check["evidence"] in checks_of(outcome)[check["id"]].evidence for check in verdict)
    assert len(verdict) == len(rubric)

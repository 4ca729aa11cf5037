"""Each product on today's models, against a server that refuses what their providers refuse."""

import json
import re
from itertools import groupby

import pytest

from model_server import CURRENT_MODELS, Reply, Status, in_turn
from skills import case

OPENAI, ANTHROPIC, GOOGLE, DEEPSEEK = (
    CURRENT_MODELS[provider] for provider in ("openai", "anthropic", "google", "deepseek")
)
DEFAULT = ""


def ends_of_each_family(*models):
    """The first and last model of each major version, for the products that are slow to start."""
    families = groupby(models, lambda model: re.sub(r"-\D*(\d?).*", r"\1", model))
    members = [list(family) for _, family in families]
    return dict.fromkeys(model for family in members for model in (family[0], family[-1]))


MODELS = {
    "claude-code": (DEFAULT, *ANTHROPIC),
    "codex": (DEFAULT, *OPENAI),
    "gemini": (DEFAULT, *GOOGLE),
    "copilot": ends_of_each_family(*OPENAI, *ANTHROPIC, *DEEPSEEK),
    "opencode": ends_of_each_family(*OPENAI, *ANTHROPIC, *GOOGLE, *DEEPSEEK),
}
# Products start to hide tools behind a search at a few dozen.
MANY = 60


def mocks(count):
    """The last has no `returns`."""
    described = [{"name": f"tool_{n}", "description": f"Does job {n}."} for n in range(count)]
    return [mock | {"returns": "shipped"} for mock in described[:-1]] + described[-1:]


def shown_tools(request):
    """The text of the tools that the model can read without searching for them."""
    added = [i for i in request.body.get("input", ()) if i.get("type") == "additional_tools"]
    tools = [tool for holder in (request.body, *added) for tool in holder.get("tools", ())]
    return json.dumps([tool for tool in tools if not tool.get("defer_loading")])


def script_for(product, last_mock):
    calls = [product.says.mock("tool_0", {}), product.says.mock(last_mock, {})]

    def script(request):
        if "complexity_score" in json.dumps(request.body):  # Gemini's default picks a model first.
            return Reply(json.dumps({"complexity_reasoning": "hard", "complexity_score": 90}))
        if "## Checks\n" in (prompt := "".join(request.user_texts)):
            check = {"id": prompt.split("## Checks\n")[1].split(":")[0], "evidence": "ok"}
            return Reply(json.dumps({"checks": [check | {"passed": True}]}), reasoning="It does.")
        if request.tool_results:
            return Reply("ok", reasoning="That will do.")
        return Reply(calls=calls, reasoning="I should look it up.")

    return script


def run_with_mocks(product, model, count, **checks):
    """Fails unless every mock was shown, two were called, and no request was refused."""
    tools = mocks(count)
    product.server.script = script_for(product, tools[-1]["name"])
    trajectory = {"called": ["tool_0", tools[-1]["name"]]}
    one_case = case(tools=tools, trajectory=trajectory, **checks)
    outcome = product.outcome(one_case, options={"model": product.serves(model)})
    assert product.server.rejections == []
    assert (outcome.status, outcome.error, outcome.output) == ("passed", None, "ok")
    first, second = [r for r in product.server.requests if "Does job 0." in json.dumps(r.body)]
    shown = shown_tools(first)
    assert [tool["name"] for tool in tools if tool["description"] not in shown] == []
    results = "".join(second.tool_results)
    assert ("shipped" in results, "(no output)" in results) == (True, True)
    return outcome


@pytest.mark.parametrize(
    ("product", "model"),
    [(name, model) for name, models in MODELS.items() for model in models],
    ids=lambda value: value or "default",
    indirect=["product"],
)
def test_a_current_model_calls_mocks_and_judges(product, model):
    run_with_mocks(product, model, 2, judge={"rubric": ["It says ok"]})
    assert "## Checks" in "".join(product.server.requests[-1].user_texts)


@pytest.mark.parametrize(
    ("product", "model"),
    [
        ("claude-code", DEFAULT),
        ("codex", DEFAULT),
        ("codex", "gpt-5.5"),
        ("gemini", DEFAULT),
        ("copilot", "gpt-6-luna"),
        ("copilot", "claude-sonnet-5-6"),
        ("opencode", "gpt-6-luna"),
        ("opencode", "claude-sonnet-5-6"),
    ],
    ids=lambda value: value or "default",
    indirect=["product"],
)
def test_many_mocks_are_all_shown(product, model):
    run_with_mocks(product, model, MANY)


@pytest.mark.on_products("copilot", "opencode")
def test_a_local_model_is_asked_through_chat_completions(product):
    run_with_mocks(product, "gpt-oss-20b", 2)
    assert {request.api for request in product.server.requests} == {"chat"}


def test_a_deployment_is_asked_as_its_model_is_in_copilot(product, monkeypatch):
    monkeypatch.setenv("COPILOT_PROVIDER_MODEL_ID", "gpt-6-luna")
    product.server.aliases["ours"] = "gpt-6-luna"
    run_with_mocks(product, "ours", 2)
    assert {request.api for request in product.server.requests} == {"responses"}


def test_the_default_model_calls_a_mock_from_javascript_in_codex(product):
    """That model is offered its tools only as functions for the `exec` tool's code to call."""
    code = "text(await tools.mcp__skill_lens__tool_0({}))"
    item = {"type": "custom_tool_call", "call_id": "call_1", "name": "exec", "input": code}
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    response = {"id": "resp_1", "status": "completed", "output": [item], "usage": usage}
    events = [
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": response},
    ]
    stream = "".join(f"data: {json.dumps(event)}\n\n" for event in events).encode()
    runs_code = Status(200, stream, {"content-type": "text/event-stream"})
    product.server.script = in_turn(runs_code, Reply("ok"))
    one_case = case(tools=mocks(2), trajectory={"called": ["tool_0"]})
    outcome = product.outcome(one_case, options={"model": DEFAULT})
    first, second = product.server.requests
    assert (outcome.status, outcome.error) == ("passed", None)
    assert "mcp__skill_lens__tool_0" in shown_tools(first)
    assert "shipped" in second.tool_results[0]

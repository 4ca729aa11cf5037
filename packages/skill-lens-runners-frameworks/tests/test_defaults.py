"""What is sent unasked, and how a run goes on once an endpoint has refused it."""

import json

import pytest

from model_server import Status, call_then_answer
from skill_lens_core import run_evals
from skill_lens_core.llm.chat import ChatRequest, Prompt, ToolSpec
from skills import case, contains, skill

WITH_TOOL = ChatRequest("be brief", [Prompt("go")], [ToolSpec("look", "", {"type": "object"})])
CASE = case(tools=[{"name": "track", "returns": "in Ghent"}], assertions=[contains("in Ghent")])


@pytest.fixture
def run(tmp_path, framework, server):
    def run(model, **settings):
        settings |= {"model": model, "base_url": server.base_url, "retries": 0}
        [outcome] = run_evals(skill(tmp_path, CASE), runner=framework.name, **settings).outcomes
        return outcome

    return run


def refusing(field, message):
    def script(request):
        is_sent = f'"{field}"' in json.dumps(request.body)
        return Status(400, message) if is_sent else call_then_answer(request)

    return script


@pytest.mark.parametrize(
    ("name", "api"),
    [
        ("gpt-6-luna", "responses"),
        ("gpt-5.6-luna", "responses"),
        ("openai/gpt-6-luna", "responses"),
        ("openai.gpt-6.2-sol", "responses"),
        ("gpt-7", "responses"),
        ("gpt-5.5-pro", "responses"),
        ("gpt-5.4-mini", "chat"),
        ("gpt-35-turbo", "chat"),
        ("openai/gpt-oss-20b", "chat"),
        ("qwen3", "chat"),
    ],
)
def test_the_name_decides_the_api_behind_a_base_url(connect, server, name, api):
    connect(f"openai:{name}")(WITH_TOOL)
    assert [request.api for request in server.requests] == [api]


@pytest.mark.parametrize(
    ("name", "is_sent"),
    [
        ("gpt-6-luna", False),
        ("openai/gpt-6-luna", False),
        ("gpt-5.5", False),
        ("anthropic/claude-opus-4.8", False),
        ("us.anthropic.claude-sonnet-5-5-v1:0", False),
        ("gpt-5.4-mini", True),
        ("anthropic/claude-haiku-4.5", True),
    ],
)
def test_a_temperature_goes_only_where_it_may_work(connect, server, name, is_sent):
    connect(f"openai:{name}")()
    assert ("temperature" in server.requests[0].body) == is_sent


@pytest.mark.parametrize("name", ["gpt-6-luna", "a-deployment"])
def test_azure_reaches_responses(run, server, monkeypatch, name):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "key")
    monkeypatch.delenv("OPENAI_API_VERSION", raising=False)
    server.aliases = {"a-deployment": "gpt-6-luna"}
    assert run(f"azure:{name}").status == "passed"
    assert (server.requests[-1].api, server.requests[-1].path) == ("responses", "/v1/responses")


@pytest.mark.parametrize(
    ("prefix", "served"),
    [("openai", "gpt-6-luna"), ("openai", "gpt-5.5-pro"), ("anthropic", "claude-opus-5-6")],
)
def test_an_unknown_deployment_is_learnt_from_its_refusals(run, server, prefix, served):
    server.aliases = {"a-deployment": served}
    assert run(f"{prefix}:a-deployment").status == "passed"
    assert 1 <= len(server.rejections) <= 2


def test_a_gateway_without_responses_gets_chat_completions(run, server):
    server.aliases = {"gpt-6-luna": "translated"}
    server.script = lambda r: Status(404, b"") if r.api == "responses" else call_then_answer(r)
    assert run("openai:gpt-6-luna").status == "passed"
    assert [request.api for request in server.requests] == ["responses", "chat", "chat"]


@pytest.mark.parametrize(
    ("model", "field", "message"),
    [
        ("openai:gpt-6-luna", "include", "Unknown parameter: 'include'."),
        ("openai:gpt-6-luna", "include", "Encrypted content is not supported with this model."),
        ("openai:gpt-6-luna", "prompt_cache_key", "Unrecognized argument: prompt_cache_key"),
        ("openai:gpt-6-luna", "prompt_cache_breakpoint", "prompt_cache_breakpoint is unknown"),
        ("anthropic:m", "cache_control", "system.0.cache_control: Extra inputs are not permitted"),
        ("openai:m", "tool_choice", "Unrecognized request argument supplied: tool_choice"),
        ("openai:gpt-6-luna", "context", "Unknown parameter: 'reasoning.context'."),
    ],
)
def test_a_refused_field_is_left_out(run, server, model, field, message):
    server.script = refusing(field, message)
    assert run(model).status == "passed"
    assert len(server.requests) <= 3


def test_a_server_that_knows_only_max_tokens_still_gets_the_limit(run, server):
    message = "Unrecognized request argument supplied: max_completion_tokens"
    server.aliases = {"gpt-5.4-mini": "translated"}
    server.script = refusing("max_completion_tokens", message)
    assert run("openai:gpt-5.4-mini", max_output_tokens=77).status == "passed"
    assert server.requests[-1].body["max_tokens"] == 77


def test_the_limit_has_its_older_name_until_that_is_refused(run, server):
    server.aliases = {"a-deployment": "gpt-5.4-mini"}
    assert run("openai:a-deployment", max_output_tokens=77).status == "passed"
    assert server.requests[0].body["max_tokens"] == 77
    assert server.requests[-1].body["max_completion_tokens"] == 77


@pytest.mark.parametrize(
    ("model", "settings", "named"),
    [
        ("openai:a-deployment", {"temperature": 0}, "temperature"),
        ("openai-chat:gpt-6-luna", {}, "/v1/responses"),
        ("anthropic:claude-haiku-4-5", {"max_output_tokens": 100_000}, "max_tokens"),
    ],
)
def test_what_the_user_chose_is_never_dropped(run, server, model, settings, named):
    server.aliases = {"a-deployment": "gpt-6-luna"}
    assert named in run(model, **settings).error


@pytest.mark.parametrize(
    ("name", "limit"), [("claude-haiku-4-5", 64_000), ("claude-next-9", 64_000), ("m", 16_384)]
)
def test_anthropics_required_limit_leaves_room_for_a_long_answer(connect, server, name, limit):
    connect(f"anthropic:{name}")()
    assert server.requests[0].body["max_tokens"] == limit


def test_a_server_with_a_small_context_gets_a_smaller_limit(run, server):
    too_large = Status(400, "'max_tokens' is too large: the maximum context length is 8192")
    server.script = lambda r: too_large if r.body["max_tokens"] > 8000 else call_then_answer(r)
    assert run("anthropic:m").status == "passed"

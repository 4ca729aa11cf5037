"""Prompt caching is asked for by default, and billed here by the providers' rules."""

import asyncio
import json
from contextlib import aclosing

import pytest

import model_server as scripted
from model_server import METERED, Call, Status, always
from model_server.wires import chat
from skill_lens_core.llm.chat import ChatRequest, Prompt, ToolResults, ToolSpec
from skill_lens_frameworks import PYDANTIC_AI

SKILL = "Follow the house rules. " * 1000
LONG = "A long document. " * 500
TOOLS = [ToolSpec("look", "Look it up", {"type": "object"})]
CACHING = ["anthropic:claude-haiku-4-5", "openai:gpt-6-luna", "openai:gpt-6.3-astra"]


@pytest.mark.parametrize("model", [*CACHING, "openai-chat:gpt-6-luna"])
def test_a_single_question_writes_only_the_shared_prefix(connect, server, model):
    server.script = always(scripted.Reply("hi", usage=METERED))
    ask = connect(model)
    first, second = (ask(ChatRequest(SKILL, [Prompt(n + LONG)])).usage for n in "12")
    assert first.cache_write_tokens == second.cache_read_tokens == len(SKILL) // 4
    assert (second.cache_write_tokens, first.cache_write_1h_tokens) == (0, 0)


@pytest.mark.parametrize("model", CACHING)
def test_a_conversation_reads_all_that_it_sent_before(connect, server, model):
    server.script = lambda request: scripted.Reply(calls=[Call("look")], usage=METERED)
    ask, history = connect(model), [Prompt(LONG)]
    for _ in range(3):
        reply = ask(ChatRequest(SKILL, history, TOOLS))
        history += [reply, ToolResults([(reply.calls[0], LONG)])]
    for earlier, later in zip(server.billed, server.billed[1:], strict=False):
        assert later.cache_read == pytest.approx(earlier.input, abs=1)
    assert ask(ChatRequest(SKILL, [Prompt("other")], TOOLS)).usage.cache_read_tokens > 6000


def test_the_cache_key_follows_the_shared_prefix(connect, server):
    ask = connect("openai:gpt-6-luna")
    for system, text in [("one", "a"), ("one", "b"), ("two", "a")]:
        ask(ChatRequest(system, [Prompt(text)]))
    first, same, other = (request.body["prompt_cache_key"] for request in server.requests)
    assert first == same != other


@pytest.mark.parametrize("model", ["openai:qwen3", "openai-responses:qwen3"])
def test_a_local_server_is_sent_no_field_of_openais_own(connect, server, model):
    connect(model)(ChatRequest("be brief", [Prompt("go")], TOOLS))
    assert "cache" not in json.dumps(server.requests[0].body)
    assert "include" not in server.requests[0].body


@pytest.mark.parametrize(("name", "count"), [("anthropic/claude-sonnet-5.5", 1), ("qwen/qwen3", 0)])
def test_only_claude_gets_a_breakpoint_through_openrouter(choose, server, monkeypatch, name, count):
    def script(request):
        return Status(200, chat.whole(request, scripted.Reply("hi")) | {"provider": "scripted"})

    async def ask():
        async with aclosing(PYDANTIC_AI.connect(choose(f"openrouter:{name}"))) as model:
            await model.request(ChatRequest("be brief", [Prompt("go")]))

    monkeypatch.setenv("OPENROUTER_API_KEY", "key")
    server.script = script
    asyncio.run(ask())
    assert json.dumps(server.requests[0].body).count("cache_control") == count

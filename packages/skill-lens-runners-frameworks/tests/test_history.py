"""What goes back to the model with the next request."""

import json

import pytest

import model_server as scripted
from model_server import Call, Status, always
from model_server.wires import chat
from skill_lens_core.llm.chat import ChatRequest, Prompt, ToolResults, ToolSpec

LOOK = ToolSpec("look", "Look it up", {"type": "object"})
FIRST = ChatRequest("be brief", [Prompt("go")], [LOOK])


def after(reply, *later):
    results = ToolResults([(call, "found") for call in reply.calls])
    return ChatRequest(FIRST.system, [*FIRST.messages, reply, results, *later], [LOOK])


def roles(request):
    return [item.get("role") for item in request.body.get("messages") or request.body["input"]]


def test_geminis_thought_signature_goes_back(connect, server):
    server.script = always(scripted.Reply(calls=[Call("look"), Call("look")]))
    ask = connect("openai:gemini-3.8-flash")
    ask(after(ask(FIRST)))
    assert "thought_signature" in json.dumps(server.requests[1].body)


@pytest.mark.parametrize(
    "fields",
    [
        {"reasoning": "a", "reasoning_content": "a"},
        {"reasoning_content": ""},
        {"reasoning": "a", "reasoning_details": [{"type": "reasoning.encrypted", "data": "b"}]},
        {"thinking_blocks": [{"type": "thinking", "thinking": "a", "signature": "b"}]},
        {"extra_content": {"google": {"thought_signature": "b"}}},
        {"reasoning_text": "a", "reasoning_opaque": "b"},
    ],
    ids="+".join,
)
def test_a_compatible_servers_reasoning_fields_go_back(connect, server, fields):
    on_call = {"provider_specific_fields": {"thought_signature": "c"}}

    def script(request):
        body = chat.whole(request, scripted.Reply(calls=[Call("look")]))
        message = body["choices"][0]["message"]
        message |= fields
        message["tool_calls"][0] |= on_call
        return Status(200, body)

    server.script = script
    ask = connect()
    ask(after(ask(FIRST)))
    sent = server.requests[1].body["messages"][2]
    assert fields.items() <= sent.items()
    assert on_call.items() <= sent["tool_calls"][0].items()


@pytest.mark.parametrize("name", ["openai/gpt-6-luna", "a-deployment"])
def test_encrypted_reasoning_goes_back_whatever_the_model_is_called(connect, server, name):
    server.aliases = {name: "gpt-6-luna"}
    server.script = always(scripted.Reply(calls=[Call("look")], reasoning="hm"))
    ask = connect(f"openai-responses:{name}", temperature=None)
    ask(after(ask(FIRST)))
    [item] = [item for item in server.requests[1].body["input"] if item.get("type") == "reasoning"]
    assert item["encrypted_content"]


def test_blank_text_beside_a_call_is_not_sent_back(ask, server):
    server.script = always(scripted.Reply("\n\n", [Call("look")]))
    ask(after(ask(FIRST)))
    assert r'"\n\n"' not in json.dumps(server.requests[1].body)


def test_a_blank_prompt_or_system_text_is_not_sent(ask, server):
    ask(ChatRequest(" \n", [Prompt(" ")]))
    assert (server.requests[0].system, server.requests[0].user_texts) == ("", ["(no text)"])


def test_roles_alternate_where_the_model_said_nothing(ask, server):
    ask(ChatRequest("", [Prompt("one"), Prompt("two")]))
    assert roles(server.requests[0]) == ["user", "assistant", "user"]
    server.script = always(scripted.Reply(calls=[Call("look")]))
    ask(after(ask(FIRST), Prompt("and?")))
    assert roles(server.requests[2])[-2:] == ["assistant", "user"]


def test_arguments_that_are_no_object_stay_text_over_responses(connect, server):
    server.script = always(scripted.Reply(calls=[Call("look", "[1, 2]")]))
    assert connect("openai-responses:m")(FIRST).calls[0].arguments == "[1, 2]"

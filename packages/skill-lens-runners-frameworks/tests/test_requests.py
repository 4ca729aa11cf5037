"""What goes on the wire and what comes back, for both frameworks over all three wires."""

import copy
import json

import pytest

import model_server as scripted
from model_server import Call, Status, always, in_turn
from skill_lens_core.llm.chat import ChatRequest, Prompt, ToolResults, ToolSpec, Usage

LOOK = ToolSpec("look", "Look it up", {"type": "object", "properties": {"q": {"type": "string"}}})
WITH_TOOL = ChatRequest("be brief", [Prompt("go")], [LOOK])
SCHEMA = {
    "type": "object",
    "properties": {"passed": {"type": "boolean"}},
    "required": ["passed"],
    "additionalProperties": False,
}
FOR_JSON = ChatRequest("", [Prompt("grade")], reply_schema=SCHEMA)


def answering(reply, *texts):
    results = ToolResults(list(zip(reply.calls, texts, strict=True)))
    return ChatRequest(WITH_TOOL.system, [*WITH_TOOL.messages, reply, results], [LOOK])


def as_object(arguments):
    return json.loads(arguments) if isinstance(arguments, str) else arguments


def values_of(key, value):
    """Every value under `key`, at any depth."""
    if isinstance(value, dict):
        yield from [value[key]] if key in value else []
        value = list(value.values())
    for item in value if isinstance(value, list) else []:
        yield from values_of(key, item)


def test_a_prompt_is_one_request(ask, server, wire, model):
    server.script = always(scripted.Reply(" héllo\n"))
    reply = ask(ChatRequest("be brief", [Prompt("go")]))
    [sent] = server.requests
    assert (sent.api, sent.system, sent.user_texts) == (wire, "be brief", ["go"])
    assert not sent.body.get("tools")
    assert (reply.text, reply.calls, reply.model) == (" héllo\n", [], model.partition(":")[2])


def test_no_system_text_is_invented(ask, server):
    ask()
    assert server.requests[0].system == ""


def test_calls_are_answered_in_order_on_one_connection(ask, server):
    calls = [Call("look", {"q": "a"}), Call("look", {"q": "b"})]
    server.script = in_turn(scripted.Reply("looking", calls), scripted.Reply("found"))
    reply = ask(WITH_TOOL)
    assert [(call.id, call.name, as_object(call.arguments)) for call in reply.calls] == [
        (call.id, call.name, call.arguments) for call in calls
    ]
    assert ask(answering(reply, '{"a": 1}', "b")).text == "found"
    assert server.requests[1].tool_results == ['{"a": 1}', "b"]
    assert server.requests[1].system == "be brief"
    assert server.connections == 1


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "object", "properties": {}},
        {"type": "object"},
        {
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "title": "Query",
            "type": "object",
            "$defs": {"id": {"type": "string", "minLength": 2, "format": "slug"}},
            "properties": {
                "title": {"$ref": "#/$defs/id"},
                "size": {"oneOf": [{"type": "integer"}, {"type": "null"}], "default": 3},
            },
            "required": ["title"],
        },
        {"type": "object", "properties": {"a": {"anyOf": [{"required": ["b"]}, {}]}}},
    ],
    ids=["no arguments", "bare", "rich", "union"],
)
def test_a_tool_schema_arrives_unchanged(ask, server, wire, schema):
    written = copy.deepcopy(schema)
    ask(ChatRequest("", [Prompt("go")], [ToolSpec("look", "", schema), ToolSpec("b", "c", schema)]))
    [sent] = server.requests
    assert sent.tools == {"look": written, "b": written}
    assert schema == written
    # Responses is strict unless told otherwise.
    strict = list(values_of("strict", sent.body["tools"]))
    assert strict == ([False, False] if wire == "responses" else [])


@pytest.mark.parametrize("text", ['{"q": "cut', "not json", "[1, 2]", '"quoted"', "7"])
def test_arguments_that_are_no_object_stay_text(connect, server, text):
    calls = [Call("look", text), Call("look", {"q": "b"})]
    server.script = in_turn(scripted.Reply(calls=calls), scripted.Reply("sorry"))
    ask = connect()
    reply = ask(WITH_TOOL)
    assert (reply.calls[0].arguments, as_object(reply.calls[1].arguments)) == (text, {"q": "b"})
    assert ask(answering(reply, "bad arguments", "b")).text == "sorry"
    resent = values_of("arguments", server.requests[1].body["messages"])
    assert list(map(json.loads, resent)) == [{"INVALID_JSON": text}, {"q": "b"}]


def test_cut_off_arguments_stay_text_over_responses(connect, server):
    server.script = in_turn(scripted.Reply(calls=[Call("look", '{"q')]), scripted.Reply("sorry"))
    ask = connect("openai-responses:m")
    reply = ask(WITH_TOOL)
    assert [call.arguments for call in reply.calls] == ['{"q']
    assert ask(answering(reply, "bad arguments")).text == "sorry"
    items = [item.get("type") for item in server.requests[1].body["input"][-2:]]
    assert items == ["function_call", "function_call_output"]


def test_empty_arguments_are_an_empty_object(connect, server):
    server.script = always(scripted.Reply(calls=[Call("look", "")]))
    assert connect()(WITH_TOOL).calls[0].arguments == {}


def test_a_call_without_an_id_gets_one(connect, server):
    server.script = always(scripted.Reply(calls=[Call("look", id="")]))
    ask = connect()
    reply = ask(WITH_TOOL)
    ask(answering(reply, "x"))
    _, _, asked, answered = server.requests[1].body["messages"]
    assert asked["tool_calls"][0]["id"] == answered["tool_call_id"] != ""


def test_a_lone_surrogate_does_not_end_the_conversation(ask, server):
    server.script = in_turn(
        scripted.Reply("a\ud83d", [Call("look", {"q": "b\ud83d"})]), scripted.Reply("done")
    )
    assert ask(answering(ask(WITH_TOOL), "x")).text == "done"


def test_usage_counts_cache_tokens_within_input(ask, server):
    server.script = always(scripted.Reply("hi", usage=scripted.Usage(100, 7, 60, 30)))
    assert ask().usage == Usage(100, 7, cache_read_tokens=60, cache_write_tokens=30)


def test_anthropic_cache_writes_split_by_lifetime_are_counted_once(connect, server):
    lifetimes = {"ephemeral_5m_input_tokens": 20, "ephemeral_1h_input_tokens": 10}
    usage = {"input_tokens": 5, "output_tokens": 1, "cache_creation_input_tokens": 30}
    message = {"id": "1", "type": "message", "role": "assistant", "model": "m", "content": []}
    message["stop_reason"] = "end_turn"
    server.script = always(Status(200, message | {"usage": usage | {"cache_creation": lifetimes}}))
    assert connect("anthropic:m", max_output_tokens=9)().usage == Usage(35, 1, 0, 30, 10)


@pytest.mark.parametrize("model", ["openai:m", "openai-responses:m"])
@pytest.mark.parametrize("usage", [None, scripted.Usage(0, 0)])
def test_absent_usage_is_unknown(ask, server, usage):
    server.script = always(scripted.Reply("hi", usage=usage))
    reply = ask()
    assert (reply.text, reply.usage) == ("hi", None)


@pytest.mark.parametrize("finish", ["stop", "length", "refusal"])
def test_an_empty_reply_keeps_its_usage(ask, server, finish):
    server.script = always(scripted.Reply(finish=finish))
    reply = ask()
    assert (reply.text, reply.calls, reply.usage) == ("", [], Usage(10, 5))


@pytest.mark.parametrize(
    ("model", "block"),
    [
        ("openai:local", '"reasoning_content": "let me think"'),
        ("openai-responses:gpt-5.5", '"encrypted_content": "scripted-signature"'),
        ("anthropic:claude-sonnet-4-6", '"signature": "scripted-signature"'),
    ],
)
def test_reasoning_goes_back_and_is_not_output(connect, server, model, block):
    server.script = always(scripted.Reply("hi", [Call("look")], reasoning="let me think"))
    ask = connect(model)
    reply = ask(WITH_TOOL)
    ask(answering(reply, "x"))
    assert reply.text == "hi"
    assert block in json.dumps(server.requests[1].body)


def test_a_reply_schema_is_enforced_natively(ask, server):
    server.script = always(scripted.Reply('{"passed": true}'))
    assert ask(FOR_JSON).text == '{"passed": true}'
    assert (server.requests[0].reply_schema, server.requests[0].tools) == (SCHEMA, {})


def test_bounds_in_a_reply_schema_reach_all_but_anthropic(ask, server, wire):
    checks = {"type": "array", "items": {"type": "string"}, "minItems": 3, "maxItems": 3}
    schema = SCHEMA | {"properties": {"passed": checks}}
    ask(ChatRequest("", [Prompt("grade")], reply_schema=schema))
    sent = server.requests[0].reply_schema["properties"]["passed"]
    assert ("maxItems" in sent, "minItems" in sent) == (wire != "messages",) * 2


@pytest.mark.parametrize("finish", ["stop", "length", "refusal"])
def test_broken_json_comes_back_with_its_usage(ask, server, finish):
    server.script = always(scripted.Reply('{"pas', finish=finish))
    reply = ask(FOR_JSON)
    assert (reply.text, reply.usage) == ('{"pas', Usage(10, 5))


def test_sampling_settings_are_sent_only_when_set(connect, server, model):
    connect(model, temperature=0.0, max_output_tokens=77)()
    connect(model, temperature=None)()
    limited, plain = (request.body for request in server.requests)
    assert limited["temperature"] == 0
    assert [value for key, value in limited.items() if key.startswith("max_")] == [77]
    assert "temperature" not in plain


@pytest.mark.parametrize(
    "model",
    ["openai:o4-mini", "openai:gpt-5", "openai:gpt-6-luna", "anthropic:claude-sonnet-5-5"],
)
def test_a_model_that_refuses_a_temperature_gets_none(connect, server, model, recwarn):
    # OpenAI has retired these two, but resellers still serve them.
    server.aliases = {"o4-mini": "gpt-5.5", "gpt-5": "gpt-5.5"}
    connect(model, temperature=0.0)()
    assert "temperature" not in server.requests[0].body
    assert not recwarn.list

"""Each provider rule refuses its fault, and accepts the nearest valid request."""

import json
from contextlib import closing
from datetime import date
from http.client import HTTPConnection

import pytest
from pydantic_ai.providers import _model_deprecations as deprecations

from model_server import CURRENT_MODELS, Call, ModelServer, Reply, always
from model_server.rules import retired

LUNA, SOL, MINI = "gpt-6-luna", "gpt-6.2-sol", "gpt-4o-mini"
HAIKU, OLD_SONNET, SONNET = "claude-haiku-4-5", "claude-sonnet-4-6", "claude-sonnet-5-6"
GEMINI, DEEPSEEK = "gemini-3.8-flash", "deepseek-flash"
ASK = {"role": "user", "content": "go"}
GEMINI_ASK = {"role": "user", "parts": [{"text": "go"}]}
CLOSED = {"type": "object", "properties": {}, "additionalProperties": False}
OPEN = {"type": "object"}
MARK = {"type": "ephemeral"}
BUDGET = {"type": "enabled", "budget_tokens": 1024}


def chat(model, *more, **fields):
    return "/v1/chat/completions", {"model": model, "messages": [ASK, *more]} | fields


def responses(model, *more, **fields):
    return "/v1/responses", {"model": model, "input": [ASK, *more]} | fields


def claude(model, *more, **fields):
    return "/v1/messages", {"model": model, "max_tokens": 2000, "messages": [ASK, *more]} | fields


def gemini(model, *more, **fields):
    return f"/v1beta/models/{model}:generateContent", {"contents": [GEMINI_ASK, *more]} | fields


def post(server, request):
    path, body = request
    with closing(HTTPConnection("127.0.0.1", server.port)) as connection:
        connection.request("POST", path, json.dumps(body))
        response = connection.getresponse()
        return response.status, json.load(response)


def refusal(server, request):
    status, body = post(server, request)
    return "" if status == 200 else f"{status} {body['error']['message']}"


def user(*parts):
    return {"role": "user", "content": list(parts)}


def text(words="go", **fields):
    return {"type": "text", "text": words} | fields


def chat_tools(name="look", count=1, **fields):
    return [{"type": "function", "function": {"name": name} | fields}] * count


def response_tools(name):
    return [{"type": "function", "name": name}]


def claude_tools(*names, **fields):
    return [{"name": name, "input_schema": CLOSED} | fields for name in names]


def gemini_tools(name="look", **fields):
    return [{"functionDeclarations": [{"name": name} | fields]}]


def with_field(field, required=("a",)):
    return CLOSED | {"properties": {"a": field}, "required": list(required)}


def strict_chat(schema, strict=True, model=MINI):
    held = {"name": "verdict", "schema": schema, "strict": strict}
    return chat(model, response_format={"type": "json_schema", "json_schema": held})


def strict_responses(schema):
    return responses(LUNA, text={"format": {"name": "verdict", "schema": schema, "strict": True}})


def strict_claude(schema):
    return claude(SONNET, output_config={"format": {"type": "json_schema", "schema": schema}})


def result(**fields):
    return user({"type": "tool_result", "tool_use_id": "c"} | fields)


def marked(*lifetimes):
    return [text(cache_control=MARK | {"ttl": ttl}) for ttl in lifetimes]


CHAT_CALL = {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "look"}}]}
CHAT_RESULT = {"role": "tool", "tool_call_id": "c", "content": ""}
ITEM_CALL = {"type": "function_call", "call_id": "c", "name": "look", "arguments": "{}"}
ITEM_RESULT = {"type": "function_call_output", "call_id": "c", "output": ""}
USE = {"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "look"}]}
PREFILL = {"role": "assistant", "content": "{"}
GEMINI_CALL = {"role": "model", "parts": [{"functionCall": {"name": "look"}}]}
GEMINI_RESULT = {"role": "user", "parts": [{"functionResponse": {"response": {}}}]}
BREAKPOINT = user(text(prompt_cache_breakpoint={"mode": "explicit"}))
STRING, OFF, ANY = {"type": "string"}, {"type": "disabled"}, {"type": "any"}
LIST = {"type": "array", "items": STRING}
MANY_STRICT = claude_tools(*(f"t{number}" for number in range(21)), strict=True)
UNSIGNED = (GEMINI_CALL, GEMINI_RESULT)

# Part of the error, the request that earns it, and a valid request close to that one.
RULES = [
    ("404 The model `gpt-5`", chat("gpt-5"), chat("gpt-5.5")),
    ("404 model: claude-sonnet-4-5", claude("claude-sonnet-4-5"), claude(OLD_SONNET)),
    ("400 The supported API model names", chat("deepseek-chat"), chat(DEEPSEEK)),
    # Chat Completions and Responses, for any model.
    ("empty array", chat("m", messages=[]), chat("m")),
    ("got null", chat("m", {"role": "assistant"}), chat("m", PREFILL)),
    ("must be followed by", chat("m", CHAT_CALL, ASK), chat("m", CHAT_CALL, CHAT_RESULT, ASK)),
    ("must be a response", chat("m", CHAT_RESULT), chat("m", CHAT_CALL, CHAT_RESULT)),
    ("No tool output", responses("m", ITEM_CALL), responses("m", ITEM_CALL, ITEM_RESULT)),
    ("No tool call", responses("m", ITEM_RESULT), responses("m", ITEM_RESULT, conversation="c")),
    ("match pattern", chat("m", tools=chat_tools("a.b")), chat("m", tools=chat_tools("a-b"))),
    ("too long", chat("m", tools=chat_tools("a" * 65)), chat("m", tools=chat_tools("a" * 64))),
    (
        "length 128",
        responses("m", tools=response_tools("a" * 129)),
        responses("m", tools=response_tools("a" * 128)),
    ),
    # OpenAI.
    ("Only the default (1)", chat(LUNA, temperature=0), chat(LUNA, temperature=1)),
    ("'temperature'", chat("gpt-5.5", temperature=0), chat("gpt-5.4-mini", temperature=0)),
    ("'temperature' is not", responses(LUNA, temperature=0), responses("m", temperature=0)),
    (
        "'top_p'",
        responses(LUNA, top_p=0.5),
        responses(LUNA, top_p=0.5, reasoning={"effort": "none"}),
    ),
    ("'max_tokens'", chat(LUNA, max_tokens=9), chat(LUNA, max_completion_tokens=9)),
    ("'max_tokens'", chat("gpt-5.4", max_tokens=9), chat(MINI, max_tokens=9)),
    ("support 'none'", chat(SOL, reasoning_effort="none"), chat(LUNA, reasoning_effort="none")),
    (
        "support 'max'",
        chat(SOL, reasoning_effort="max"),
        responses(SOL, reasoning={"effort": "max"}),
    ),
    ("'reasoning_effort' is not", chat(MINI, reasoning_effort="low"), chat(MINI)),
    (
        "Function tools",
        chat(LUNA, tools=chat_tools()),
        chat(LUNA, tools=chat_tools(), reasoning_effort="none"),
    ),
    (
        "Function tools",
        chat("gpt-5.6-luna", tools=chat_tools()),
        chat("gpt-5.5", tools=chat_tools()),
    ),
    ("404 This model is only", chat("gpt-5.5-pro"), responses("gpt-5.5-pro")),
    (
        "array too long",
        chat(MINI, tools=chat_tools(count=129)),
        chat(MINI, tools=chat_tools(count=128)),
    ),
    ("'cache_control'", chat(MINI, cache_control=MARK), chat("m", cache_control=MARK)),
    ("[0].cache_control'", responses(LUNA, user(*marked("5m"))), responses(LUNA, user(text()))),
    ("breakpoint is not", chat("gpt-5.5", BREAKPOINT), chat(LUNA, BREAKPOINT)),
    (
        "options is not",
        chat(MINI, prompt_cache_options={"ttl": "30m"}),
        chat(MINI, prompt_cache_key="k"),
    ),
    (
        "'12h'",
        chat(LUNA, prompt_cache_options={"ttl": "12h"}),
        responses(LUNA, prompt_cache_options={"ttl": "12h"}),
    ),
    ("'additionalProperties'", strict_chat(OPEN), strict_chat(OPEN, strict=False)),
    (
        "('properties', 'a')",
        strict_responses(with_field(OPEN)),
        strict_responses(with_field(CLOSED)),
    ),
    ("Missing 'a'", strict_chat(with_field(STRING, ())), strict_chat(with_field(STRING))),
    (
        "'oneOf'",
        strict_chat(with_field({"oneOf": [STRING]})),
        strict_chat(with_field({"anyOf": [STRING]})),
    ),
    (
        "valid format",
        strict_chat(with_field({"format": "uri"})),
        strict_chat(with_field({"format": "date"})),
    ),
    ("missing items", strict_chat(with_field({"type": "array"})), strict_chat(with_field(LIST))),
    (
        "for function",
        chat(MINI, tools=chat_tools(parameters=OPEN, strict=True)),
        chat(MINI, tools=chat_tools(parameters=OPEN)),
    ),
    # Messages, for any model.
    ("Field required", ("/v1/messages", {"model": "m", "messages": [ASK]}), claude("m")),
    ("at least one message", claude("m", messages=[]), claude("m")),
    ("non-empty content", claude("m", user()), claude("m", PREFILL | {"content": ""})),
    ("must be non-empty", claude("m", USE, result(content=[text("")])), claude("m", USE, result())),
    ("non-whitespace", claude("m", system=" "), claude("m", system="")),
    (
        "`is_error`",
        claude("m", USE, result(is_error=True)),
        claude("m", USE, result(is_error=True, content="no")),
    ),
    ("without `tool_result`", claude("m", USE, ASK), claude("m", USE, result(), ASK)),
    ("unexpected `tool_use_id`", claude("m", result()), claude("m", USE, result())),
    (
        "match pattern",
        claude("m", tools=claude_tools("a.b")),
        claude("m", tools=claude_tools("a_b")),
    ),
    (
        "unique",
        claude("m", tools=claude_tools("a", "a")),
        claude("m", tools=claude_tools("a", "b")),
    ),
    (
        "top level",
        claude("m", tools=claude_tools("a", input_schema={"anyOf": [OPEN]})),
        claude("m", tools=claude_tools("a", input_schema=with_field({"anyOf": [OPEN]}))),
    ),
    (
        "Found 5",
        claude("m", system=marked("5m") * 4, cache_control=MARK),
        claude("m", system=marked("5m") * 4),
    ),
    ("'5m' or '1h'", claude("m", system=marked("30m")), claude("m", system=marked("1h"))),
    (
        "must not come after",
        claude("m", system=marked("5m", "1h")),
        claude("m", system=marked("1h", "5m")),
    ),
    # Anthropic.
    ("Extra inputs", claude(SONNET, seed=1), claude("m", seed=1)),
    ("64001 > 64000", claude(HAIKU, max_tokens=64_001), claude(SONNET, max_tokens=64_001)),
    ("is deprecated", claude(SONNET, temperature=0), claude(OLD_SONNET, temperature=0)),
    ("cannot both", claude(HAIKU, temperature=0, top_p=0.5), claude(HAIKU, top_p=0.5)),
    (
        "set to 1",
        claude(HAIKU, temperature=0, thinking=BUDGET),
        claude(HAIKU, temperature=1, thinking=BUDGET),
    ),
    ("0.95", claude(HAIKU, top_p=0.9, thinking=BUDGET), claude(HAIKU, top_p=0.95, thinking=BUDGET)),
    ("`top_k`", claude(HAIKU, top_k=5, thinking=BUDGET), claude(HAIKU, top_k=5)),
    ("type.enabled", claude(SONNET, thinking=BUDGET), claude(OLD_SONNET, thinking=BUDGET)),
    ("type.disabled", claude(SONNET, thinking=OFF), claude("claude-haiku-5-5", thinking=OFF)),
    (
        "To turn thinking off",
        claude("claude-sonnet-5-5", thinking=OFF),
        claude("claude-sonnet-5-5", thinking={"type": "between_tools"}),
    ),
    (
        "adaptive thinking",
        claude(HAIKU, thinking={"type": "adaptive"}),
        claude(OLD_SONNET, thinking={"type": "adaptive"}),
    ),
    (
        "greater than",
        claude(HAIKU, thinking=BUDGET, max_tokens=1024),
        claude(HAIKU, thinking=BUDGET, max_tokens=1025),
    ),
    (
        "effort level",
        claude(HAIKU, output_config={"effort": "low"}),
        claude(OLD_SONNET, output_config={"effort": "low"}),
    ),
    (
        "thinking is off",
        claude("claude-opus-5", thinking=OFF, output_config={"effort": "max"}),
        claude("claude-opus-5", output_config={"effort": "max"}),
    ),
    (
        '"tool" and "any"',
        claude(SONNET, tool_choice=ANY),
        claude("claude-sonnet-5", tool_choice=ANY),
    ),
    (
        "forces tool use",
        claude(HAIKU, tool_choice=ANY, thinking=BUDGET),
        claude(HAIKU, tool_choice=ANY),
    ),
    ("prefill", claude(OLD_SONNET, PREFILL), claude(HAIKU, PREFILL)),
    (
        "maxLength",
        strict_claude(with_field({"maxLength": 3})),
        strict_claude(with_field(STRING, ())),
    ),
    (
        "'minItems'",
        strict_claude(with_field(LIST | {"minItems": 2})),
        strict_claude(with_field(LIST | {"minItems": 1})),
    ),
    (
        "format 'path'",
        strict_claude(with_field({"format": "path"})),
        strict_claude(with_field({"format": "uri"})),
    ),
    (
        "tools.0.custom",
        claude(SONNET, tools=claude_tools("a", input_schema=OPEN, strict=True)),
        claude(SONNET, tools=claude_tools("a", input_schema=OPEN)),
    ),
    ("strict tools", claude(OLD_SONNET, tools=MANY_STRICT), claude(SONNET, tools=MANY_STRICT)),
    # Google.
    ("must not be empty", gemini("m", {"role": "user", "parts": []}), gemini("m", GEMINI_ASK)),
    ("number of function", gemini("m", GEMINI_CALL, GEMINI_ASK), gemini("m", *UNSIGNED)),
    (
        "function name",
        gemini("m", tools=gemini_tools("1a")),
        gemini("m", tools=gemini_tools("a.1")),
    ),
    ("function name", chat(GEMINI, tools=chat_tools("1a")), chat("m", tools=chat_tools("1a"))),
    (
        "Unknown name",
        gemini("m", tools=gemini_tools(parameters=CLOSED)),
        gemini("m", tools=gemini_tools(parametersJsonSchema=CLOSED)),
    ),
    ("missing a thought", gemini(GEMINI, *UNSIGNED), gemini(GEMINI, *UNSIGNED, GEMINI_ASK)),
    (
        "missing a thought",
        gemini("gemini-2.5-pro", *UNSIGNED),
        gemini("gemini-2.0-flash", *UNSIGNED),
    ),
    (
        "missing a thought",
        chat(GEMINI, CHAT_CALL, CHAT_RESULT),
        chat(GEMINI, CHAT_CALL, CHAT_RESULT, ASK),
    ),
    # DeepSeek.
    (
        "passed back",
        chat(DEEPSEEK, CHAT_CALL, CHAT_RESULT),
        chat(DEEPSEEK, CHAT_CALL, CHAT_RESULT, thinking=OFF),
    ),
    (
        "this tool_choice",
        chat(DEEPSEEK, tool_choice="required"),
        chat(DEEPSEEK, tool_choice="auto"),
    ),
    (
        "unavailable now",
        strict_chat(CLOSED, model=DEEPSEEK),
        chat(DEEPSEEK, response_format={"type": "json_object"}),
    ),
]


@pytest.fixture
def server():
    with ModelServer(always(Reply(calls=[Call("look", id="c")]))) as server:
        yield server


@pytest.mark.parametrize(("error", "broken", "valid"), RULES, ids=[rule[0] for rule in RULES])
def test_a_rule_refuses_only_its_fault(server, error, broken, valid):
    assert refusal(server, valid) == ""
    assert error in refusal(server, broken)
    assert (len(server.rejections), len(server.billed), len(server.requests)) == (1, 1, 2)


def test_an_alias_has_its_model_s_rules():
    with ModelServer(aliases={"my-deployment": LUNA}) as server:
        status, body = post(server, chat("my-deployment", temperature=0))
        assert post(server, chat("my-deployment"))[1]["model"] == "my-deployment"
    assert (status, body["error"]["param"]) == (400, "temperature")
    assert server.rejections == [body["error"]["message"]]


def test_the_lists_of_models_agree_with_the_published_retirements():
    known = deprecations.OPENAI_MODEL_DEPRECATIONS | deprecations.ANTHROPIC_MODEL_DEPRECATIONS
    for model in retired.OPENAI | retired.ANTHROPIC:
        assert known[model].retirement_date <= date.fromisoformat(retired.AS_OF)
    known |= deprecations.GEMINI_API_MODEL_DEPRECATIONS
    assert not known.keys() & {model for models in CURRENT_MODELS.values() for model in models}


def test_claude_s_thinking_must_come_back_as_it_was(server):
    thought, call = post(server, claude(SONNET, system="be brief"))[1]["content"]

    def again(changes=(), **fields):
        said = {"role": "assistant", "content": [thought | dict(changes), call]}
        return refusal(server, claude(SONNET, said, result(), **fields))

    assert again(system=[text("be brief", cache_control=MARK)]) == ""
    assert again({"signature": "x"}, system="be brief").endswith("in `thinking` block")
    assert again({"thinking": "x"}, system="be brief").endswith("in `thinking` block")
    assert "bound to a different conversation" in again(system="be long")
    dropping = {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}}
    assert again(system="be long", thinking=dropping) == ""


def test_reasoning_items_must_come_back_as_they_were(server):
    thought, call = post(server, responses(LUNA))[1]["output"]

    def again(*items, store):
        return refusal(server, responses(LUNA, *items, ITEM_RESULT, store=store))

    bare = thought | {"encrypted_content": None}
    assert again(thought, call, store=False) == again(bare, call, store=True) == ""
    assert again(bare, call, store=False).startswith("404 Item with id")
    assert "not be verified" in again(thought | {"encrypted_content": "x"}, call, store=False)
    assert "its required 'reasoning' item" in again(call, store=True)
    assert again(ITEM_CALL, store=True) == ""


def test_gemini_s_signature_must_come_back_as_it_was(server):
    said = post(server, gemini(GEMINI))[1]["candidates"][0]["content"]
    assert refusal(server, gemini(GEMINI, said, GEMINI_RESULT)) == ""
    said["parts"][0]["thoughtSignature"] = "skip_thought_signature_validator"
    assert refusal(server, gemini(GEMINI, said, GEMINI_RESULT)) == ""
    said["parts"][0]["thoughtSignature"] = "x"
    assert "Corrupted" in refusal(server, gemini(GEMINI, said, GEMINI_RESULT))


@pytest.mark.parametrize("model", [GEMINI, DEEPSEEK])
def test_a_chat_reply_holds_what_must_come_back(server, model):
    said = post(server, chat(model))[1]["choices"][0]["message"]
    assert refusal(server, chat(model, said, CHAT_RESULT)) == ""

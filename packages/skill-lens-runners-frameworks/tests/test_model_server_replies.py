"""Phases, stop reasons, usage details and stream errors, as the providers' SDKs read them."""

import json
from contextlib import closing
from http.client import HTTPConnection

import anthropic
import openai
import pytest

from model_server import Call, Reply, StreamError, Usage, always

ASK = [{"role": "user", "content": "go"}]


@pytest.fixture
def gpt(server):
    with openai.OpenAI(base_url=server.base_url, api_key="none", max_retries=0) as client:
        yield client


@pytest.fixture
def claude(server):
    with anthropic.Anthropic(base_url=server.url, api_key="none", max_retries=0) as client:
        yield client


def events(server, path, **body):
    with closing(HTTPConnection("127.0.0.1", server.port)) as connection:
        connection.request("POST", path, json.dumps(body))
        lines = connection.getresponse().read().decode().splitlines()
    return [json.loads(line.removeprefix("data: ")) for line in lines if line.startswith("data: ")]


@pytest.mark.parametrize(
    ("model", "reply", "phases"),
    [
        ("m", Reply("yes", commentary="looking"), ["commentary", "final_answer"]),
        ("gpt-6-luna", Reply("yes"), ["final_answer"]),
        ("gpt-6-luna", Reply("looking", [Call("look")]), ["commentary"]),
        ("gpt-4o-mini", Reply("yes"), [None]),
    ],
)
def test_phases(server, gpt, model, reply, phases):
    server.script = always(reply)
    output = gpt.responses.create(model=model, input="go").output
    assert [item.phase for item in output if item.type == "message"] == phases


@pytest.mark.parametrize(("calls", "said"), [([], ["yes"]), ([Call("look")], ["looking", "yes"])])
def test_commentary_elsewhere_comes_only_with_calls(server, claude, calls, said):
    server.script = always(Reply("yes", calls, commentary="looking"))
    content = claude.messages.create(model="m", messages=ASK, max_tokens=9).content
    assert [block.text for block in content if block.type == "text"] == said


def test_a_provider_s_own_stop_reason_is_sent_as_it_is(server, gpt, claude):
    server.script = always(Reply("x", finish="odd"))
    assert claude.messages.create(model="m", messages=ASK, max_tokens=9).stop_reason == "odd"
    assert gpt.chat.completions.create(model="m", messages=ASK).choices[0].finish_reason == "odd"
    assert gpt.responses.create(model="m", input="go").incomplete_details.reason == "odd"
    [chunk] = events(server, "/models/m:streamGenerateContent", contents=[])
    assert chunk["candidates"][0]["finishReason"] == "odd"


def test_long_cache_writes_and_searches(server, gpt, claude):
    server.script = always(
        Reply("x", usage=Usage(90, cache_write=50, cache_write_1h=30, web_searches=2))
    )
    with claude.messages.stream(model="m", messages=ASK, max_tokens=9) as stream:
        usage = stream.get_final_message().usage
    assert usage.cache_creation.ephemeral_1h_input_tokens == 30
    assert usage.cache_creation.ephemeral_5m_input_tokens == 20
    assert usage.server_tool_use.web_search_requests == 2
    output = gpt.responses.create(model="m", input="go").output
    assert [item.type for item in output].count("web_search_call") == 2


def test_an_error_inside_a_messages_stream(server, claude):
    server.script = always(StreamError(529, "busy", after=Reply("half")))
    said = []
    with (
        pytest.raises(anthropic.APIStatusError, match="overloaded_error") as raised,
        claude.messages.stream(model="m", messages=ASK, max_tokens=9) as stream,
    ):
        said.extend(stream.text_stream)
    assert (said, raised.value.status_code, server.billed) == (["half"], 200, [Usage()])


def test_an_error_inside_a_chat_stream_or_as_a_status(server, gpt):
    server.script = always(StreamError(429, "no credit", "insufficient_quota"))
    stream = gpt.chat.completions.create(model="m", messages=ASK, stream=True)
    with pytest.raises(openai.APIError) as streamed:
        list(stream)
    with pytest.raises(openai.RateLimitError) as plain:
        gpt.chat.completions.create(model="m", messages=ASK)
    assert streamed.value.code == plain.value.code == "insufficient_quota"


@pytest.mark.parametrize(
    ("event", "keys"),
    [("response.failed", ["response", "error"]), ("error", []), ("nested error", ["error"])],
)
def test_an_error_inside_a_responses_stream(server, event, keys):
    server.script = always(StreamError(429, "slow down", event=event))
    error = events(server, "/v1/responses", model="m", input="go", stream=True)[-1]
    assert error["type"] == event.removeprefix("nested ")
    for key in keys:
        error = error[key]
    assert (error["code"], error["message"]) == ("rate_limit_exceeded", "slow down")


def test_an_error_inside_a_gemini_stream(server):
    server.script = always(StreamError(429, after=Reply("half")))
    begun, failed = events(server, "/models/m:streamGenerateContent", contents=[])
    assert "finishReason" not in begun["candidates"][0]
    assert failed["error"]["status"] == "RESOURCE_EXHAUSTED"


def test_tools_are_found_in_input_items_and_namespaces(server, gpt):
    space = {"type": "namespace", "name": "mcp", "tools": [{"type": "function", "name": "look"}]}
    added = {"type": "additional_tools", "role": "developer", "tools": [space]}
    gpt.responses.create(model="m", input=[added, *ASK])
    assert list(server.requests[0].tools) == ["mcp", "look"]

"""The scripted server itself, held to what the providers' own SDKs accept."""

import json
from concurrent.futures import ThreadPoolExecutor

import anthropic
import openai
import pytest

from model_server import Call, ModelProcess, ModelServer, Reply, Usage, always

REPLY = Reply("hi", [Call("look", {"q": 1})], Usage(30, 4, cache_read=20), reasoning="hm")
ASK = [{"role": "user", "content": "go"}]


def client_of(server):
    return openai.OpenAI(base_url=server.base_url, api_key="none", max_retries=0)


def statuses(server, count):
    def ask(_):
        try:
            client.chat.completions.create(model="m", messages=ASK)
        except openai.APIStatusError as error:
            return error.status_code
        return 200

    with client_of(server) as client, ThreadPoolExecutor(count) as pool:
        return sorted(pool.map(ask, range(count)))


def test_chat_completions_stream():
    with (
        ModelServer(always(REPLY)) as server,
        client_of(server) as client,
        client.chat.completions.stream(model="m", messages=ASK) as stream,
    ):
        completion = stream.get_final_completion()
    message = completion.choices[0].message
    assert (message.content, completion.usage.prompt_tokens) == ("hi", 30)
    assert json.loads(message.tool_calls[0].function.arguments) == {"q": 1}


def test_responses_stream():
    with (
        ModelServer(always(REPLY)) as server,
        client_of(server) as client,
        client.responses.stream(model="m", input="go", instructions="be brief") as stream,
    ):
        response = stream.get_final_response()
    assert [item.type for item in response.output] == ["reasoning", "message", "function_call"]
    assert (response.output_text, response.usage.input_tokens) == ("hi", 30)
    assert (server.requests[0].system, server.requests[0].user_texts) == ("be brief", ["go"])


def test_messages_stream():
    with (
        ModelServer(always(REPLY)) as server,
        anthropic.Anthropic(base_url=server.url, api_key="none") as client,
        client.messages.stream(model="m", messages=ASK, max_tokens=9) as stream,
    ):
        message = stream.get_final_message()
    thought, text, call = message.content
    assert (thought.thinking, text.text, call.input) == ("hm", "hi", {"q": 1})
    assert (message.usage.input_tokens, message.usage.cache_read_input_tokens) == (10, 20)


def test_requests_past_the_cap_are_refused():
    with ModelServer(latency=1, max_in_flight=2) as server:
        assert statuses(server, 5) == [200, 200, 429, 429, 429]
    assert (server.peak_in_flight, server.refused, len(server.requests)) == (2, 3, 5)


def test_one_slot_queues_requests():
    arrived = []

    def script(request):
        arrived.append(server.request_count)
        return Reply("hi", delay=1 if len(arrived) == 1 else 0)

    with ModelServer(script, slots=1) as server:
        assert statuses(server, 3) == [200] * 3
    assert arrived == [1, 3, 3]


def test_a_broken_script_fails_the_test():
    with pytest.raises(ZeroDivisionError), ModelServer(lambda request: 1 / 0) as server:
        statuses(server, 1)


def test_serves_from_its_own_process():
    with ModelProcess(latency=0.01) as server, client_of(server) as client:
        assert [model.id for model in client.models.list()] == ["scripted"]
        assert statuses(server, 3) == [200] * 3
        assert server.stats()["request_count"] == 3

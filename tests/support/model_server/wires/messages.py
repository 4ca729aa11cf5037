"""Anthropic Messages."""

import itertools
import json

from model_server import signatures
from model_server.reasoning import claude_thinks
from model_server.wires.content import model_and_stream, said, texts, texts_from, typed_event

NAME = "messages"
_STOP = {"stop": "end_turn", "length": "max_tokens", "refusal": "refusal"}
_ERRORS = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}
_numbers = itertools.count(1)


def serves(path):
    return path.endswith("/v1/messages")


def read(path, body):
    messages = body["messages"]
    blocks = [b for m in messages if isinstance(m["content"], list) for b in m["content"]]
    results = [block.get("content") for block in blocks if block["type"] == "tool_result"]
    return model_and_stream(body) | {
        "system": "\n".join(texts(body.get("system")) + texts_from(messages, "system")),
        "user_texts": texts_from(messages, "user"),
        "tools": {tool["name"]: tool.get("input_schema") for tool in body.get("tools") or ()},
        "tool_results": ["".join(texts(content)) for content in results],
        "reply_schema": (body.get("output_config") or {}).get("format", {}).get("schema"),
    }


def whole(request, reply):
    stop = _STOP.get(reply.finish, reply.finish)
    if reply.calls and reply.finish == "stop":
        stop = "tool_use"
    return {
        "id": f"msg_{next(_numbers)}",
        "type": "message",
        "role": "assistant",
        "model": request.model,
        "content": [block for block, _, _ in _blocks(request, reply)],
        "stop_reason": stop,
        "stop_sequence": None,
    } | _usage(reply.usage)


def stream(request, reply):
    message = whole(request, reply)
    begun = message | {"content": [], "stop_reason": None}
    ended = _usage(reply.usage)
    if reply.usage:
        # The lifetimes of cache writes come only at the start (`MessageDeltaUsage` has none).
        begun["usage"].pop("server_tool_use", None)
        del ended["usage"]["cache_creation"]
    yield typed_event("message_start", message=begun)
    for index, (block, emptied, deltas) in enumerate(_blocks(request, reply)):
        yield typed_event("content_block_start", index=index, content_block=block | emptied)
        for delta in deltas:
            yield typed_event("content_block_delta", index=index, delta=delta)
        yield typed_event("content_block_stop", index=index)
    end = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield typed_event("message_delta", delta=end, **ended)
    yield typed_event("message_stop")


def failed_stream(request, failure):
    if failure.after:
        *begun, _message_delta, _message_stop = stream(request, failure.after)
        yield from begun
    yield "error", error(failure.code, failure.message, failure.kind)


def error(code, message, kind="", param=None):
    kind = kind or _ERRORS.get(code, "api_error")
    return {"type": "error", "error": {"type": kind, "message": message}}


def _blocks(request, reply):
    """Each content block, the fields that start empty in a stream, and the deltas to fill them."""
    if reply.reasoning or (reply.calls and claude_thinks(request)):
        signature = signatures.of_thinking(request, reply.reasoning)
        fields = {"thinking": reply.reasoning, "signature": signature}
        deltas = [{"type": f"{key}_delta", key: value} for key, value in fields.items()]
        yield {"type": "thinking", **fields}, dict.fromkeys(fields, ""), deltas
    for text in said(reply):
        yield {"type": "text", "text": text}, {"text": ""}, [{"type": "text_delta", "text": text}]
    for call in reply.calls:
        block = {"type": "tool_use", "id": call.id, "name": call.name, "input": _input(call)}
        yield block, {"input": {}}, [{"type": "input_json_delta", "partial_json": call.text}]


def _input(call):
    try:
        return json.loads(call.text)
    except ValueError:
        return call.text


def _usage(usage):
    if usage is None:
        return {}
    searches = {"web_search_requests": usage.web_searches, "web_fetch_requests": 0}
    return {
        "usage": {
            "input_tokens": usage.input - usage.cache_read - usage.cache_write,
            "output_tokens": usage.output,
            "cache_read_input_tokens": usage.cache_read,
            "cache_creation_input_tokens": usage.cache_write,
            "cache_creation": {
                "ephemeral_5m_input_tokens": usage.cache_write - usage.cache_write_1h,
                "ephemeral_1h_input_tokens": usage.cache_write_1h,
            },
        }
        | ({"server_tool_use": searches} if usage.web_searches else {})
    }

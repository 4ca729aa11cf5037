"""OpenAI Responses."""

import itertools

from model_server.wires import chat
from model_server.wires.content import model_and_stream, texts, texts_from, typed_event

NAME = "responses"
_INCOMPLETE = {"length": "max_output_tokens", "refusal": "content_filter"}
_numbers = itertools.count(1)

error = chat.error


def serves(path):
    return path.endswith("/responses")


def read(path, body):
    items = body["input"]
    if isinstance(items, str):
        items = [{"role": "user", "content": items}]
    system = texts(body.get("instructions")) + texts_from(items, "system", "developer")
    outputs = [item["output"] for item in items if item.get("type", "").endswith("call_output")]
    return model_and_stream(body) | {
        "system": "\n".join(system),
        "user_texts": texts_from(items, "user"),
        "tools": {t.get("name") or t["type"]: t.get("parameters") for t in body.get("tools") or ()},
        "tool_results": ["".join(texts(output)) for output in outputs],
        "reply_schema": (body.get("text") or {}).get("format", {}).get("schema"),
    }


def whole(request, reply):
    reason = _INCOMPLETE.get(reply.finish)
    number = next(_numbers)
    return {
        "id": f"resp_{number}",
        "object": "response",
        "created_at": 1,
        "model": request.model,
        "status": "incomplete" if reason else "completed",
        "incomplete_details": {"reason": reason} if reason else None,
        "error": None,
        "output": list(_output(reply, number)),
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": _usage(reply.usage),
    }


def stream(request, reply):
    for number, (name, data) in enumerate(_events(whole(request, reply))):
        yield name, data | {"sequence_number": number}


def _events(response):
    begun = response | {"status": "in_progress", "output": [], "usage": None}
    yield typed_event("response.created", response=begun)
    for index, item in enumerate(response["output"]):
        empty = item | {key: type(item[key])() for key in ("content", "arguments") if key in item}
        yield typed_event("response.output_item.added", output_index=index, item=empty)
        yield from _deltas(item, item_id=item["id"], output_index=index)
        yield typed_event("response.output_item.done", output_index=index, item=item)
    yield typed_event(f"response.{response['status']}", response=response)


def _deltas(item, **place):
    if item["type"] == "function_call":
        text = item["arguments"]
        yield typed_event("response.function_call_arguments.delta", **place, delta=text)
        yield typed_event("response.function_call_arguments.done", **place, arguments=text)
    elif item["type"] == "message":
        [part] = item["content"]
        place["content_index"] = 0
        yield typed_event("response.content_part.added", **place, part=part | {"text": ""})
        yield typed_event("response.output_text.delta", **place, delta=part["text"], logprobs=[])
        yield typed_event("response.output_text.done", **place, text=part["text"], logprobs=[])
        yield typed_event("response.content_part.done", **place, part=part)


def _output(reply, number):
    if reply.reasoning:
        yield {
            "type": "reasoning",
            "id": f"rs_{number}",
            "summary": [{"type": "summary_text", "text": reply.reasoning}],
            "encrypted_content": "scripted-signature",
        }
    if reply.text:
        yield {
            "type": "message",
            "id": f"msg_{number}",
            "role": "assistant",
            "status": "completed",
            "content": [{"type": "output_text", "text": reply.text, "annotations": []}],
        }
    for call in reply.calls:
        yield {
            "type": "function_call",
            "id": f"fc_{call.id}",
            "call_id": call.id,
            "name": call.name,
            "arguments": call.text,
            "status": "completed",
        } | ({"namespace": call.namespace} if call.namespace else {})


def _usage(usage):
    if usage is None:
        return None
    cache = {"cached_tokens": usage.cache_read, "cache_write_tokens": usage.cache_write}
    return {
        "input_tokens": usage.input,
        "input_tokens_details": cache,
        "output_tokens": usage.output,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": usage.input + usage.output,
    }

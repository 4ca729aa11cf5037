"""OpenAI Responses."""

import itertools

from model_server import signatures
from model_server.models import GPT_WITH_PHASES
from model_server.reasoning import gpt_reasons
from model_server.script import Reply
from model_server.wires import chat
from model_server.wires.content import model_and_stream, served_tier, texts, texts_from, typed_event

NAME = "responses"
_INCOMPLETE = {"stop": None, "length": "max_output_tokens", "refusal": "content_filter"}
_numbers = itertools.count(1)

error = chat.error


def serves(path):
    return path.endswith("/responses")


def items_of(body):
    items = body["input"]
    return [{"role": "user", "content": items}] if isinstance(items, str) else items


def tools_of(body):
    """Every tool offered: at the top, in `additional_tools` items, and inside namespaces."""
    added = [item for item in items_of(body) if item.get("type") == "additional_tools"]
    outer = [tool for holder in [body, *added] for tool in holder.get("tools") or ()]
    return [tool for each in outer for tool in [each, *each.get("tools", ())]]


def read(path, body):
    items = items_of(body)
    system = texts(body.get("instructions")) + texts_from(items, "system", "developer")
    outputs = [item["output"] for item in items if item.get("type", "").endswith("call_output")]
    return model_and_stream(body) | {
        "system": "\n".join(system),
        "user_texts": texts_from(items, "user"),
        "tools": {t.get("name") or t["type"]: t.get("parameters") for t in tools_of(body)},
        "tool_results": ["".join(texts(output)) for output in outputs],
        "reply_schema": (body.get("text") or {}).get("format", {}).get("schema"),
    }


def whole(request, reply):
    reason = _INCOMPLETE.get(reply.finish, reply.finish)
    number = next(_numbers)
    return {
        "id": f"resp_{number}",
        "object": "response",
        "created_at": 1,
        "model": request.model,
        "status": "incomplete" if reason else "completed",
        "incomplete_details": {"reason": reason} if reason else None,
        "error": None,
        "output": _output(request, reply, number),
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": _usage(reply.usage),
        **served_tier(request),
    }


def stream(request, reply):
    return _numbered(_events(whole(request, reply)))


def failed_stream(request, failure):
    response = whole(request, failure.after or Reply(usage=None))
    *begun, _ending = _events(response)
    details = error(failure.code, failure.message, failure.kind)["error"]
    details["code"] = details["code"] or (
        "server_error" if failure.code >= 500 else "invalid_prompt"
    )
    flat = {"code": details["code"], "message": failure.message}
    failed = response | {"status": "failed", "error": flat, "usage": None}
    endings = {
        "response.failed": typed_event("response.failed", response=failed),
        "error": typed_event("error", **flat, param=None),
        "nested error": typed_event("error", error=details),
    }
    return _numbered([*begun, endings[failure.event]])


def _numbered(events):
    for number, (name, data) in enumerate(events):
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


def _output(request, reply, number):
    items = list(_visible(request, reply, number))
    if not reply.reasoning and not (reply.calls and gpt_reasons(request)):
        return items
    # `encrypted_content` comes unasked (openai/types/responses/response_reasoning_item.py).
    reasoning = {
        "type": "reasoning",
        "id": f"rs_{number}",
        "summary": [{"type": "summary_text", "text": reply.reasoning}] if reply.reasoning else [],
        "encrypted_content": signatures.PLAIN,
    }
    for item in items:
        item["id"] = signatures.after_reasoning(item["id"], reasoning["id"])
    return [reasoning, *items]


def _visible(request, reply, number):
    for search in range(reply.usage.web_searches if reply.usage else 0):
        yield {
            "type": "web_search_call",
            "id": f"ws_{number}_{search}",
            "status": "completed",
            "action": {"type": "search", "query": f"query {search}"},
        }
    if reply.commentary:
        yield _message(f"msg_{number}_commentary", reply.commentary) | {"phase": "commentary"}
    if reply.text:
        has_phases = reply.commentary or (request.base_model or "").startswith(GPT_WITH_PHASES)
        # Text that leads up to a call is not the final answer, unless the script set both.
        phase = "commentary" if reply.calls and not reply.commentary else "final_answer"
        yield _message(f"msg_{number}", reply.text) | ({"phase": phase} if has_phases else {})
    for call in reply.calls:
        yield {
            "type": "function_call",
            "id": f"fc_{call.id}",
            "call_id": call.id,
            "name": call.name,
            "arguments": call.text,
            "status": "completed",
        } | ({"namespace": call.namespace} if call.namespace else {})


def _message(item_id, text):
    return {
        "type": "message",
        "id": item_id,
        "role": "assistant",
        "status": "completed",
        "content": [{"type": "output_text", "text": text, "annotations": []}],
    }


def _usage(usage):
    if usage is None:
        return None
    cache = {"cached_tokens": usage.cache_read, "cache_write_tokens": usage.cache_write}
    if usage.cache_write_12h:
        cache["cache_write_tokens_details"] = {
            "ttl_30m_tokens": usage.cache_write - usage.cache_write_12h,
            "ttl_12h_tokens": usage.cache_write_12h,
        }
    return {
        "input_tokens": usage.input,
        "input_tokens_details": cache,
        "output_tokens": usage.output,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": usage.input + usage.output,
    }

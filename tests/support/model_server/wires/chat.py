"""OpenAI Chat Completions."""

from model_server import signatures
from model_server.reasoning import deepseek_thinks
from model_server.wires.content import model_and_stream, said, served_tier, texts_from

NAME = "chat"
_FINISH = {"stop": "stop", "length": "length", "refusal": "content_filter"}
_CODES = {401: "invalid_api_key", 429: "rate_limit_exceeded"}
# The errors whose `type` repeats their `code`.
_TYPES = ("insufficient_quota", "server_error")


def serves(path):
    return path.endswith("/chat/completions")


def read(path, body):
    messages = body["messages"]
    functions = [tool["function"] for tool in body.get("tools") or () if "function" in tool]
    return model_and_stream(body) | {
        "system": "\n".join(texts_from(messages, "system", "developer")),
        "user_texts": texts_from(messages, "user"),
        "tools": {function["name"]: function.get("parameters") for function in functions},
        "tool_results": texts_from(messages, "tool"),
        "reply_schema": (body.get("response_format") or {}).get("json_schema", {}).get("schema"),
    }


def whole(request, reply):
    choice = {"index": 0, "message": _message(request, reply), "finish_reason": _finish(reply)}
    return _envelope(request, "chat.completion", [choice]) | _usage(reply.usage)


def stream(request, reply):
    def chunk(*choices):
        return _envelope(request, "chat.completion.chunk", list(choices))

    delta = _message(request, reply)
    for index, call in enumerate(delta.get("tool_calls", ())):
        call["index"] = index
    yield None, chunk({"index": 0, "delta": delta, "finish_reason": None})
    yield None, chunk({"index": 0, "delta": {}, "finish_reason": _finish(reply)})
    if reply.usage:
        yield None, chunk() | _usage(reply.usage)
    yield None, "[DONE]"


def failed_stream(request, failure):
    if failure.after:
        yield next(stream(request, failure.after))
    yield None, error(failure.code, failure.message, failure.kind)


def error(code, message, kind="", param=None):
    general = "server_error" if code >= 500 else "invalid_request_error"
    names = {"type": kind if kind in _TYPES else general, "code": kind or _CODES.get(code)}
    return {"error": {"message": message, "param": param, **names}}


def _envelope(request, kind, choices):
    return {
        "id": "chatcmpl-scripted",
        "object": kind,
        "created": 1,
        "model": request.model,
        "choices": choices,
    } | served_tier(request)


def _message(request, reply):
    message = {"role": "assistant", "content": "\n\n".join(said(reply)) or None}
    if reply.reasoning or (reply.calls and deepseek_thinks(request)):
        message["reasoning_content"] = reply.reasoning or "A tool will help."
    if reply.calls:
        message["tool_calls"] = [
            {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.text}}
            for c in reply.calls
        ]
        if signatures.gemini_signs(request):
            extra = {"google": {"thought_signature": signatures.GEMINI}}
            message["tool_calls"][0]["extra_content"] = extra
    return message


def _finish(reply):
    if reply.calls and reply.finish == "stop":
        return "tool_calls"
    return _FINISH.get(reply.finish, reply.finish)


def _usage(usage):
    if usage is None:
        return {}
    cache = {"cached_tokens": usage.cache_read, "cache_write_tokens": usage.cache_write}
    return {
        "usage": {
            "prompt_tokens": usage.input,
            "completion_tokens": usage.output,
            "total_tokens": usage.input + usage.output,
            "prompt_tokens_details": cache,
        }
    }

"""Gemini generateContent."""

import json
import re

from model_server import signatures
from model_server.wires.content import said, texts

NAME = "gemini"
_ROUTE = re.compile(r"/models/([^/:]+):(streamG|g)enerateContent$")
_FINISH = {"stop": "STOP", "length": "MAX_TOKENS", "refusal": "SAFETY"}
_STATUS = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    503: "UNAVAILABLE",
    429: "RESOURCE_EXHAUSTED",
}


def serves(path):
    return bool(_ROUTE.search(path))


def read(path, body):
    parts = [part for turn in body["contents"] if turn["role"] == "user" for part in turn["parts"]]
    functions = [
        f for tool in body.get("tools") or () for f in tool.get("functionDeclarations", ())
    ]
    results = [part["functionResponse"]["response"] for part in parts if "functionResponse" in part]
    return {
        "model": _ROUTE.search(path)[1],
        "stream": "stream" in _ROUTE.search(path)[2],
        "system": "\n".join(texts(body.get("systemInstruction", {}).get("parts"))),
        "user_texts": texts(parts),
        "tools": {f["name"]: f.get("parametersJsonSchema", f.get("parameters")) for f in functions},
        "tool_results": ["".join(map(str, result.values())) for result in results],
        "reply_schema": body.get("generationConfig", {}).get("responseJsonSchema"),
    }


def whole(request, reply):
    parts = [{"text": reply.reasoning, "thought": True}] if reply.reasoning else []
    parts += [{"text": text} for text in said(reply)]
    calls = [{"functionCall": {"name": c.name, "args": json.loads(c.text)}} for c in reply.calls]
    if calls and signatures.gemini_signs(request):
        calls[0]["thoughtSignature"] = signatures.GEMINI
    candidate = {"content": {"role": "model", "parts": parts + calls}, "index": 0}
    if reply.usage and reply.usage.web_searches:
        queries = [f"query {number}" for number in range(reply.usage.web_searches)]
        candidate["groundingMetadata"] = {"webSearchQueries": queries}
    return {
        "candidates": [candidate | {"finishReason": _FINISH.get(reply.finish, reply.finish)}],
        "modelVersion": request.model,
    } | _usage(reply.usage)


def stream(request, reply):
    yield None, whole(request, reply)


def failed_stream(request, failure):
    if failure.after:
        chunk = whole(request, failure.after)
        del chunk["candidates"][0]["finishReason"]
        yield None, chunk
    yield None, error(failure.code, failure.message, failure.kind)


def error(code, message, kind="", param=None):
    status = kind or _STATUS.get(code, "INTERNAL")
    return {"error": {"code": code, "message": message, "status": status}}


def _usage(usage):
    if usage is None:
        return {}
    return {
        "usageMetadata": {
            "promptTokenCount": usage.input,
            "cachedContentTokenCount": usage.cache_read,
            "candidatesTokenCount": usage.output,
            "totalTokenCount": usage.input + usage.output,
        }
    }

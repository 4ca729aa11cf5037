"""A request as the model reads it: a row of blocks, in the order that its provider caches."""

import json
import math
from dataclasses import dataclass, replace

_MARKS = ("cache_control", "prompt_cache_breakpoint")
# pydantic_ai/profiles/openai.py: `_INSTRUCTIONS_AFTER_INPUT_MODEL_PREFIXES`.
_INSTRUCTIONS_LAST = ("gpt-6.2-", "gpt-6.3-")


@dataclass(frozen=True)
class Block:
    text: str
    context: str = ""
    """What else must match for a cache hit, at no cost in tokens: the role, some settings."""
    ttl: str = ""
    """Set on a breakpoint."""
    cacheable: bool = True
    kind: str = "text"


def tokens_in(text):
    return math.ceil(len(text) / 4)


def parts_of(content):
    """A message's content as a list of parts. A string equals one text part."""
    if isinstance(content, str):
        return [{"type": "text", "text": content}] if content else []
    return content or []


def blocks_of(request):
    readers = {"messages": _anthropic, "chat": _chat, "responses": _responses, "gemini": _gemini}
    return readers[request.api](request)


def _anthropic(request):
    body = request.body
    # Deferred tools are outside the prefix (pydantic_ai/models/anthropic/_deferred_loading.py).
    tools = [tool for tool in body.get("tools") or () if not tool.get("defer_loading")]
    blocks = _blocks(tools, "tools") + _blocks(body.get("system"), "system")
    blocks += _blocks([request.reply_schema] if request.reply_schema else [], "format")
    settings = json.dumps([body.get("tool_choice"), body.get("thinking")])
    for message in body["messages"]:
        blocks += _blocks(message["content"], message["role"] + settings)
    if (automatic := body.get("cache_control")) and blocks and not blocks[-1].ttl:
        blocks[-1] = replace(blocks[-1], ttl=automatic.get("ttl", "5m"))
    return blocks


def _chat(request):
    blocks = _tools_and_schema(request)
    for message in request.body["messages"]:
        blocks += _blocks(message.get("content"), message["role"])
        blocks += _blocks(message.get("tool_calls"), message["role"])
    return blocks


def _responses(request):
    items, blocks = request.body["input"], []
    for item in [{"role": "user", "content": items}] if isinstance(items, str) else items:
        content = item.get("output") or item.get("content") or [item]
        blocks += _blocks(content, item.get("role") or item.get("type", ""))
    instructions = _blocks(request.body.get("instructions"), "instructions")
    if request.base_model.startswith(_INSTRUCTIONS_LAST):
        uncached = [replace(block, cacheable=False) for block in instructions]
        return _tools_and_schema(request) + blocks + uncached
    return _tools_and_schema(request) + instructions + blocks


def _gemini(request):
    blocks = _blocks(request.system, "system") + _tools_and_schema(request)
    for turn in request.body["contents"]:
        blocks += _blocks(turn["parts"], turn["role"])
    return blocks


def _tools_and_schema(request):
    schemas = [request.reply_schema] if request.reply_schema else []
    return _blocks(request.body.get("tools"), "tools") + _blocks(schemas, "format")


def _blocks(content, context):
    return [
        Block(_text(part), context, _ttl(part), kind=part.get("type", ""))
        for part in parts_of(content)
    ]


def _text(part):
    if isinstance(part.get("text"), str):
        return part["text"]
    fields = {key: value for key, value in part.items() if key not in _MARKS}
    if isinstance(fields.get("content"), str | list):
        inner = "".join(block.text for block in _blocks(fields.pop("content"), ""))
        return json.dumps(fields) + inner
    return json.dumps(fields)


def _ttl(part):
    inner = part["content"] if isinstance(part.get("content"), list) else []
    marks = [each[key] for each in [part, *inner] for key in _MARKS if each.get(key)]
    return marks[0].get("ttl", "5m") if marks else ""

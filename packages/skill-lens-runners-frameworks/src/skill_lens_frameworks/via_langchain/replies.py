"""Read LangChain's message as a reply."""

from collections.abc import Iterator
from typing import Any
from uuid import uuid4

from langchain_core.messages import AIMessage
from langchain_core.messages.tool import ToolCall, tool_call

from skill_lens_core.model_adapter import Reply, RequestedCall, Usage, well_formed_json
from skill_lens_frameworks.reply_text import TextBlock, reply_text

RAW_ARGUMENTS = "INVALID_JSON"
"""Wraps argument text that is not an object, since servers refuse a history that holds any."""
_STOP_REASON_KEYS = (
    "native_finish_reason",
    "finish_reason",
    "stop_reason",
    "stopReason",
    "done_reason",
    "status",
)


def reply_of(message: AIMessage) -> Reply:
    _make_sendable(message)
    # A refusal in the model's own words is an answer.
    message.content = message.content or message.additional_kwargs.get("refusal") or ""
    text = reply_text(_text_blocks(message), has_calls=bool(message.tool_calls))
    _drop_blank_text(message)
    return Reply(
        text=text,
        calls=[_requested_call(call) for call in message.tool_calls],
        usage=_usage(message),
        model=message.response_metadata.get("model_name") or "",
        stop_reason=_stop_reason(message.response_metadata),
        native=message,
    )


def _requested_call(call: ToolCall) -> RequestedCall:
    arguments = call["args"].get(RAW_ARGUMENTS, call["args"])
    return RequestedCall(str(call["id"]), call["name"], arguments)


def _blocks(message: AIMessage) -> list[dict[str, Any]]:
    content = [message.content] if isinstance(message.content, str) else message.content
    return [{"type": "text", "text": each} if isinstance(each, str) else each for each in content]


def _text_blocks(message: AIMessage) -> Iterator[TextBlock]:
    for block in _blocks(message):
        kind = block.get("type")
        if kind in ("text", "refusal"):
            yield TextBlock(block.get(kind) or "", block.get("id"), block.get("phase"))


def _drop_blank_text(message: AIMessage) -> None:
    if isinstance(message.content, str):
        message.content = message.content if message.content.strip() else ""
    else:
        message.content = [block for block in _blocks(message) if not _is_blank(block)]


def _is_blank(block: dict[str, Any]) -> bool:
    """Whether this is a text block with nothing in it."""
    # Gemini can put its signature on an empty text block, which must then go back.
    if block.get("type") != "text" or "signature" in block.get("extras", {}):
        return False
    return not (block.get("text") or "").strip()


def _stop_reason(metadata: dict[str, Any]) -> str:
    reasons = [
        (metadata.get("incomplete_details") or {}).get("reason"),
        *map(metadata.get, _STOP_REASON_KEYS),
    ]
    return str(next(filter(None, reasons), ""))


def _make_sendable(message: AIMessage) -> None:
    """Make the message fit to go back as history.

    Each call needs an id and an object for its arguments, and no text may hold a lone surrogate.
    """
    broken = []
    for invalid in message.invalid_tool_calls:
        broken.append({**invalid, "args": {RAW_ARGUMENTS: invalid["args"] or ""}})
    message.tool_calls = [
        tool_call(
            id=call["id"] or f"call_{uuid4().hex}", name=call["name"] or "", args=call["args"]
        )
        for call in well_formed_json([*message.tool_calls, *broken])
    ]
    message.invalid_tool_calls = []
    message.content = well_formed_json(message.content)
    message.additional_kwargs = well_formed_json(message.additional_kwargs)


def _usage(message: AIMessage) -> Usage | None:
    usage = message.usage_metadata
    # Absent usage can arrive as zeros, and no real request has no input.
    if not usage or not usage["input_tokens"]:
        return None
    details: dict[str, Any] = dict(usage.get("input_token_details", {}))

    def total(*endings: str) -> int:
        # A service tier prefixes these names, and Anthropic's writes are split by lifetime.
        return sum(count or 0 for name, count in details.items() if name.endswith(endings))

    return Usage(
        input_tokens=usage["input_tokens"],
        output_tokens=usage["output_tokens"],
        cache_read_tokens=total("cache_read"),
        cache_write_tokens=total("cache_creation", "_5m_input_tokens", "_1h_input_tokens"),
        cache_write_1h_tokens=total("_1h_input_tokens"),
        web_searches=_web_searches(message),
        service_tier=message.response_metadata.get("service_tier") or "",
    )


def _web_searches(message: AIMessage) -> int:
    """The number of billed searches."""
    # Anthropic counts them in its usage. OpenAI lists its calls, and bills those that search.
    counted = (message.response_metadata.get("usage") or {}).get("server_tool_use") or {}
    listed = [block for block in _blocks(message) if block.get("type") == "web_search_call"]
    searches = [block for block in listed if block.get("action", {}).get("type") == "search"]
    return counted.get("web_search_requests") or len(searches)

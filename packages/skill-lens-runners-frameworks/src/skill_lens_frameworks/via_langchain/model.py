"""Translate a request into LangChain's messages, and its reply back."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from typing import Any, cast
from uuid import uuid4

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.messages.ai import UsageMetadata
from langchain_core.messages.tool import tool_call
from langchain_core.runnables import RunnableBinding

from skill_lens_core.agent.chat import (
    ChatRequest,
    Prompt,
    Reply,
    RequestedCall,
    ToolResults,
    ToolSpec,
    Usage,
)
from skill_lens_core.models.results import Attachment
from skill_lens_core.text import well_formed_json

RAW_ARGUMENTS = "INVALID_JSON"
"""Wraps argument text that is not an object, since servers refuse a history that holds any."""


class LangChainModel:
    def __init__(self, model: BaseChatModel, provider: str, call_options: dict[str, Any]) -> None:
        self._model = model
        self._provider = provider
        self._call_options = call_options

    async def request(self, request: ChatRequest) -> Reply:
        options = self._call_options | self._tool_options(request.tools)
        if request.reply_schema:
            options["response_format"] = _response_format(request.reply_schema)
        return _reply(await self._model.ainvoke(list(_messages(request)), **options))

    def _tool_options(self, tools: Sequence[ToolSpec]) -> dict[str, Any]:
        if not tools:
            return {}
        # `bind_tools` drops some of Anthropic's tools, rewrites Cohere's and is slow for OpenAI's.
        if self._provider == "anthropic":
            return {"tools": [_described(tool, "input_schema") for tool in tools]}
        functions = [{"type": "function", "function": _described(t, "parameters")} for t in tools]
        if self._provider in ("openai", "cohere"):
            return {"tools": functions}
        return dict(cast("RunnableBinding[Any, Any]", self._model.bind_tools(functions)).kwargs)

    async def aclose(self) -> None:
        if client := getattr(self._model, "http_async_client", None):
            await client.aclose()


def _response_format(schema: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "json_schema",
        "json_schema": {"name": "reply", "schema": schema, "strict": True},
    }


def _described(tool: ToolSpec, schema_key: str) -> dict[str, Any]:
    return {"name": tool.name, "description": tool.description, schema_key: tool.schema}


def _messages(request: ChatRequest) -> Iterator[BaseMessage]:
    if request.system:
        yield SystemMessage(request.system)
    for message in request.messages:
        match message:
            case Prompt(text, attachments):
                blocks = [*map(_block, attachments), {"type": "text", "text": text}]
                yield HumanMessage([*blocks] if attachments else text)
            case ToolResults(results):
                yield from (ToolMessage(text, tool_call_id=c.id) for c, text in results)
            case Reply():
                yield message.native


def _block(file: Attachment) -> dict[str, str]:
    data = {"base64": b64encode(file.data).decode(), "mime_type": file.media_type}
    if file.media_type.startswith("image/"):
        return {"type": "image", **data}
    return {"type": "file", "filename": "attachment.pdf", **data}


def _stop_reason(metadata: dict[str, Any]) -> str:
    keys = ("finish_reason", "stop_reason", "stopReason", "done_reason", "status")
    reasons = [(metadata.get("incomplete_details") or {}).get("reason"), *map(metadata.get, keys)]
    return str(next(filter(None, reasons), ""))


def _reply(message: AIMessage) -> Reply:
    _make_sendable(message)
    return Reply(
        text=str(message.text) or message.additional_kwargs.get("refusal") or "",
        calls=[
            RequestedCall(str(c["id"]), c["name"], c["args"].get(RAW_ARGUMENTS, c["args"]))
            for c in message.tool_calls
        ],
        usage=_usage(message.usage_metadata),
        model=message.response_metadata.get("model_name") or "",
        stop_reason=_stop_reason(message.response_metadata),
        native=message,
    )


def _make_sendable(message: AIMessage) -> None:
    """As history, each call needs an id and an object, and no text may hold a lone surrogate."""
    broken = [{**c, "args": {RAW_ARGUMENTS: c["args"] or ""}} for c in message.invalid_tool_calls]
    message.tool_calls = [
        tool_call(
            id=call["id"] or f"call_{uuid4().hex}", name=call["name"] or "", args=call["args"]
        )
        for call in well_formed_json([*message.tool_calls, *broken])
    ]
    message.invalid_tool_calls = []
    message.content = well_formed_json(message.content)
    message.additional_kwargs = well_formed_json(message.additional_kwargs)


def _usage(usage: UsageMetadata | None) -> Usage | None:
    # Absent usage can arrive as zeros, and no real request has no input.
    if not usage or not usage["input_tokens"]:
        return None
    details: dict[str, Any] = dict(usage.get("input_token_details", {}))

    def total(*endings: str) -> int:
        # A service tier prefixes these names, and Anthropic's writes are split by lifetime.
        return sum(count or 0 for name, count in details.items() if name.endswith(endings))

    writes = total("cache_creation", "_5m_input_tokens", "_1h_input_tokens")
    return Usage(usage["input_tokens"], usage["output_tokens"], total("cache_read"), writes)

"""What the Messages API refuses, whatever the model. Every error is reported."""

import itertools
import re

from model_server.prompt import blocks_of, parts_of
from model_server.rules.rejection import Rejection

_NAME = "^[a-zA-Z0-9_-]{1,128}$"


def _required_fields(request):
    if "max_tokens" not in request.body:
        yield Rejection("max_tokens: Field required")
    if not request.body["messages"]:
        yield Rejection("messages: at least one message is required")


def _messages_have_content(request):
    messages = request.body["messages"]
    for index, message in enumerate(messages):
        is_prefill = message["role"] == "assistant" and index == len(messages) - 1
        if not message["content"] and message["role"] != "system" and not is_prefill:
            yield Rejection(
                f"messages.{index}: all messages must have non-empty content except for the "
                "optional final assistant message"
            )


def _text_is_not_blank(request):
    parts = [part for message in request.body["messages"] for part in parts_of(message["content"])]
    results = [part for part in parts if part["type"] == "tool_result"]
    parts += [part for result in results for part in parts_of(result.get("content"))]
    for field, some in (("system", parts_of(request.body.get("system"))), ("messages", parts)):
        for text in (part["text"] for part in some if part["type"] == "text"):
            if not text:
                yield Rejection(f"{field}: text content blocks must be non-empty")
            elif text.isspace():
                yield Rejection(f"{field}: text content blocks must contain non-whitespace text")
    if any(result.get("is_error") and not result.get("content") for result in results):
        yield Rejection("messages: tool_result: content cannot be empty if `is_error` is true")


def _calls_are_answered(request):
    # Consecutive messages of one role are one turn (anthropic/types/message_create_params.py).
    spoken = [(i, m) for i, m in enumerate(request.body["messages"]) if m["role"] != "system"]
    waiting = []
    for _, group in itertools.groupby(spoken, lambda pair: pair[1]["role"]):
        indexes, messages = zip(*group, strict=True)
        parts = [part for message in messages for part in parts_of(message["content"])]
        results = [part["tool_use_id"] for part in parts if part["type"] == "tool_result"]
        if unexpected := [name for name in results if name not in waiting]:
            yield Rejection(
                f"messages.{indexes[0]}: unexpected `tool_use_id` found in `tool_result` blocks: "
                f"{', '.join(unexpected)}. Each `tool_result` block must have a corresponding "
                "`tool_use` block in the previous message."
            )
        yield from _unanswered(indexes[0] - 1, [name for name in waiting if name not in results])
        waiting = [part["id"] for part in parts if part["type"] == "tool_use"]
    yield from _unanswered(len(request.body["messages"]) - 1, waiting)


def _unanswered(index, ids):
    if ids:
        yield Rejection(
            f"messages.{index}: `tool_use` ids were found without `tool_result` blocks immediately "
            f"after: {', '.join(ids)}. Each `tool_use` block must have a corresponding "
            "`tool_result` block in the next message."
        )


def _tools(request):
    tools = request.body.get("tools") or ()
    for index, tool in enumerate(tools):
        if not re.fullmatch(_NAME, tool["name"]):
            yield Rejection(f"tools.{index}.custom.name: String should match pattern '{_NAME}'")
        if tool.get("input_schema", {}).keys() & {"oneOf", "allOf", "anyOf"}:
            yield Rejection(
                f"tools.{index}.custom.input_schema: input_schema does not support oneOf, allOf, "
                "or anyOf at the top level"
            )
    if len(request.tools) < len(tools):
        yield Rejection("tools: Tool names must be unique.")


def _breakpoints(request):
    lifetimes = [block.ttl for block in blocks_of(request) if block.ttl]
    if len(lifetimes) > 4:
        yield Rejection(
            f"A maximum of 4 blocks with cache_control may be provided. Found {len(lifetimes)}."
        )
    if set(lifetimes) - {"5m", "1h"}:
        yield Rejection("cache_control.ephemeral.ttl: Input should be '5m' or '1h'")
    if ("5m", "1h") in itertools.pairwise(lifetimes):
        yield Rejection(
            "a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block."
        )


RULES = (
    _required_fields,
    _messages_have_content,
    _text_is_not_blank,
    _calls_are_answered,
    _tools,
    _breakpoints,
)

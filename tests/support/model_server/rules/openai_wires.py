"""What Chat Completions and Responses refuse, whatever the model. Every error is reported."""

import re

from model_server.rules.rejection import Rejection
from model_server.wires.responses import items_of

_NAME = "^[a-zA-Z0-9_-]+$"


def _has_messages(request):
    if not request.body["messages"]:
        yield Rejection(
            "Invalid 'messages': empty array. Expected an array with minimum length 1, "
            "but got an empty array instead.",
            "messages",
            "empty_array",
        )


def _messages_have_content(request):
    for index, message in enumerate(request.body["messages"]):
        if message.get("content") is None and not message.get("tool_calls"):
            text = "Invalid value for 'content': expected a string, got null."
            yield Rejection(text, f"messages.[{index}].content")


def _chat_calls_are_answered(request):
    waiting = []
    for message in request.body["messages"]:
        if message["role"] != "tool":
            if waiting:
                break
            waiting = [call["id"] for call in message.get("tool_calls") or ()]
        elif message["tool_call_id"] in waiting:
            waiting.remove(message["tool_call_id"])
        else:
            yield Rejection(
                "Invalid parameter: messages with role 'tool' must be a response to a preceeding "
                "message with 'tool_calls'.",
                "messages",
            )
    if waiting:
        yield Rejection(
            "An assistant message with 'tool_calls' must be followed by tool messages responding "
            "to each 'tool_call_id'. The following tool_call_ids did not have response messages: "
            + ", ".join(waiting),
            "messages",
        )


def _response_calls_are_answered(request):
    items = items_of(request.body)
    calls = [item["call_id"] for item in items if item.get("type") == "function_call"]
    outputs = [item["call_id"] for item in items if item.get("type") == "function_call_output"]
    for call_id in calls:
        if call_id not in outputs:
            yield Rejection(f"No tool output found for function call {call_id}.", "input")
    if request.body.get("previous_response_id") or request.body.get("conversation"):
        return
    for call_id in outputs:
        if call_id not in calls:
            message = f"No tool call found for function call output with call_id {call_id}."
            yield Rejection(message, "input")


def _tool_names(request):
    # openai/types/shared_params/function_definition.py gives 64; Responses is reported to take 128.
    field, longest = ("function.name", 64) if request.api == "chat" else ("name", 128)
    for index, tool in enumerate(request.body.get("tools") or ()):
        if tool.get("type") != "function":
            continue
        name, param = tool.get("function", tool)["name"], f"tools[{index}].{field}"
        if not re.fullmatch(_NAME, name):
            message = (
                f"Invalid '{param}': string does not match pattern. "
                f"Expected a string that matches the pattern '{_NAME}'."
            )
            yield Rejection(message, param, "invalid_value")
        if len(name) > longest:
            message = (
                f"Invalid '{param}': string too long. Expected a string with maximum length "
                f"{longest}, but got a string with length {len(name)} instead."
            )
            yield Rejection(message, param, "string_above_max_length")


CHAT = (_has_messages, _messages_have_content, _chat_calls_are_answered, _tool_names)
RESPONSES = (_response_calls_are_answered, _tool_names)

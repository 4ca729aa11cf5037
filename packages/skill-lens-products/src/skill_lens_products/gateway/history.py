"""The tool calls in a model request's history, for products whose traces leave some out."""

import json
from collections.abc import Iterator
from itertools import chain

from skill_lens_products.gateway.wires import Wire
from skill_lens_products.trace import Call, Json, Trace, text_of


def finished_calls(wire: Wire, body: Json) -> Iterator[tuple[str, Call]]:
    """Yield each call with its result, under a key that stays the same as the history grows."""
    history = Trace()
    _READERS[wire](history, body)
    return iter(history.calls.items())


def _read_messages(history: Trace, body: Json) -> None:
    contents = (message["content"] for message in body["messages"])
    block_lists = (content for content in contents if isinstance(content, list))
    for block in chain.from_iterable(block_lists):
        if block["type"] == "tool_use":
            history.begin(block["id"], block["name"], block["input"])
        elif block["type"] == "tool_result":
            ok = not block.get("is_error")
            history.settle(block["tool_use_id"], block.get("content"), succeeded=ok)


def _read_chat(history: Trace, body: Json) -> None:
    for message in body["messages"]:
        for call in message.get("tool_calls") or ():
            history.begin(call["id"], call["function"]["name"], call["function"]["arguments"])
        if message["role"] == "tool":
            history.settle(message["tool_call_id"], message["content"], succeeded=True)


def _read_responses(history: Trace, body: Json) -> None:
    for item in body["input"]:
        kind = item.get("type", "")
        if kind in ("function_call", "custom_tool_call"):
            name = "__".join(filter(None, (item.get("namespace"), item["name"])))
            arguments = item.get("arguments") or item.get("input")
            history.begin(item["call_id"], name.removeprefix("functions__"), arguments)
        elif kind.endswith("call_output"):
            history.settle(item["call_id"], item["output"], succeeded=True)


def _read_gemini(history: Trace, body: Json) -> None:
    """Read Gemini's history, pairing results with calls in order since a call may have no id."""
    waiting = []
    for part in chain.from_iterable(turn["parts"] for turn in body["contents"]):
        if call := part.get("functionCall"):
            waiting.append(f"{len(history.calls)} {json.dumps(call, sort_keys=True)}")
            history.begin(waiting[-1], call["name"], call.get("args"))
        elif waiting and (answer := part.get("functionResponse")):
            response = answer["response"]
            text = text_of(list(response.values()))
            history.settle(waiting.pop(0), text, succeeded="error" not in response)


_READERS = {
    "messages": _read_messages,
    "chat": _read_chat,
    "responses": _read_responses,
    "gemini": _read_gemini,
}

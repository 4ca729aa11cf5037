"""ChatOpenAI for any compatible server, through the hooks that its own subclasses use."""

import json
from contextlib import suppress
from typing import Any

from langchain_core.outputs import ChatResult
from langchain_openai import ChatOpenAI

from skill_lens_frameworks.via_langchain.model import RAW_ARGUMENTS

# Not OpenAI's, so ChatOpenAI drops them; servers that send one want it back beside a tool call.
_REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_details")


class CompatibleChatOpenAI(ChatOpenAI):
    def _get_request_payload(self, input_: Any, **kwargs: Any) -> dict[str, Any]:
        payload = super()._get_request_payload(input_, **kwargs)
        if "response_format" in payload:
            # Otherwise the SDK raises on a cut-off reply, and what it cost is lost.
            payload["extra_body"] = {"response_format": payload.pop("response_format")}
        for message, sent in zip(input_, payload.get("messages", ()), strict=False):
            sent |= _reasoning(message.additional_kwargs)
        return payload

    def _create_chat_result(self, response: Any, generation_info: Any = None) -> ChatResult:
        if not getattr(response, "choices", None):
            return super()._create_chat_result(response, generation_info)
        message = response.choices[0].message
        for call in message.tool_calls or ():
            call.function.arguments = _object_text(call.function.arguments)
        result = super()._create_chat_result(response, generation_info)
        result.generations[0].message.additional_kwargs |= _reasoning(message.model_extra or {})
        return result


def _reasoning(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: fields[name] for name in _REASONING_FIELDS if fields.get(name)}


def _object_text(arguments: str | None) -> str:
    """ChatOpenAI raises on JSON that is not an object, and moves a call with bad JSON last."""
    with suppress(ValueError, RecursionError):
        if isinstance(json.loads(text := arguments or "{}"), dict):
            return text
    return json.dumps({RAW_ARGUMENTS: arguments})

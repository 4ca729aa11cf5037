"""ChatOpenAI for any compatible server, through the hooks that its own subclasses use."""

import json
from contextlib import suppress
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatResult
from langchain_openai import ChatOpenAI

from skill_lens_frameworks.via_langchain.model import RAW_ARGUMENTS

# Not OpenAI's, so ChatOpenAI drops them; servers that send one want it back beside a tool call.
_REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_details")


class CompatibleChatOpenAI(ChatOpenAI):
    async def _agenerate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        """ChatOpenAI's own hands each reply to a thread, and raises on one cut off in a schema."""
        payload = self._get_request_payload(messages, stop=stop, **kwargs)
        if "messages" not in payload:  # Responses
            return await super()._agenerate(messages, stop, run_manager, **kwargs)
        for message, sent in zip(messages, payload["messages"], strict=True):
            sent |= _reasoning(message.additional_kwargs)
        # As `extra_body` they go out as they are, without the SDK's slow walk over every field.
        bulk = {name: payload.pop(name) for name in ("messages", "tools") if name in payload}
        return self._read(await self.async_client.create(**payload, messages=[], extra_body=bulk))

    def _read(self, response: Any) -> ChatResult:
        if not getattr(response, "choices", None):
            raise ValueError(f"the reply holds no choice: {response}")
        message = response.choices[0].message
        for call in message.tool_calls or ():
            call.function.arguments = _object_text(call.function.arguments)
        result = self._create_chat_result(response)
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

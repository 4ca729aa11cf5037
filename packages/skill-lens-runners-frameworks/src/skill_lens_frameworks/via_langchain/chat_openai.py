"""ChatOpenAI for any compatible server, through the hooks that its own subclasses use."""

import json
from contextlib import suppress
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatResult
from langchain_openai import AzureChatOpenAI, ChatOpenAI
from langchain_openai.chat_models.base import (
    BaseChatOpenAI,
    _construct_lc_result_from_responses_api,
)

from skill_lens_frameworks.openai_fields import ECHO, LARGE_FIELDS, echo, fields_to_echo
from skill_lens_frameworks.via_langchain.replies import RAW_ARGUMENTS


class _CompatibleChat(BaseChatOpenAI):
    async def _agenerate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        """Send one request.

        LangChain's own method hands each reply to a thread, and raises if a reply that follows
        a schema is cut off.
        """
        payload = self._get_request_payload(messages, stop=stop, **kwargs)
        bulk = {name: payload.pop(name) for name in LARGE_FIELDS if name in payload}
        payload["extra_body"] = bulk | payload["extra_body"]
        if "input" in bulk:
            return _read_response(await self.root_async_client.responses.create(**payload))
        for message, sent in zip(messages, bulk["messages"], strict=True):
            echo(message.additional_kwargs, sent)
        return self._read_completion(await self.async_client.create(**payload, messages=[]))

    def _read_completion(self, response: Any) -> ChatResult:
        if not getattr(response, "choices", None):
            raise ValueError(f"the reply holds no choice: {response}")
        message = response.choices[0].message
        for call in message.tool_calls or ():
            call.function.arguments = _object_text(call.function.arguments)
        # Azure's own raises on a filtered reply, which loses its usage.
        result = BaseChatOpenAI._create_chat_result(self, response)
        result.generations[0].message.additional_kwargs[ECHO] = fields_to_echo(message)
        return result


class CompatibleChatOpenAI(_CompatibleChat, ChatOpenAI):
    pass


class CompatibleAzureChatOpenAI(_CompatibleChat, AzureChatOpenAI):
    pass


def _read_response(response: Any) -> ChatResult:
    for item in response.output:
        if item.type == "function_call":
            item.arguments = _object_text(item.arguments)
    return _construct_lc_result_from_responses_api(response)


def _object_text(arguments: str | None) -> str:
    """A call's arguments as the text of a JSON object, wrapping them if they are anything else.

    ChatOpenAI raises on JSON that is not an object, and moves a call with bad JSON last.
    """
    text = arguments or "{}"
    with suppress(ValueError, RecursionError):
        if isinstance(json.loads(text), dict):
            return text
    return json.dumps({RAW_ARGUMENTS: arguments})

"""OpenAIChatModel for any compatible server, through the hooks that its own subclasses use."""

from typing import Any

from openai.types.chat import ChatCompletion, ChatCompletionMessageParam
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models.openai import OpenAIChatModel

from skill_lens_frameworks.openai_fields import ECHO, echo, fields_to_echo


class CompatibleChatModel(OpenAIChatModel):
    def _process_provider_details(self, response: ChatCompletion) -> dict[str, Any]:
        details = super()._process_provider_details(response) or {}
        return details | {ECHO: fields_to_echo(response.choices[0].message)}

    def _map_model_response(self, message: ModelResponse) -> ChatCompletionMessageParam | None:
        if sent := super()._map_model_response(message):
            echo(message.provider_details or {}, sent)
        return sent

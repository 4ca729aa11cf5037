"""Translate a request into pydantic-ai's messages, and its response back."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, cast

from pydantic_ai.exceptions import ModelHTTPError, ModelRequestRejectedError
from pydantic_ai.messages import (
    BinaryContent,
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    ModelResponsePart,
    SystemPromptPart,
    TextPart,
    ThinkingPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition
from pydantic_ai.usage import RequestUsage

from skill_lens_core.model_adapter import (
    ChatRequest,
    Prompt,
    ProviderError,
    Reply,
    RequestedCall,
    ToolResults,
    ToolSpec,
    Usage,
    safe_message,
    well_formed,
    well_formed_json,
)
from skill_lens_frameworks.endpoint import ModelEndpoint, OpenAIApi
from skill_lens_frameworks.history import sendable_messages
from skill_lens_frameworks.options import RequestOptions
from skill_lens_frameworks.reply_text import TextBlock, reply_text

MakeModel = Callable[[OpenAIApi | None, bool], Model]
"""Takes the API, and whether the model is for a request with a reply schema."""


class PydanticAIModel:
    """A `ChatModel` that sends each request through a pydantic-ai model."""

    def __init__(
        self, endpoint: ModelEndpoint, make_model: MakeModel, settings: ModelSettings
    ) -> None:
        self._endpoint = endpoint
        self._settings = settings
        self._model = cache(make_model)
        # Made now, so that a wrong name is found before any request.
        self._first_model = self._model(endpoint.openai_api, False)

    async def request(self, request: ChatRequest) -> Reply:
        options = RequestOptions.of(self._endpoint, request)
        model = self._model(options.api, bool(options.reply_schema))
        parameters = ModelRequestParameters(function_tools=list(map(_tool, request.tools)))
        if options.reply_schema and model.profile.get("supports_json_schema_output"):
            parameters.output_mode = "native"
            parameters.output_object = OutputObjectDefinition(
                options.reply_schema, name="reply", strict=True
            )
        settings = self._settings_for(request, options)
        try:
            return _reply(await model.request(list(_messages(request)), settings, parameters))
        except ModelRequestRejectedError as error:
            if isinstance(error, ModelHTTPError):
                raise
            # Refused before it was sent, so no retry can help.
            raise ProviderError(safe_message(str(error))) from None

    def _settings_for(self, request: ChatRequest, options: RequestOptions) -> ModelSettings:
        settings: dict[str, Any] = dict(self._settings)
        if options.temperature is not None:
            settings["temperature"] = options.temperature
        # Our own limit is in the model's profile, until it is refused.
        users_limit = self._endpoint.choice.max_output_tokens
        if options.max_tokens and (users_limit or "output_limit" in request.without):
            settings["max_tokens"] = options.max_tokens
        if options.api:
            from skill_lens_frameworks.openai_fields import extra_body

            settings["extra_body"] = extra_body(self._endpoint, request, options)
            settings["openai_cache_instructions"] = options.caches_prefix
        elif self._endpoint.provider == "anthropic":
            # `cache` would add a top-level field, which fewer compatible servers know.
            settings["anthropic_cache_instructions"] = options.caches_prefix
            settings["anthropic_cache_messages"] = options.caches_conversation
            if effort := self._endpoint.choice.reasoning_effort:
                settings["anthropic_effort"] = effort
        elif options.caches_prefix:
            settings["cache"] = {"retention": "5m", "messages": options.caches_conversation}
        return cast("ModelSettings", settings)

    async def aclose(self) -> None:
        # Leaving a model's context is what closes its provider's client.
        async with self._first_model:
            pass


def _tool(tool: ToolSpec) -> ToolDefinition:
    return ToolDefinition(
        name=tool.name,
        description=tool.description,
        parameters_json_schema=tool.schema,
        strict=False,
    )


def _messages(request: ChatRequest) -> Iterator[ModelMessage]:
    system = request.system
    opening: list[ModelRequestPart] = [SystemPromptPart(system)] if system.strip() else []
    for message in sendable_messages(request):
        match message:
            case Prompt(text, attachments):
                files = [
                    BinaryContent(file.data, media_type=file.media_type) for file in attachments
                ]
                yield ModelRequest([*opening, UserPromptPart([*files, text] if files else text)])
                opening = []
            case ToolResults(results):
                parts = [ToolReturnPart(call.name, text, call.id) for call, text in results]
                yield ModelRequest(parts)
            case Reply():
                yield message.native or ModelResponse([TextPart(message.text)])


def _reply(response: ModelResponse) -> Reply:
    details = response.provider_details or {}
    # pydantic-ai streams Anthropic's replies, and takes a stream that just ends for a whole one.
    if response.provider_name == "anthropic" and "finish_reason" not in details:
        raise EOFError("the reply ended before the model had finished")
    stop_reason = details.get("finish_reason")
    # With a reason beside it, as from Anthropic, a refusal is the provider's and not the model's.
    if details.get("refusal") and not stop_reason:
        response.parts = [TextPart(details["refusal"])]
        response.finish_reason = "stop"
    _make_sendable(response)
    blocks = [
        TextBlock(part.content, part.id, (part.provider_details or {}).get("phase"))
        for part in response.parts
        if isinstance(part, TextPart)
    ]
    response.parts = [part for part in response.parts if not _is_blank(part)]
    calls = [RequestedCall(c.tool_call_id, c.tool_name, c.args or {}) for c in response.tool_calls]
    return Reply(
        text=reply_text(blocks, has_calls=bool(calls)),
        calls=calls,
        usage=_usage(response.usage, details.get("service_tier") or ""),
        model=response.model_name or "",
        stop_reason=stop_reason or response.finish_reason or "",
        native=response,
    )


def _is_blank(part: ModelResponsePart) -> bool:
    """Whether this is a text part with nothing in it."""
    if not isinstance(part, TextPart):
        return False
    # Gemini can put its signature on an empty text part, which must then go back.
    return not part.content.strip() and "thought_signature" not in (part.provider_details or {})


def _make_sendable(response: ModelResponse) -> None:
    """Replace lone surrogates, which could not be encoded when this goes back as history."""
    for part in response.parts:
        if isinstance(part, TextPart | ThinkingPart):
            part.content = well_formed(part.content)
        elif isinstance(part, ToolCallPart):
            part.args = well_formed_json(part.args)


def _usage(usage: RequestUsage, service_tier: str) -> Usage | None:
    # Absent usage arrives as zeros, and no real request has no input.
    if not usage.input_tokens:
        return None
    return Usage(
        usage.input_tokens,
        usage.output_tokens,
        usage.cache_read_tokens,
        usage.cache_write_tokens,
        usage.cache_write_1h_tokens,
        web_searches=getattr(usage, "web_searches", 0),
        service_tier=service_tier,
    )

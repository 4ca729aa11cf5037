"""Translate a request into pydantic-ai's messages, and its response back."""

from collections.abc import Callable, Iterator
from typing import Any

from pydantic_ai.exceptions import ModelHTTPError, ModelRequestRejectedError
from pydantic_ai.messages import (
    BinaryContent,
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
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

from skill_lens_core.agent.chat import (
    ChatRequest,
    Prompt,
    ProviderError,
    Reply,
    RequestedCall,
    ToolResults,
    ToolSpec,
    Usage,
)
from skill_lens_core.agent.rejection import safe_message
from skill_lens_core.text import well_formed, well_formed_json

# These take only a dialect of JSON Schema, so their tools must be translated.
_OWN_DIALECT = ("google", "bedrock")


class PydanticAIModel:
    def __init__(self, model: Model, settings: ModelSettings) -> None:
        self._settings = settings
        self._for_tools = model if model.system.startswith(_OWN_DIALECT) else _verbatim(model)
        # Anthropic refuses a reply schema with bounds in it; local servers need them to stop.
        self._for_schema = model if model.system == "anthropic" else self._for_tools

    async def request(self, request: ChatRequest) -> Reply:
        model = self._for_tools
        parameters = ModelRequestParameters(function_tools=list(map(_tool, request.tools)))
        if request.reply_schema and model.profile.get("supports_json_schema_output"):
            model = self._for_schema
            parameters.output_mode = "native"
            parameters.output_object = OutputObjectDefinition(
                request.reply_schema, name="reply", strict=True
            )
        try:
            return _reply(await model.request(list(_messages(request)), self._settings, parameters))
        except ModelRequestRejectedError as error:
            if isinstance(error, ModelHTTPError):
                raise
            # Refused before it was sent, so no retry can help.
            raise ProviderError(safe_message(str(error))) from None

    async def aclose(self) -> None:
        # Leaving a model's context is what closes its provider's client.
        async with self._for_tools:
            pass


def _verbatim(model: Model) -> Model:
    """The same model on the same client, sending schemas as they were written."""
    model_class: Callable[..., Model] = type(model)
    profile: dict[str, Any] = {"json_schema_transformer": None}
    return model_class(model.model_name, provider=model.provider, profile=profile)


def _tool(tool: ToolSpec) -> ToolDefinition:
    return ToolDefinition(
        name=tool.name,
        description=tool.description,
        parameters_json_schema=tool.schema,
        strict=False,
    )


def _messages(request: ChatRequest) -> Iterator[ModelMessage]:
    opening: list[ModelRequestPart] = [SystemPromptPart(request.system)] if request.system else []
    for message in request.messages:
        match message:
            case Prompt(text, attachments):
                files = [
                    BinaryContent(file.data, media_type=file.media_type) for file in attachments
                ]
                yield ModelRequest([*opening, UserPromptPart([*files, text] if files else text)])
                opening = []
            case ToolResults(results):
                yield ModelRequest([ToolReturnPart(c.name, text, c.id) for c, text in results])
            case Reply():
                yield message.native


def _reply(response: ModelResponse) -> Reply:
    details = response.provider_details or {}
    # pydantic-ai streams Anthropic's replies, and takes a stream that just ends for a whole one.
    if response.provider_name == "anthropic" and "finish_reason" not in details:
        raise EOFError("the reply ended before the model had finished")
    _make_sendable(response)
    text = "".join(part.content for part in response.parts if isinstance(part, TextPart))
    return Reply(
        text=text or details.get("refusal", ""),
        calls=[
            RequestedCall(c.tool_call_id, c.tool_name, c.args or {}) for c in response.tool_calls
        ],
        usage=_usage(response.usage),
        model=response.model_name or "",
        # A refusal in the model's own words is an answer.
        stop_reason=""
        if details.get("refusal")
        else details.get("finish_reason") or response.finish_reason or "",
        native=response,
    )


def _make_sendable(response: ModelResponse) -> None:
    """A lone surrogate could not be encoded when the response goes back as history."""
    for part in response.parts:
        if isinstance(part, TextPart | ThinkingPart):
            part.content = well_formed(part.content)
        elif isinstance(part, ToolCallPart):
            part.args = well_formed_json(part.args)


def _usage(usage: RequestUsage) -> Usage | None:
    # Absent usage arrives as zeros, and no real request has no input.
    if not usage.input_tokens:
        return None
    return Usage(
        usage.input_tokens, usage.output_tokens, usage.cache_read_tokens, usage.cache_write_tokens
    )

"""Translate a request into LangChain's messages, and send it."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, cast

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.runnables import RunnableBinding

from skill_lens_core.model_adapter import ChatRequest, Prompt, Reply, ToolResults, ToolSpec
from skill_lens_core.plugin import Attachment
from skill_lens_frameworks.endpoint import ModelEndpoint, OpenAIApi
from skill_lens_frameworks.history import sendable_messages
from skill_lens_frameworks.options import RequestOptions
from skill_lens_frameworks.via_langchain.breakpoints import set_breakpoints
from skill_lens_frameworks.via_langchain.replies import reply_of


class LangChainModel:
    """A `ChatModel` that sends each request through a LangChain chat model."""

    def __init__(self, model: BaseChatModel, endpoint: ModelEndpoint) -> None:
        self._model = model
        self._endpoint = endpoint
        self._model_for = cache(self._copy_of_model)

    async def request(self, request: ChatRequest) -> Reply:
        options = RequestOptions.of(self._endpoint, request)
        # LangChain's profile knows of models that our own table does not.
        takes_temperature = (self._model.profile or {}).get("temperature", True)
        temperature = options.temperature if takes_temperature else None
        messages = list(_messages(request))
        arguments = self._tool_options(request.tools)
        arguments |= set_breakpoints(messages, self._endpoint.provider, options)
        if options.reply_schema:
            arguments["response_format"] = _response_format(options.reply_schema)
        if options.api:
            from skill_lens_frameworks.openai_fields import extra_body

            arguments["extra_body"] = extra_body(self._endpoint, request, options)
            if temperature is not None:
                # ChatOpenAI drops it for some models that take one.
                arguments["extra_body"]["temperature"] = temperature
        elif self._endpoint.provider == "anthropic":
            arguments["max_tokens"] = options.max_tokens
            if effort := self._endpoint.choice.reasoning_effort:
                # LangChain's own `reasoning_effort` would also change how the model thinks.
                arguments["output_config"] = {"effort": effort}
        elif self._endpoint.provider == "cohere":
            # Cohere takes with each request what the others take once.
            arguments |= {"request_options": {"max_retries": 0}, "max_tokens": options.max_tokens}
        model = self._model_for(options.api, temperature)
        return reply_of(await model.ainvoke(messages, **arguments))

    def _copy_of_model(self, api: OpenAIApi | None, temperature: float | None) -> BaseChatModel:
        # Several classes have a default temperature of their own, and refuse None when made.
        changes: dict[str, Any] = {"temperature": None} if temperature is None else {}
        if api:
            changes["use_responses_api"] = api == "responses"
        return self._model.model_copy(update=changes)

    def _tool_options(self, tools: Sequence[ToolSpec]) -> dict[str, Any]:
        if not tools:
            return {}
        # `bind_tools` drops some of Anthropic's tools, rewrites Cohere's and is slow for OpenAI's.
        if self._endpoint.provider == "anthropic":
            return {"tools": [_tool_definition(tool, "input_schema") for tool in tools]}
        functions = [
            {"type": "function", "function": _tool_definition(t, "parameters")} for t in tools
        ]
        if self._endpoint.openai_api or self._endpoint.provider == "cohere":
            return {"tools": functions}
        bound = cast("RunnableBinding[Any, Any]", self._model.bind_tools(functions))
        return dict(bound.kwargs)

    async def aclose(self) -> None:
        if client := getattr(self._model, "http_async_client", None):
            await client.aclose()


def _response_format(schema: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "json_schema",
        "json_schema": {"name": "reply", "schema": schema, "strict": True},
    }


def _tool_definition(tool: ToolSpec, schema_key: str) -> dict[str, Any]:
    return {"name": tool.name, "description": tool.description, schema_key: tool.schema}


def _messages(request: ChatRequest) -> Iterator[BaseMessage]:
    if request.system.strip():
        yield SystemMessage(request.system)
    for message in sendable_messages(request):
        match message:
            case Prompt(text, attachments):
                blocks = [*map(_block, attachments), {"type": "text", "text": text}]
                yield HumanMessage([*blocks] if attachments else text)
            case ToolResults(results):
                for call, text in results:
                    yield ToolMessage(text, tool_call_id=call.id)
            case Reply():
                yield message.native or AIMessage(message.text)


def _block(file: Attachment) -> dict[str, str]:
    data = {"base64": b64encode(file.data).decode(), "mime_type": file.media_type}
    if file.media_type.startswith("image/"):
        return {"type": "image", **data}
    return {"type": "file", "filename": "attachment.pdf", **data}

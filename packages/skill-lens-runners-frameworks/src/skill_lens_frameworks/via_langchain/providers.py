"""Open a LangChain chat model for any provider that it knows, with the SDK's retries off."""

import math
import re
from typing import Any

from langchain_core.language_models import BaseChatModel

from skill_lens_frameworks.target import Target
from skill_lens_frameworks.via_langchain.model import LangChainModel

_SPELLINGS = {
    "azure": "azure_openai",
    "bedrock": "bedrock_converse",
    "google": "google_genai",
    "google-cloud": "google_vertexai",
    "mistral": "mistralai",
}
_OPTION_NAMES = {
    "azure_openai": {"base_url": "azure_endpoint"},
    "bedrock": {"base_url": "endpoint_url"},
    "cohere": {"api_key": "cohere_api_key", "timeout": "timeout_seconds"},
    "ollama": {"max_tokens": "num_predict"},
}
_OPENAI_O_SERIES = re.compile(r"o\d(-|$)")


def open_model(target: Target) -> LangChainModel:
    opener = {"openai": _openai, "anthropic": _anthropic}.get(target.provider, _other)
    model = opener(target, _options(target))
    if target.choice.temperature is None or not _takes_temperature(model, target):
        # Several classes have a default of their own, and refuse None when made.
        model = model.model_copy(update={"temperature": None})
    return LangChainModel(model, target.provider, _call_options(target))


def _options(target: Target) -> dict[str, Any]:
    choice = target.choice
    options = {
        "model": choice.name,
        "temperature": choice.temperature,
        "max_tokens": choice.max_output_tokens,
        "timeout": math.ceil(choice.timeout_seconds),
        "max_retries": 0,
        # A cache set by the calling program would make every repetition the same.
        "cache": False,
    }
    return {name: value for name, value in options.items() if value is not None} | target.access()


def _call_options(target: Target) -> dict[str, Any]:
    """Cohere takes with each request what the others take once."""
    if target.provider != "cohere":
        return {}
    return {"request_options": {"max_retries": 0}, "max_tokens": target.choice.max_output_tokens}


def _takes_temperature(model: BaseChatModel, target: Target) -> bool:
    """Reasoning models refuse a temperature, and pydantic-ai leaves it out for them too."""
    if target.provider == "openai" and _OPENAI_O_SERIES.match(target.choice.name):
        return False
    return (model.profile or {}).get("temperature", True)


# The two below bring their own HTTP client, since LangChain's outlives the event loop.


def _openai(target: Target, options: dict[str, Any]) -> BaseChatModel:
    from openai import DefaultAsyncHttpxClient

    from skill_lens_frameworks.via_langchain.chat_openai import CompatibleChatOpenAI

    return CompatibleChatOpenAI(
        **options,
        # Left to itself it uses Chat Completions, except for models that need Responses.
        use_responses_api=target.openai_api and target.openai_api == "responses",
        http_async_client=DefaultAsyncHttpxClient(),
    )


def _anthropic(target: Target, options: dict[str, Any]) -> BaseChatModel:
    from anthropic import DefaultAsyncHttpxClient
    from langchain_anthropic import ChatAnthropic

    return ChatAnthropic(**options, http_async_client=DefaultAsyncHttpxClient())


def _other(target: Target, options: dict[str, Any]) -> BaseChatModel:
    from langchain.chat_models import init_chat_model

    provider = _SPELLINGS.get(target.provider, target.provider)
    if target.provider == "mistral" and target.base_url:
        options["base_url"] += "/v1"
    names = _OPTION_NAMES.get(provider, {})
    renamed = {names.get(name, name): value for name, value in options.items()}
    model: BaseChatModel = init_chat_model(model_provider=provider, **renamed)
    # A class with no such option may ignore it, and would then call its hosted API.
    if target.base_url and options["base_url"] not in vars(model).values():
        raise target.refuse_base_url()
    return model

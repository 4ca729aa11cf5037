"""Open a LangChain chat model for any provider that it knows, with the SDK's retries off."""

import math
import os
from typing import Any

from langchain_core.language_models import BaseChatModel

from skill_lens_core import UserError
from skill_lens_frameworks.endpoint import ModelEndpoint
from skill_lens_frameworks.http_hooks import add_hooks
from skill_lens_frameworks.via_langchain.model import LangChainModel

_LANGCHAIN_PROVIDER_NAMES = {
    "bedrock": "bedrock_converse",
    "google": "google_genai",
    "google-cloud": "google_vertexai",
    "mistral": "mistralai",
}
_OPTION_NAMES = {
    "bedrock": {"base_url": "endpoint_url"},
    "cohere": {"api_key": "cohere_api_key", "timeout": "timeout_seconds"},
    "ollama": {"max_tokens": "num_predict"},
}


def open_model(endpoint: ModelEndpoint) -> LangChainModel:
    openers = {"openai": _openai, "azure": _azure, "azure_openai": _azure, "anthropic": _anthropic}
    open_chat_model = openers.get(endpoint.provider, _other)
    model = open_chat_model(endpoint, _options(endpoint))
    if client := getattr(model, "http_async_client", None):
        add_hooks(client, endpoint)
    return LangChainModel(model, endpoint)


def _options(endpoint: ModelEndpoint) -> dict[str, Any]:
    choice = endpoint.choice
    options = {
        "model": choice.name,
        "temperature": choice.temperature,
        "max_tokens": choice.max_output_tokens,
        "timeout": math.ceil(choice.timeout_seconds),
        "max_retries": 0,
        # A cache set by the calling program would make every repetition the same.
        "cache": False,
    }
    given = {name: value for name, value in options.items() if value is not None}
    return given | endpoint.client_arguments()


# The three below bring their own HTTP client, since LangChain's outlives the event loop.


def _openai(endpoint: ModelEndpoint, options: dict[str, Any]) -> BaseChatModel:
    from openai import DefaultAsyncHttpxClient

    from skill_lens_frameworks.via_langchain.chat_openai import CompatibleChatOpenAI

    return CompatibleChatOpenAI(**options, http_async_client=DefaultAsyncHttpxClient())


def _azure(endpoint: ModelEndpoint, options: dict[str, Any]) -> BaseChatModel:
    from openai import DefaultAsyncHttpxClient

    from skill_lens_frameworks.via_langchain.chat_openai import CompatibleAzureChatOpenAI

    url = options.pop("base_url", "") or os.environ.get("AZURE_OPENAI_ENDPOINT", "")
    # Azure's v1 API is OpenAI's own, with no version and no deployment in the path.
    if url.rstrip("/").endswith("/v1"):
        key = endpoint.api_key or os.environ.get("AZURE_OPENAI_API_KEY", "").strip()
        if not key:
            raise UserError(
                f"model {endpoint.choice.model!r} needs a key: set AZURE_OPENAI_API_KEY"
            )
        return _openai(endpoint, options | {"base_url": url, "api_key": key})
    return CompatibleAzureChatOpenAI(
        **options, azure_endpoint=url or None, http_async_client=DefaultAsyncHttpxClient()
    )


def _anthropic(endpoint: ModelEndpoint, options: dict[str, Any]) -> BaseChatModel:
    from anthropic import DefaultAsyncHttpxClient
    from langchain_anthropic import ChatAnthropic

    return ChatAnthropic(**options, http_async_client=DefaultAsyncHttpxClient())


def _other(endpoint: ModelEndpoint, options: dict[str, Any]) -> BaseChatModel:
    from langchain.chat_models import init_chat_model

    provider = _LANGCHAIN_PROVIDER_NAMES.get(endpoint.provider, endpoint.provider)
    if endpoint.provider == "mistral" and endpoint.base_url:
        options["base_url"] += "/v1"
    names = _OPTION_NAMES.get(provider, {})
    renamed = {names.get(name, name): value for name, value in options.items()}
    model: BaseChatModel = init_chat_model(model_provider=provider, **renamed)
    # A class with no such option may ignore it, and would then call its hosted API.
    if endpoint.base_url and options["base_url"] not in vars(model).values():
        raise endpoint.base_url_error()
    return model

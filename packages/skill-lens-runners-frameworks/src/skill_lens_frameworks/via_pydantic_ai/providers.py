"""Open a pydantic-ai model for any provider that it knows, with the SDK's retries off."""

import inspect
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from pydantic_ai.models import Model, infer_model, known_model_names
from pydantic_ai.providers import Provider, infer_provider, infer_provider_class
from pydantic_ai.settings import ModelSettings

from skill_lens_core import UserError
from skill_lens_core.model_adapter import did_you_mean
from skill_lens_frameworks.endpoint import ModelEndpoint, OpenAIApi
from skill_lens_frameworks.http_hooks import add_hooks
from skill_lens_frameworks.options import required_limit
from skill_lens_frameworks.via_pydantic_ai.model import PydanticAIModel

_URL_PARAMETERS = ("base_url", "api_base", "azure_endpoint")
# These take only a dialect of JSON Schema, so their tools must be translated.
_OWN_DIALECT = ("google", "bedrock")
# pydantic-ai has no switch for its splitting of `<think>`, so it gets tags that no model writes.
_UNUSED_TAGS = ("<earlier_reasoning>", "</earlier_reasoning>")


def open_model(endpoint: ModelEndpoint) -> PydanticAIModel:
    with _one_aws_attempt():
        provider = _provider(endpoint)
    http_client = getattr(provider.client, "_client", None)
    if hasattr(http_client, "event_hooks"):
        add_hooks(http_client, endpoint)
    settings = ModelSettings(timeout=endpoint.choice.timeout_seconds)
    if endpoint.provider == "anthropic":
        # The SDK's newer default takes no temperature; LangChain asks for this version too.
        settings["extra_headers"] = {"anthropic-version": "2023-06-01"}
    if hasattr(provider.client, "max_retries"):
        # As a setting, it would copy the client for every request.
        provider.client.max_retries = 0
    else:
        settings["max_retries"] = 0
    return PydanticAIModel(endpoint, partial(_model, endpoint, provider), settings)


def _model(
    endpoint: ModelEndpoint, provider: Provider[Any], api: OpenAIApi | None, for_schema: bool
) -> Model:
    """A model on the provider's one client, with the profile changed where we decide."""
    prefix = f"openai-{api}" if api else endpoint.provider
    plain = infer_model(f"{prefix}:{endpoint.choice.name}", lambda _: provider)
    profile = _profile_changes(endpoint, api)
    # Anthropic refuses a reply schema with bounds in it; local servers need them to stop.
    is_anthropic_schema = for_schema and plain.system == "anthropic"
    translates = is_anthropic_schema or plain.system.startswith(_OWN_DIALECT)
    if not translates:
        profile["json_schema_transformer"] = None
    if api:
        # Imported late, as the OpenAI SDK need not be installed.
        from skill_lens_frameworks.via_pydantic_ai.large_fields import send_large_fields_as_they_are

        send_large_fields_as_they_are(provider.client, api)
    model_class = _class_for(plain)
    return model_class(plain.model_name, provider=provider, profile=profile)


def _class_for(plain: Model) -> Callable[..., Model]:
    # By name, since the OpenAI SDK need not be installed.
    if type(plain).__name__ != "OpenAIChatModel":
        return type(plain)
    from skill_lens_frameworks.via_pydantic_ai.chat_openai import CompatibleChatModel

    return CompatibleChatModel


def _profile_changes(endpoint: ModelEndpoint, api: OpenAIApi | None) -> dict[str, Any]:
    if endpoint.provider == "anthropic":
        # As a setting, our limit would stop pydantic-ai from streaming a long reply.
        # It lowers a setting to the profile's limit, so the user's goes here too.
        limit = endpoint.choice.max_output_tokens or required_limit(endpoint)
        return {
            "anthropic_max_output_tokens": limit,
            "anthropic_rejects_max_tokens_beyond_context_window": False,
        }
    if api == "responses":
        return {
            # Whatever its name, a model that sent these two wants them back.
            "openai_supports_phase": True,
            "openai_supports_encrypted_reasoning_content": True,
            # `RequestOptions` decides on caching, and reasoning keeps the provider's defaults.
            "openai_supports_prompt_cache_breakpoints": True,
            "openai_responses_supports_prompt_cache_diagnostics": False,
            "openai_responses_supports_reasoning_context": False,
        }
    changes: dict[str, Any] = {"thinking_tags": _UNUSED_TAGS}
    if api == "chat":
        changes["openai_supports_prompt_cache_breakpoints"] = True
        # A gateway may translate the request, so it is for the server to refuse.
        changes["openai_chat_function_tools_require_reasoning_off"] = False
    return changes


def _provider(endpoint: ModelEndpoint) -> Provider[Any]:
    try:
        provider_class = infer_provider_class(endpoint.provider)
    except ValueError:
        known = {name.partition(":")[0] for name in known_model_names() if ":" in name}
        hint = did_you_mean(endpoint.provider, known)
        raise UserError(f"pydantic-ai knows no provider {endpoint.provider!r}; {hint}") from None
    client_arguments = endpoint.client_arguments()
    if not client_arguments:
        return infer_provider(endpoint.provider)
    if url := client_arguments.pop("base_url", ""):
        # On Python 3.11, a deprecated class hides the signature of its `__init__`.
        parameters = inspect.signature(provider_class.__init__).parameters
        name = next((name for name in _URL_PARAMETERS if name in parameters), None)
        if name is None or endpoint.provider.startswith("gateway/"):
            raise endpoint.base_url_error()
        client_arguments[name] = url
    return provider_class(**client_arguments)


@contextmanager
def _one_aws_attempt() -> Iterator[None]:
    """Turn off the retries of a Bedrock client that is made inside. Its provider cannot."""
    before = os.environ.get("AWS_MAX_ATTEMPTS")
    os.environ["AWS_MAX_ATTEMPTS"] = "1"
    try:
        yield
    finally:
        del os.environ["AWS_MAX_ATTEMPTS"]
        if before is not None:
            os.environ["AWS_MAX_ATTEMPTS"] = before

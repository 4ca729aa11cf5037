"""Open a pydantic-ai model for any provider that it knows, with the SDK's retries off."""

import inspect
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydantic_ai.models import infer_model, known_model_names
from pydantic_ai.providers import Provider, infer_provider, infer_provider_class
from pydantic_ai.settings import ModelSettings

from skill_lens_core.errors import UserError, did_you_mean
from skill_lens_frameworks.target import Target
from skill_lens_frameworks.via_pydantic_ai.model import PydanticAIModel

_URL_PARAMETERS = ("base_url", "api_base", "azure_endpoint")


def open_model(target: Target) -> PydanticAIModel:
    choice = target.choice
    with _one_aws_attempt():
        provider = _provider(target)
    prefix = f"openai-{target.openai_api}" if target.openai_api else target.provider
    model = infer_model(f"{prefix}:{choice.name}", lambda _: provider)
    settings = ModelSettings(timeout=choice.timeout_seconds)
    if choice.temperature is not None:
        settings["temperature"] = choice.temperature
    if choice.max_output_tokens is not None:
        settings["max_tokens"] = choice.max_output_tokens
    if target.provider == "anthropic":
        # The SDK's newer default takes no temperature; LangChain asks for this version too.
        settings["extra_headers"] = {"anthropic-version": "2023-06-01"}
    if hasattr(provider.client, "max_retries"):
        # As a setting, it would copy the client for every request.
        provider.client.max_retries = 0
    else:
        settings["max_retries"] = 0
    return PydanticAIModel(model, settings)


def _provider(target: Target) -> Provider[Any]:
    try:
        provider_class = infer_provider_class(target.provider)
    except ValueError:
        known = {name.partition(":")[0] for name in known_model_names() if ":" in name}
        hint = did_you_mean(target.provider, known)
        raise UserError(f"pydantic-ai knows no provider {target.provider!r}; {hint}") from None
    if not (access := target.access()):
        return infer_provider(target.provider)
    if url := access.pop("base_url", ""):
        # On Python 3.11, a deprecated class hides the signature of its `__init__`.
        parameters = inspect.signature(provider_class.__init__).parameters
        name = next((name for name in _URL_PARAMETERS if name in parameters), None)
        if name is None or target.provider.startswith("gateway/"):
            raise target.refuse_base_url()
        access[name] = url
    return provider_class(**access)


@contextmanager
def _one_aws_attempt() -> Iterator[None]:
    """The Bedrock provider has no retry option; its client reads this variable when made."""
    before = os.environ.get("AWS_MAX_ATTEMPTS")
    os.environ["AWS_MAX_ATTEMPTS"] = "1"
    try:
        yield
    finally:
        del os.environ["AWS_MAX_ATTEMPTS"]
        if before is not None:
            os.environ["AWS_MAX_ATTEMPTS"] = before

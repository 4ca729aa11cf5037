"""Work out a model's URL, API and key, in the same way for both frameworks."""

import os
import re
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self
from urllib.parse import urlsplit

from pydantic import TypeAdapter, ValidationError

from skill_lens_core import UserError
from skill_lens_core.model_adapter import (
    DEFAULT_MODEL,
    Endpoint,
    ModelChoice,
    key_variable_for,
    listed_identity,
    why_key_is_exposed,
)
from skill_lens_frameworks.families import ModelFamily, family_of

OpenAIApi = Literal["chat", "responses"]


class _Variables(NamedTuple):
    """A provider's environment variables. The first that is set wins."""

    keys: tuple[str, ...] = ()
    urls: tuple[str, ...] = ()


_VARIABLES = {
    "openai": _Variables(("OPENAI_API_KEY",), ("OPENAI_BASE_URL", "OPENAI_API_BASE")),
    "anthropic": _Variables(("ANTHROPIC_API_KEY",), ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL")),
    "google": _Variables(("GOOGLE_API_KEY", "GEMINI_API_KEY"), ("GOOGLE_GEMINI_BASE_URL",)),
    "groq": _Variables(("GROQ_API_KEY",), ("GROQ_BASE_URL", "GROQ_API_BASE")),
    "mistral": _Variables(("MISTRAL_API_KEY",), ("MISTRAL_BASE_URL",)),
    "cohere": _Variables(("CO_API_KEY", "COHERE_API_KEY"), ("CO_API_URL",)),
    "deepseek": _Variables(("DEEPSEEK_API_KEY",), ("DEEPSEEK_API_BASE",)),
}
KEY_VARIABLES = {provider: variables.keys for provider, variables in _VARIABLES.items()}
# CI sets an unused variable to "", which these SDKs would take for the URL.
_HOSTED_URLS = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com"}
# People write a server's URL with `/v1`, and these SDKs add their own.
_ADDS_VERSION = ("anthropic", "mistral")
_NAMED_APIS: dict[str, tuple[str, OpenAIApi]] = {
    "openai-chat": ("openai", "chat"),
    "openai-responses": ("openai", "responses"),
    "azure-responses": ("azure", "responses"),
}
_WITH_BOTH_APIS = ("openai", "azure", "azure_openai")
_SELF_HOSTED = {
    "ollama": ("OLLAMA_BASE_URL", "http://localhost:11434"),
    "vllm": ("VLLM_BASE_URL", ""),
    "litellm": ("LITELLM_BASE_URL", ""),
    "openai-compatible": ("OPENAI_COMPATIBLE_BASE_URL", ""),
}
_NO_KEY = "no-key"


@dataclass(frozen=True, kw_only=True)
class ModelEndpoint:
    """Where a model is served, and how to reach it."""

    choice: ModelChoice
    provider: str
    """`openai` for each of its three prefixes."""
    openai_api: OpenAIApi | None
    """The API to try first; None for a provider that has no such choice."""
    base_url: str
    api_key: str = field(repr=False)
    """Empty for a provider that finds its own credentials."""

    @classmethod
    def of(cls, choice: ModelChoice) -> Self:
        _check_model_name(choice)
        provider, api = _NAMED_APIS.get(choice.provider, (choice.provider, None))
        variables = _VARIABLES.get(provider, _Variables())
        url = choice.base_url or _url_from(variables.urls)
        if api is None and provider in _WITH_BOTH_APIS:
            is_openai = provider == "openai" and url.rstrip("/") in ("", _HOSTED_URLS["openai"])
            # Most compatible servers have Chat Completions alone.
            api = "responses" if is_openai or family_of(choice.name).needs_responses else "chat"
        key = _key_for(choice, provider, url)
        if provider in _ADDS_VERSION:
            url = url.rstrip("/").removesuffix("/v1")
        url = url or _HOSTED_URLS.get(provider, "")
        return cls(choice=choice, provider=provider, openai_api=api, base_url=url, api_key=key)

    @property
    def family(self) -> ModelFamily:
        return family_of(self.choice.name)

    @property
    def is_asked_to_reason(self) -> bool:
        return self.choice.reasoning_effort not in ("", "none")

    @property
    def names_its_api(self) -> bool:
        """Whether the user chose the API, by a prefix such as `openai-chat`."""
        return self.choice.provider in _NAMED_APIS

    @property
    def is_hosted_openai(self) -> bool:
        return self.base_url.rstrip("/") == _HOSTED_URLS["openai"]

    @property
    def source(self) -> str:
        """How an error message names the endpoint."""
        return urlsplit(self.base_url).netloc or self.provider

    def client_arguments(self) -> dict[str, str]:
        """The URL and key that are known, under the names that most constructors take."""
        known = {"base_url": self.base_url, "api_key": self.api_key}
        return {name: value for name, value in known.items() if value}

    def served_model(self) -> Any:
        """JSON that identifies the model, or None if that cannot be known.

        At a vendor, the name is enough. Any other server is asked what it serves.
        """
        variable, default = _SELF_HOSTED.get(self.provider, ("", ""))
        url = self.base_url or os.environ.get(variable, default)
        if url == _HOSTED_URLS.get(self.provider, "") and not variable:
            return [self.choice.name, self._endpoint_variables()]
        if not self.base_url and variable not in os.environ and self._endpoint_variables():
            # Its SDK may follow a variable such as OLLAMA_HOST to a server that we would not ask.
            return None
        url = url.rstrip("/")
        url += "/models" if re.search(r"/v\d\w*(/|$)", url) else "/v1/models"
        headers = {"Authorization": f"Bearer {self.api_key}"} if self.api_key else {}
        if self.provider == "anthropic":
            headers = {"x-api-key": self.api_key, "anthropic-version": "2023-06-01"}
        return listed_identity(url, headers, self.choice.name)

    def _endpoint_variables(self) -> dict[str, str]:
        """The variables by which a provider's SDK may find its endpoint, as Azure's does."""
        vendor = re.split("[-_]", self.provider)[0].upper()
        names = re.compile(rf"{re.escape(vendor)}_(\w+_)?(ENDPOINT|URL|BASE|HOST)")
        variables = sorted(os.environ.items())
        return {name: value for name, value in variables if value and names.fullmatch(name)}

    def base_url_error(self) -> UserError:
        return UserError(
            f"provider {self.provider!r} cannot use a base_url; remove it, or reach an "
            f"OpenAI-compatible server with model 'openai:{self.choice.name}'"
        )


def _check_model_name(choice: ModelChoice) -> None:
    if not choice.provider or not choice.name or choice.name != choice.name.strip():
        is_bare_name = choice.model and ":" not in choice.model
        example = f"openai:{choice.model}" if is_bare_name else DEFAULT_MODEL
        raise UserError(
            f"model {choice.model!r} must be written provider:name, such as {example!r}"
        )


def _first_set(variables: tuple[str, ...]) -> tuple[str, str]:
    """The name and value of the first variable that is set, or two empty strings."""
    for name in variables:
        if value := os.environ.get(name, "").strip():
            return name, value
    return "", ""


def _url_from(variables: tuple[str, ...]) -> str:
    name, url = _first_set(variables)
    if not url:
        return ""
    try:
        return TypeAdapter(Endpoint).validate_python(url)
    except ValidationError as error:
        raise UserError(f"{name} {error.errors()[0]['ctx']['error']}") from None


def _key_for(choice: ModelChoice, provider: str, url: str) -> str:
    """The key to send to `url`, which is empty for the provider's own. Raises UserError."""
    variables = KEY_VARIABLES.get(provider, ())
    named = key_variable_for(url or _HOSTED_URLS.get(provider, ""), choice.key_variables)
    if named == "":
        return _NO_KEY
    if named:
        variables = (named,)
        if not os.environ.get(named, "").strip():
            raise UserError(f"model {choice.model!r} needs a key: set {named}")
    sent, _ = _first_set(variables or _sdk_key_variables(provider))
    if sent and (reason := why_key_is_exposed(url, sent)):
        raise UserError(reason)
    return _key_from(variables, choice, required=not url) if variables else ""


def _sdk_key_variables(provider: str) -> tuple[str, ...]:
    """The variables in which the SDK of a provider that we do not list may find its key."""
    vendor = re.split("[-_]", provider)[0].upper()
    return tuple(name for name in os.environ if name.startswith(vendor) and name.endswith("_KEY"))


def _key_from(variables: tuple[str, ...], choice: ModelChoice, *, required: bool) -> str:
    name, key = _first_set(variables)
    if required and not key:
        raise UserError(
            f"model {choice.model!r} needs a key: set {variables[0]}, "
            "or give a base_url (--base-url) for a server that needs none"
        )
    if not (key.isascii() and key.isprintable()):
        raise UserError(f"{name} holds a line break or another character that no key has")
    return key or _NO_KEY

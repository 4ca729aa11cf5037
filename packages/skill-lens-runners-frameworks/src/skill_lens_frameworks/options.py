"""Decide how one request is sent, in the same way for both frameworks."""

from dataclasses import dataclass
from typing import Any, Self

from skill_lens_core.model_adapter import ChatRequest, Default
from skill_lens_frameworks.endpoint import ModelEndpoint, OpenAIApi

# Anthropic's API requires a limit. Every current Claude model takes the first.
_CLAUDE_LIMIT = 64_000
_UNKNOWN_MODEL_LIMIT = 16_384
_LIMIT_AFTER_REFUSAL = 4_096


@dataclass(frozen=True, slots=True, kw_only=True)
class RequestOptions:
    api: OpenAIApi | None
    temperature: float | None
    max_tokens: int | None
    reply_schema: dict[str, Any] | None
    caches_prefix: bool
    """Whether to set a cache breakpoint after the tools and the system text."""
    caches_conversation: bool
    """Whether to set one after the last message too."""

    @classmethod
    def of(cls, endpoint: ModelEndpoint, request: ChatRequest) -> Self:
        without = request.without
        omits_temperature = "temperature" in without or endpoint.family.refuses_temperature
        if endpoint.is_asked_to_reason and endpoint.family.is_openai:
            # It takes none while it reasons. One that the user set is sent, for it to refuse.
            omits_temperature |= "temperature" in endpoint.choice.defaults
        caches = "prompt_cache" not in without and _has_breakpoints(endpoint)
        # A write costs more than plain input, so it pays only if a later request can read it.
        may_go_on = bool(request.tools) or len(request.messages) > 1
        return cls(
            api=openai_api(endpoint, without),
            temperature=None if omits_temperature else endpoint.choice.temperature,
            max_tokens=endpoint.choice.max_output_tokens or required_limit(endpoint, without),
            reply_schema=None if endpoint.family.refuses_reply_schema else request.reply_schema,
            caches_prefix=caches,
            caches_conversation=caches and may_go_on,
        )


def openai_api(endpoint: ModelEndpoint, without: frozenset[Default]) -> OpenAIApi | None:
    """Which of OpenAI's two APIs to use, given what the endpoint has refused so far."""
    if endpoint.openai_api is None or endpoint.names_its_api:
        return endpoint.openai_api
    if "responses" in without:
        return "chat"
    return "responses" if "chat_completions" in without else endpoint.openai_api


def required_limit(
    endpoint: ModelEndpoint, without: frozenset[Default] = frozenset()
) -> int | None:
    """The output limit for an API that needs one, when the user has set none."""
    if endpoint.provider != "anthropic":
        return None
    if "output_limit" in without:
        return _LIMIT_AFTER_REFUSAL
    return _CLAUDE_LIMIT if endpoint.family.is_claude else _UNKNOWN_MODEL_LIMIT


def _has_breakpoints(endpoint: ModelEndpoint) -> bool:
    if endpoint.openai_api:
        return endpoint.family.has_openai_breakpoints
    resells_claude = endpoint.provider in ("bedrock", "bedrock_converse", "openrouter")
    return endpoint.provider == "anthropic" or (resells_claude and endpoint.family.is_claude)

"""Fields of OpenAI's two APIs that the frameworks would each treat in their own way."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

from openai import omit

from skill_lens_core.model_adapter import ChatRequest, Default, well_formed_json
from skill_lens_frameworks.endpoint import ModelEndpoint
from skill_lens_frameworks.options import RequestOptions

# Not OpenAI's. DeepSeek, Gemini, OpenRouter, LiteLLM and Copilot want theirs back as they came.
_ECHOED = (
    "reasoning",
    "reasoning_content",
    "reasoning_details",
    "reasoning_text",
    "reasoning_opaque",
    "thinking_blocks",
    "extra_content",
)
_ECHOED_ON_A_CALL = ("extra_content", "provider_specific_fields")
ECHO = "skill_lens_echo"
"""The key under which a framework's message keeps what `fields_to_echo` found."""
LARGE_FIELDS = ("messages", "input", "tools")
"""In `extra_body` these go out as they are, without the SDK's slow walk over every field."""


def extra_body(
    endpoint: ModelEndpoint, request: ChatRequest, options: RequestOptions
) -> dict[str, Any]:
    """Fields that replace the framework's own. The SDK leaves out those set to `omit`."""
    without = request.without
    # `auto` is every server's default.
    body: dict[str, Any] = {"tool_choice": omit}
    if options.api == "responses":
        # Without it, an account that stores nothing cannot send reasoning back.
        reasons = endpoint.family.reasons_encrypted or "chat_completions" in without
        includes = (reasons or endpoint.is_asked_to_reason) and "include" not in without
        body["include"] = ["reasoning.encrypted_content"] if includes else omit
    elif options.max_tokens:
        body |= {"max_completion_tokens": omit, "max_tokens": omit}
        body[_name_of_limit(endpoint, without)] = options.max_tokens
    if effort := endpoint.choice.reasoning_effort:
        if options.api == "responses":
            body["reasoning"] = {"effort": effort}
        else:
            body["reasoning_effort"] = effort
    if tier := endpoint.choice.service_tier:
        body["service_tier"] = tier
    if options.caches_prefix or (endpoint.is_hosted_openai and "prompt_cache" not in without):
        body["prompt_cache_key"] = hashlib.sha256(request.shared_prefix).hexdigest()[:32]
    if options.caches_prefix and not options.caches_conversation:
        # Otherwise OpenAI adds a breakpoint after the last message, and charges for the write.
        body["prompt_cache_options"] = {"mode": "explicit"}
    return body


def _name_of_limit(endpoint: ModelEndpoint, without: frozenset[Default]) -> str:
    """The name of the field that limits the output.

    OpenAI refuses the older name, while Ollama and DeepSeek silently ignore the newer one.
    """
    if "max_completion_tokens" in without:
        return "max_tokens"
    needs_newer = endpoint.is_hosted_openai or endpoint.family.is_openai or "max_tokens" in without
    return "max_completion_tokens" if needs_newer else "max_tokens"


def fields_to_echo(message: Any) -> Any:
    """The reasoning and signatures of a Chat Completions message, and of each of its calls."""
    calls = [_extra_fields(call, _ECHOED_ON_A_CALL) for call in message.tool_calls or ()]
    return well_formed_json({"message": _extra_fields(message, _ECHOED), "calls": calls})


def echo(kept: Mapping[str, Any], sent: Any) -> None:
    """Put what was kept under `ECHO` into the message that goes back."""
    if fields := kept.get(ECHO):
        sent.update(fields["message"])
        for call, extra in zip(sent.get("tool_calls", ()), fields["calls"], strict=False):
            call.update(extra)


def _extra_fields(owner: Any, names: Sequence[str]) -> dict[str, Any]:
    extra = owner.model_extra or {}
    return {name: extra[name] for name in names if extra.get(name) is not None}

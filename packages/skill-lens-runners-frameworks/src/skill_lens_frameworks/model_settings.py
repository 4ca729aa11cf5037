"""Which providers can be sent a reasoning effort or a service tier."""

from skill_lens_core import UserError
from skill_lens_frameworks.endpoint import ModelEndpoint

_ANTHROPIC_EFFORTS = ("low", "medium", "high", "xhigh", "max")


def refuse_unsendable_settings(endpoint: ModelEndpoint) -> None:
    """Raises UserError for a setting that the framework would drop, or change, without a word."""
    choice = endpoint.choice
    effort, tier = choice.reasoning_effort, choice.service_tier
    if endpoint.openai_api or not (effort or tier):
        return
    if endpoint.provider != "anthropic":
        key = "reasoning_effort" if effort else "service_tier"
        raise UserError(
            f"{key} cannot be sent to provider {endpoint.provider!r}; remove it, or reach the "
            f"provider's OpenAI-compatible API with a base_url and model 'openai:{choice.name}'"
        )
    if tier:
        raise UserError(f"Anthropic has no {tier} tier; remove service_tier for {choice.model}")
    if effort not in _ANTHROPIC_EFFORTS:
        levels = ", ".join(_ANTHROPIC_EFFORTS)
        raise UserError(f"Anthropic has no reasoning_effort {effort!r}; choose one of {levels}")

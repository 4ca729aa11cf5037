"""Whether a request's model reasons, by its settings or by its family's default."""

from model_server.models import CLAUDE_5, provider_of

# pydantic_ai/profiles/openai.py: `enabled_by_default` in `_REASONING_SUPPORT_BY_PREFIX`.
_GPT_REASONING = ("gpt-5.2-pro", "gpt-5.4-pro", "gpt-5.5", "gpt-5.6", "gpt-6")


def openai_effort(request):
    body = request.body
    default = "medium" if request.base_model.startswith(_GPT_REASONING) else "none"
    return body.get("reasoning_effort") or (body.get("reasoning") or {}).get("effort") or default


def gpt_reasons(request):
    return provider_of(request.base_model) == "openai" and openai_effort(request) != "none"


def claude_thinks(request):
    # pydantic_ai/profiles/anthropic.py: `thinking_enabled_by_default`.
    if provider_of(request.base_model) != "anthropic":
        return False
    default = "adaptive" if request.base_model.startswith(CLAUDE_5) else "disabled"
    return (request.body.get("thinking") or {}).get("type", default) in ("adaptive", "enabled")


def deepseek_thinks(request):
    # pydantic_ai/providers/deepseek.py: `thinks_by_default`.
    if provider_of(request.base_model) != "deepseek":
        return False
    disabled = (request.body.get("thinking") or {}).get("type") == "disabled"
    return not disabled and request.body.get("reasoning_effort") != "none"

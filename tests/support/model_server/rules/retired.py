"""Models that are no longer served."""

from model_server.rules.rejection import Rejection

# pydantic_ai/providers/_model_deprecations.py: the chat models retired from 2025 to `AS_OF`.
# The date is fixed, so that no test starts to fail on a day when nothing was changed.
AS_OF = "2027-01-02"
_ANTHROPIC = """
    claude-2.0 claude-2.1 claude-3-sonnet-20240229 claude-3-opus-20240229 claude-3-haiku-20240307
    claude-3-5-sonnet-20240620 claude-3-5-sonnet-20241022 claude-3-5-haiku-20241022
    claude-3-7-sonnet-20250219 claude-opus-4-20250514 claude-sonnet-4-20250514
    claude-opus-4-1-20250805 claude-sonnet-4-5 claude-sonnet-4-5-20250929
"""
_OPENAI = """
    gpt-3.5-turbo gpt-3.5-turbo-0125 gpt-3.5-turbo-1106 gpt-4 gpt-4-0314 gpt-4-0613 gpt-4-32k
    gpt-4-0125-preview gpt-4-1106-preview gpt-4-turbo gpt-4-turbo-preview gpt-4-turbo-2024-04-09
    gpt-4o-2024-05-13 chatgpt-4o-latest gpt-4.1-nano gpt-4.1-nano-2025-04-14 gpt-4.5-preview
    o1 o1-2024-12-17 o1-mini o1-preview o1-pro o1-pro-2025-03-19 o3 o3-2025-04-16 o3-mini
    o3-mini-2025-01-31 o3-pro o3-pro-2025-06-10 o4-mini o4-mini-2025-04-16 codex-mini-latest
    gpt-5 gpt-5-2025-08-07 gpt-5-mini gpt-5-mini-2025-08-07 gpt-5-nano gpt-5-nano-2025-08-07
    gpt-5-pro gpt-5-pro-2025-10-06 gpt-5-chat-latest gpt-5-codex gpt-5.1-chat-latest gpt-5.1-codex
    gpt-5.1-codex-max gpt-5.1-codex-mini gpt-5.2-chat-latest gpt-5.2-codex gpt-5.3-chat-latest
"""
ANTHROPIC, OPENAI = frozenset(_ANTHROPIC.split()), frozenset(_OPENAI.split())
# Reported, as a 400 that lists the models that are left.
_DEEPSEEK = ("deepseek-chat", "deepseek-reasoner")


def model_exists(request):
    model = request.base_model
    if model in ANTHROPIC:
        yield Rejection(f"model: {model}", status=404)
    elif model in OPENAI:
        message = f"The model `{model}` does not exist or you do not have access to it."
        yield Rejection(message, code="model_not_found", status=404)
    elif model in _DEEPSEEK:
        yield Rejection(
            "The supported API model names are deepseek-flash, deepseek-v4-pro, "
            f"but you passed {model}."
        )

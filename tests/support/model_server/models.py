"""Which models there are, and who makes them."""

# From `ChatModel` in the openai SDK, `Model` in the anthropic SDK and pydantic-ai's known names.
CURRENT_MODELS = {
    "openai": (
        "gpt-5.4-mini",
        "gpt-5.5",
        "gpt-5.5-pro",
        "gpt-5.6-luna",
        "gpt-6-luna",
        "gpt-6.1-terra",
        "gpt-6.2-sol",
        "gpt-6.3-astra",
    ),
    "anthropic": (
        "claude-haiku-4-5",
        "claude-sonnet-4-6",
        "claude-opus-4-8",
        "claude-haiku-5-5",
        "claude-sonnet-5-5",
        "claude-sonnet-5-6",
        "claude-opus-5-6",
        "claude-fable-5-2",
    ),
    "google": ("gemini-3.1-pro-preview", "gemini-3.8-flash", "gemini-4-argon"),
    "deepseek": ("deepseek-flash", "deepseek-v4-pro"),
}
_PROVIDERS = {
    ("gpt-4", "gpt-5", "gpt-6"): "openai",
    "claude-": "anthropic",
    "gemini-": "google",
    # Not `deepseek-r1` and its like, which are run on other servers.
    ("deepseek-flash", "deepseek-v4"): "deepseek",
}
# pydantic_ai/profiles/openai.py: `supports_prompt_cache_breakpoints` and `supports_phase`.
GPT_5_6_AND_LATER = ("gpt-5.6", "gpt-6")
GPT_WITH_PHASES = ("gpt-5.3-codex", "gpt-5.4", "gpt-5.5", *GPT_5_6_AND_LATER)
CLAUDE_5 = tuple(f"claude-{name}-5" for name in ("fable", "mythos", "opus", "sonnet", "haiku"))
# pydantic_ai/providers/_model_deprecations.py: the Gemini API answers these with a newer model.
REROUTED = {"gemini-2.5-pro": "gemini-3.8-flash", "gemini-2.5-flash": "gemini-3.5-flash-lite"}


def provider_of(model):
    """A key of `CURRENT_MODELS`, or "" for a name of no known family."""
    return by_prefix(_PROVIDERS, model or "", "")


def by_prefix(table, model, default=None):
    """The value of the first key that `model` starts with. A key may be a tuple of prefixes."""
    return next((value for prefix, value in table.items() if model.startswith(prefix)), default)

"""What a model's name tells about the requests that it takes."""

import re
from dataclasses import dataclass
from functools import cache

# Gateways put a vendor or a region first, as in `openai/gpt-6-luna` and `us.anthropic.claude-…`.
_VENDOR_NAME = re.compile(r"(?:^|[/.])((?:gpt-|claude-|o\d(?:-|$))[^/]*)$")
_GPT_VERSION = re.compile(r"gpt-(\d)(?:\.(\d+))?(?!\d)")
_GPT_NOT_FOR_CHAT = re.compile(r"-(pro|codex)(-|$)")
# From pydantic-ai's profiles, which record what each model was seen to refuse.
_GPT_ALWAYS_REASONING = re.compile(r"o\d|gpt-5(?!\.|-chat)|gpt-5\.\d-(pro|chat)|gpt-5\.1-codex")
_CLAUDE_WITHOUT_SAMPLING = re.compile(r"claude-(opus-4[-.][7-9]|[a-z]+-[5-9])")
# The names on DeepSeek's own API. Its open models take a schema from the server that runs them.
_DEEPSEEK_API = re.compile(r"deepseek-(v[\d.]+-)?(flash|pro)")


@dataclass(frozen=True, kw_only=True)
class ModelFamily:
    """What a model accepts, as far as its name tells."""

    name: str
    """The vendor's own name for the model."""
    is_openai: bool
    is_claude: bool
    needs_responses: bool
    """Chat Completions refuses the model, or refuses it tools."""
    has_openai_breakpoints: bool
    reasons_encrypted: bool
    refuses_temperature: bool
    refuses_reply_schema: bool


@cache
def family_of(model_name: str) -> ModelFamily:
    found = _VENDOR_NAME.search(model_name.lower())
    name = found[1] if found else model_name
    numbered = _GPT_VERSION.match(name)
    gpt = (int(numbered[1]), int(numbered[2] or 0)) if numbered else (0, 0)
    always_reasons = gpt >= (5, 5) or bool(found and _GPT_ALWAYS_REASONING.match(name))
    not_for_chat = gpt >= (5, 0) and bool(_GPT_NOT_FOR_CHAT.search(name))
    return ModelFamily(
        name=name,
        is_openai=bool(numbered) or always_reasons,
        is_claude=name.startswith("claude-"),
        needs_responses=gpt >= (5, 6) or not_for_chat,
        has_openai_breakpoints=gpt >= (5, 6),
        reasons_encrypted=always_reasons,
        refuses_temperature=always_reasons or bool(_CLAUDE_WITHOUT_SAMPLING.match(name)),
        refuses_reply_schema=bool(_DEEPSEEK_API.fullmatch(name)),
    )

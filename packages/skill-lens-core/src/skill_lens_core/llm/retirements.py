"""Which chat models their providers have retired or will retire, and what replaces each."""

from datetime import date
from functools import cache
from typing import NamedTuple


class Retirement(NamedTuple):
    day: date | None
    """None until the provider has set one."""
    successor: str
    """Empty where the provider names none."""


# Each row is the day, the successor and the names; `-` stands for a day or successor not given.
# An alias is listed with the snapshot that it points at. The sources:
#   developers.openai.com/api/docs/deprecations
#   platform.claude.com/docs/en/about-claude/model-deprecations
#   ai.google.dev/gemini-api/docs/deprecations
#   api-docs.deepseek.com
_TABLES = {
    "openai": """
        2024-09-13 gpt-3.5-turbo gpt-3.5-turbo-0301 gpt-3.5-turbo-0613 gpt-3.5-turbo-16k-0613
        2024-12-06 gpt-4o gpt-4-1106-vision-preview gpt-4-vision-preview
        2025-06-06 gpt-4o gpt-4-32k gpt-4-32k-0314 gpt-4-32k-0613
        2025-07-14 gpt-4.1 gpt-4.5-preview
        2025-07-28 o3 o1-preview
        2025-10-27 o4-mini o1-mini
        2026-02-12 gpt-5.1-codex-mini codex-mini-latest
        2026-02-17 gpt-5.1-chat-latest chatgpt-4o-latest
        2026-03-26 gpt-5 gpt-4-0125-preview gpt-4-turbo-preview gpt-4-0314
        2026-07-23 gpt-5.6-terra gpt-5.1-codex-mini
        2026-07-23 gpt-5.6-sol gpt-5-chat-latest gpt-5-codex gpt-5.1-chat-latest gpt-5.1-codex
        2026-07-23 gpt-5.6-sol gpt-5.1-codex-max gpt-5.2-codex
        2026-08-10 gpt-5.6-sol gpt-5.2-chat-latest gpt-5.3-chat-latest
        2026-09-28 gpt-5.6-terra gpt-3.5-turbo-1106
        2026-10-01 - gpt-5.4-cyber
        2026-10-23 gpt-5.6-terra gpt-3.5-turbo gpt-3.5-turbo-0125 o4-mini o4-mini-2025-04-16
        2026-10-23 gpt-5.6-sol gpt-4 gpt-4-0613 gpt-4-1106-preview gpt-4o-2024-05-13
        2026-10-23 gpt-5.6-sol gpt-4-turbo gpt-4-turbo-2024-04-09 o3-mini o3-mini-2025-01-31
        2026-10-23 gpt-5.6-sol o1 o1-2024-12-17 o1-pro o1-pro-2025-03-19
        2026-10-23 gpt-5.6-luna gpt-4.1-nano gpt-4.1-nano-2025-04-14
        2026-12-11 gpt-6.1-sol gpt-5 gpt-5-2025-08-07 gpt-5-pro gpt-5-pro-2025-10-06
        2026-12-11 gpt-6.1-sol o3 o3-2025-04-16 o3-pro o3-pro-2025-06-10
        2026-12-11 gpt-6.1-terra gpt-5-mini gpt-5-mini-2025-08-07
        2026-12-11 gpt-6-luna gpt-5-nano gpt-5-nano-2025-08-07
        2027-01-14 gpt-6-luna gpt-4.1 gpt-4.1-2025-04-14 gpt-4.1-mini gpt-4.1-mini-2025-04-14
        2027-01-14 gpt-6-luna gpt-4o gpt-4o-2024-08-06 gpt-4o-2024-11-20
        2027-01-14 gpt-6-luna gpt-4o-mini gpt-4o-mini-2024-07-18
        2027-02-01 - gpt-5.5-cyber-preview
        2027-04-01 gpt-6-sol gpt-5.1 gpt-5.1-2025-11-13 gpt-5.3-codex
        2027-04-01 gpt-6-luna gpt-5.4-nano gpt-5.4-nano-2026-03-17
    """,
    "anthropic": """
        2024-11-06 claude-haiku-4-5 claude-1.0 claude-1.1 claude-1.2 claude-1.3
        2024-11-06 claude-haiku-4-5 claude-instant-1.0 claude-instant-1.1 claude-instant-1.2
        2025-07-21 claude-opus-4-8 claude-2.0 claude-2.1
        2025-07-21 claude-sonnet-5-5 claude-3-sonnet-20240229
        2025-10-28 claude-sonnet-5-5 claude-3-5-sonnet-20240620
        2025-10-28 claude-sonnet-5-5 claude-3-5-sonnet-latest claude-3-5-sonnet-20241022
        2026-01-05 claude-opus-4-8 claude-3-opus-latest claude-3-opus-20240229
        2026-02-19 claude-haiku-4-5 claude-3-5-haiku-latest claude-3-5-haiku-20241022
        2026-02-19 claude-sonnet-5-5 claude-3-7-sonnet-latest claude-3-7-sonnet-20250219
        2026-04-20 claude-haiku-4-5 claude-3-haiku-20240307
        2026-06-15 claude-opus-4-8 claude-opus-4-0 claude-opus-4-20250514
        2026-06-15 claude-sonnet-5-5 claude-sonnet-4-0 claude-sonnet-4-20250514
        2026-08-05 claude-opus-4-8 claude-opus-4-1 claude-opus-4-1-20250805
        2026-11-30 claude-sonnet-5-5 claude-sonnet-4-5 claude-sonnet-4-5-20250929
        2027-01-22 claude-opus-5-5 claude-opus-4-5 claude-opus-4-5-20251101
        - - claude-mythos-preview
    """,
    "google": """
        2026-03-09 gemini-3.1-pro-preview gemini-3-pro-preview
        2026-06-01 gemini-2.5-flash gemini-2.0-flash gemini-2.0-flash-001
        2026-12-01 gemini-3.8-flash gemini-2.5-pro
        2026-12-01 gemini-3.5-flash-lite gemini-2.5-flash
    """,
    "google-cloud": "2026-10-20 gemini-3.8-flash gemini-2.5-pro gemini-2.5-flash",
    "deepseek": "2026-07-24 deepseek-flash deepseek-chat deepseek-reasoner",
}
# Resellers such as Azure and Bedrock keep schedules of their own, and so are not here.
_SPELLINGS = {
    "openai-chat": "openai",
    "openai-responses": "openai",
    "google_genai": "google",
    "google_vertexai": "google-cloud",
}


@cache
def retirements() -> dict[str, dict[str, Retirement]]:
    """By provider, then by the model's name."""
    found: dict[str, dict[str, Retirement]] = {provider: {} for provider in _TABLES}
    for provider, table in _TABLES.items():
        for day, successor, *names in map(str.split, table.strip().splitlines()):
            retirement = Retirement(
                None if day == "-" else date.fromisoformat(day),
                "" if successor == "-" else successor,
            )
            found[provider] |= dict.fromkeys(names, retirement)
    return found


def retirement_notice(model: str, today: date | None = None) -> str:
    """One sentence with the date and the successor of a retiring `provider:name`, or else ""."""
    provider, _, name = model.strip().partition(":")
    listed = retirements().get(_SPELLINGS.get(provider, provider), {})
    if name not in listed:
        return ""
    day, successor = listed[name]
    while successor in listed:
        successor = listed[successor].successor
    if day is None:
        when = "is deprecated, with no retirement date yet"
    else:
        when = f"{'was retired' if day <= (today or date.today()) else 'retires'} on {day}"
    advice = f"use {provider}:{successor}" if successor else "choose another model"
    return f"{provider}:{name} {when}; {advice}."

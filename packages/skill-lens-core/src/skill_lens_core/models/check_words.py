"""Say in words what a check asks."""

import json

from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.conditions import CaseCheck
from skill_lens_core.text import shorten, well_formed

_MOST_CHARACTERS = 200
_as_json = json.JSONEncoder(ensure_ascii=False, default=vars).encode


def in_words(check: CaseCheck, case: EvalCase) -> str:
    """Its description, or else its keys, as in `contains "30 days", file: "reply.md"`."""
    # A `regex_deny` may match what the keys quote, and then no report may show it.
    may_quote = not any(guard.patterns for guard in case.guards)
    words = check.description
    if not words and may_quote:
        words = _spelt(check.condition.written())
    return well_formed(shorten(words or check.id, _MOST_CHARACTERS))


def in_place_of_id(check: CaseCheck, case: EvalCase) -> str:
    """The check in words if its id does not say what it asks, and otherwise ""."""
    return in_words(check, case) if needs_words(check.id) else ""


def needs_words(check_id: str) -> bool:
    """Whether the id is only a position, as `contains[0]` is, or hides which skill should load."""
    is_position = check_id.endswith("]") and check_id[:-1].rpartition("[")[2].isdigit()
    return is_position or check_id in ("skills_loaded", "skill_triggered")


def _spelt(keys: dict[str, object]) -> str:
    parts = []
    if "kind" in keys:
        value = f" {_quoted(keys['value'])}" if "value" in keys else ""
        parts.append(f"{keys['kind']}{value}")
    for key, written in keys.items():
        if key not in ("kind", "value", "weight"):
            parts.append(f"{key}: {_quoted(written)}")
    return ", ".join(parts)


def _quoted(value: object) -> str:
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    return _as_json(value)

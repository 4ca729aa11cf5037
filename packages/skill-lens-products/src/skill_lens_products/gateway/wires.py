"""The four model APIs, and their routes."""

import re
from dataclasses import dataclass
from typing import Literal

Wire = Literal["messages", "chat", "responses", "gemini"]

_PREFIX = r"(?:/openai(?:/deployments/\w[\w.-]*)?)?(?:/v1)?"
_GEMINI_MODEL = r"/v1(?:beta|alpha)?/models/(?P<model>\w[\w.-]*)"
_ROUTES: dict[Wire, re.Pattern[str]] = {
    "messages": re.compile(rf"{_PREFIX}/messages(?P<free>/count_tokens)?", re.A),
    "chat": re.compile(rf"{_PREFIX}/chat/completions", re.A),
    "responses": re.compile(rf"{_PREFIX}/responses(?:/compact)?", re.A),
    "gemini": re.compile(
        rf"{_GEMINI_MODEL}:(?:(?:streamG|g)enerateContent|(?P<free>countTokens))", re.A
    ),
}


@dataclass(frozen=True, slots=True)
class Route:
    """What a request's path says about it."""

    wire: Wire
    model: str
    """Set where the path names it."""
    free: bool
    """It only counts tokens."""


def route_of(path: str) -> Route | None:
    """Return the route of a path, or None if it is not a model request's."""
    for wire, pattern in _ROUTES.items():
        if found := pattern.fullmatch(path):
            parts = found.groupdict()
            return Route(wire, parts.get("model") or "", bool(parts.get("free")))
    return None

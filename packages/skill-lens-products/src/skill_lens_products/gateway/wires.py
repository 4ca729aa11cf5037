"""The four model APIs: their routes, and what their replies say of usage."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from skill_lens_core.agent.chat import Usage

Json = dict[str, Any]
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
# A check such as `not_contains` would hold on an answer that was never given in full.
CUT_SHORT = frozenset(
    {"max_tokens", "model_context_window_exceeded", "refusal", "length", "content_filter", "error"}
    | {"response.incomplete", "MAX_TOKENS", "SAFETY", "RECITATION", "PROHIBITED_CONTENT"}
)


@dataclass(frozen=True, slots=True)
class Route:
    wire: Wire
    model: str
    """Set where the path names it."""
    free: bool
    """It only counts tokens."""


def route_of(path: str) -> Route | None:
    for wire, pattern in _ROUTES.items():
        if found := pattern.fullmatch(path):
            parts = found.groupdict()
            return Route(wire, parts.get("model") or "", bool(parts.get("free")))
    return None


class Tally:
    """Reads a reply as it passes."""

    def __init__(self, wire: Wire) -> None:
        self.model = ""
        self.ending = ""
        """Why the reply ended, in the API's own word; empty until it has."""
        self._read, self._count = _READERS[wire]
        self._figures: Json = {}
        self._line = bytearray()

    @property
    def usage(self) -> Usage | None:
        with suppress(LookupError, TypeError, ValueError, AttributeError):
            return self._count(self._figures)
        return None

    def feed(self, chunk: bytes) -> None:
        """The next piece of an event stream."""
        *ended, rest = chunk.split(b"\n")
        for piece in ended:
            line, self._line = self._line + piece, bytearray()
            if line.startswith(b"data:"):
                self.take(bytes(line[5:]))
        self._line += rest

    def take(self, document: bytes) -> None:
        """One event, or a whole reply."""
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            parsed = json.loads(document)
            for event in parsed if isinstance(parsed, list) else [parsed]:
                figures, model, ending = self._read(event)
                self._figures |= {k: v for k, v in (figures or {}).items() if v is not None}
                self.model = str(model or self.model)
                self.ending = str(ending or self.ending)


_Read = tuple[Json | None, str | None, str | None]


def _read_messages(event: Json) -> _Read:
    message = event.get("message") or event
    ending = (event.get("delta") or event).get("stop_reason")
    return message.get("usage"), message.get("model"), ending


def _count_messages(usage: Json) -> Usage:
    read = int(usage.get("cache_read_input_tokens", 0))
    written = int(usage.get("cache_creation_input_tokens", 0))
    fresh, output = int(usage["input_tokens"]), int(usage["output_tokens"])
    return Usage(fresh + read + written, output, read, written)


def _read_chat(event: Json) -> _Read:
    choice = (event.get("choices") or [{}])[0]
    return event.get("usage"), event.get("model"), choice.get("finish_reason")


def _read_responses(event: Json) -> _Read:
    response = event.get("response") or event
    last = event.get("type") in ("response.completed", "response.incomplete")
    return response.get("usage"), response.get("model"), event["type"] if last else None


def _count_openai(given: str, made: str) -> Callable[[Json], Usage]:
    def count(usage: Json) -> Usage:
        cache = usage.get(f"{given}_details") or {}
        read, written = (
            int(cache.get(key) or 0) for key in ("cached_tokens", "cache_write_tokens")
        )
        return Usage(int(usage[given]), int(usage[made]), read, written)

    return count


def _read_gemini(event: Json) -> _Read:
    ending = (event.get("candidates") or [{}])[0].get("finishReason")
    blocked = (event.get("promptFeedback") or {}).get("blockReason")
    return event.get("usageMetadata"), event.get("modelVersion"), ending or blocked


def _count_gemini(usage: Json) -> Usage:
    return Usage(
        int(usage["promptTokenCount"]) + int(usage.get("toolUsePromptTokenCount", 0)),
        int(usage.get("candidatesTokenCount", 0)) + int(usage.get("thoughtsTokenCount", 0)),
        int(usage.get("cachedContentTokenCount", 0)),
    )


_READERS: dict[Wire, tuple[Callable[[Json], _Read], Callable[[Json], Usage]]] = {
    "messages": (_read_messages, _count_messages),
    "chat": (_read_chat, _count_openai("prompt_tokens", "completion_tokens")),
    "responses": (_read_responses, _count_openai("input_tokens", "output_tokens")),
    "gemini": (_read_gemini, _count_gemini),
}

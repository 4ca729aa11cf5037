"""Read a model's reply as it passes: its text, its usage, and how it ended."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from skill_lens_core.model_adapter import Usage
from skill_lens_products.gateway.wires import Wire
from skill_lens_products.trace import Json, Message, text_of

_RESPONSES_ENDINGS = ("response.completed", "response.incomplete", "response.failed")


class ReplyReader:
    """Collects the text, usage and ending of one reply, whether streamed or whole."""

    def __init__(self, wire: Wire) -> None:
        self.model = ""
        self.service_tier = ""
        self.ending = ""
        """Why the reply ended, in the API's own word; empty until it has."""
        self.error = ""
        """The JSON of an error that came under a 200."""
        self.has_output = False
        """Whether the model has begun to write, be it text, reasoning or a call."""
        self.messages: list[Message] = []
        self.web_searches = 0
        """Those that the reply's content shows, on a wire whose usage leaves them out."""
        self._read, self._count = _READERS[wire]
        self._usage_fields: Json = {}
        self._line = bytearray()

    @property
    def usage(self) -> Usage | None:
        with suppress(LookupError, TypeError, ValueError, AttributeError):
            stated = (self._usage_fields.get("server_tool_use") or {}).get("web_search_requests")
            searches = int(stated or self.web_searches)
            tokens = self._count(self._usage_fields)
            return replace(tokens, web_searches=searches, service_tier=self.service_tier)
        return None

    def feed(self, chunk: bytes) -> None:
        """Read the next piece of an event stream."""
        *ended, rest = chunk.split(b"\n")
        for piece in ended:
            line, self._line = self._line + piece, bytearray()
            if line.startswith(b"data:"):
                self.read_document(bytes(line[5:]))
        self._line += rest

    def read_document(self, document: bytes) -> None:
        """Read the JSON of one event, or of a whole reply."""
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            parsed = json.loads(document)
            events = parsed if isinstance(parsed, list) else [parsed]
            for event in events:
                self.error = self.error or _error_in(event)
                self._read(self, event)
                tier = (event.get("response") or event).get("service_tier")
                self.service_tier = str(tier or self.service_tier)

    def update(self, usage_fields: Json | None, model: object, ending: object) -> None:
        """Add what an event says to what earlier ones said, replacing what it repeats."""
        self._usage_fields |= {
            key: value for key, value in (usage_fields or {}).items() if value is not None
        }
        self.model = str(model or self.model)
        self.ending = str(ending or self.ending)

    def add_text(self, text: str) -> None:
        if not self.messages:
            self.messages.append(Message())
        self.messages[-1].text += text


def _error_in(event: Json) -> str:
    """Return the JSON of an event's error alone, as a failed response also repeats the request."""
    response = event.get("response") or event
    if error := response.get("error"):
        return json.dumps({"error": error if isinstance(error, dict) else {"message": str(error)}})
    if event.get("type") == "error":
        return json.dumps({"error": event})
    if event.get("type") == "response.failed" or response.get("status") == "failed":
        return json.dumps({"error": {"message": "the response failed, with no reason given"}})
    return ""


def _read_messages(reader: ReplyReader, event: Json) -> None:
    message, delta = event.get("message") or event, event.get("delta") or {}
    reader.update(message.get("usage"), message.get("model"), (delta or event).get("stop_reason"))
    blocks = [event["content_block"]] if "content_block" in event else message.get("content") or []
    reader.has_output |= bool(blocks)
    for block in [*blocks, delta]:
        if block.get("type") in ("text", "text_delta"):
            reader.add_text(block["text"])


def _count_messages(usage: Json) -> Usage:
    read = int(usage.get("cache_read_input_tokens", 0))
    written = int(usage.get("cache_creation_input_tokens", 0))
    for_an_hour = int(usage.get("cache_creation", {}).get("ephemeral_1h_input_tokens") or 0)
    fresh, output = int(usage["input_tokens"]), int(usage["output_tokens"])
    return Usage(fresh + read + written, output, read, written, for_an_hour)


def _read_chat(reader: ReplyReader, event: Json) -> None:
    choice = (event.get("choices") or [{}])[0]
    reader.update(event.get("usage"), event.get("model"), choice.get("finish_reason"))
    message = choice.get("delta") or choice.get("message") or {}
    reader.has_output |= any(value for key, value in message.items() if key != "role")
    if text := text_of(message.get("content")):
        reader.add_text(text)


def _read_responses(reader: ReplyReader, event: Json) -> None:
    kind, response = event.get("type", ""), event.get("response") or event
    ending = None
    if kind in _RESPONSES_ENDINGS or not kind:
        reason = (response.get("incomplete_details") or {}).get("reason")
        ending = reason or kind.removeprefix("response.") or response.get("status")
    reader.update(response.get("usage"), response.get("model"), ending)
    reader.has_output |= "item" in event or "delta" in event
    if kind == "response.output_item.done":
        _read_item(reader, event["item"])
    elif items := response.get("output"):
        # The last event repeats every item, except on servers that leave its list empty.
        reader.has_output, reader.messages, reader.web_searches = True, [], 0
        for item in items:
            _read_item(reader, item)


def _read_item(reader: ReplyReader, item: Json) -> None:
    if item["type"] == "message":
        text = "".join(part.get("text") or part.get("refusal") or "" for part in item["content"])
        reader.messages.append(Message(text, item.get("phase") == "commentary"))
    elif item["type"] == "web_search_call":
        # Opening a page, or searching in one, is free.
        action = item.get("action") or {}
        if action.get("type", "search") == "search":
            reader.web_searches += 1


def _count_openai(input_key: str, output_key: str) -> Callable[[Json], Usage]:
    def count(usage: Json) -> Usage:
        cache = usage.get(f"{input_key}_details") or {}
        read = int(cache.get("cached_tokens") or 0)
        written = int(cache.get("cache_write_tokens") or 0)
        return Usage(int(usage[input_key]), int(usage[output_key]), read, written)

    return count


def _read_gemini(reader: ReplyReader, event: Json) -> None:
    candidate = (event.get("candidates") or [{}])[0]
    ending = candidate.get("finishReason") or (event.get("promptFeedback") or {}).get("blockReason")
    reader.update(event.get("usageMetadata"), event.get("modelVersion"), ending)
    queries = (candidate.get("groundingMetadata") or {}).get("webSearchQueries") or ()
    reader.web_searches = max(reader.web_searches, len(queries))
    for part in (candidate.get("content") or {}).get("parts") or ():
        reader.has_output = True
        if "text" in part and not part.get("thought"):
            reader.add_text(part["text"])


def _count_gemini(usage: Json) -> Usage:
    return Usage(
        int(usage["promptTokenCount"]) + int(usage.get("toolUsePromptTokenCount", 0)),
        int(usage.get("candidatesTokenCount", 0)) + int(usage.get("thoughtsTokenCount", 0)),
        int(usage.get("cachedContentTokenCount", 0)),
    )


_READERS: dict[Wire, tuple[Callable[[ReplyReader, Json], None], Callable[[Json], Usage]]] = {
    "messages": (_read_messages, _count_messages),
    "chat": (_read_chat, _count_openai("prompt_tokens", "completion_tokens")),
    "responses": (_read_responses, _count_openai("input_tokens", "output_tokens")),
    "gemini": (_read_gemini, _count_gemini),
}

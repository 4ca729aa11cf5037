"""A model request as a product made it, read the same way on every wire."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from skill_lens_products.gateway.wires import Wire
from skill_lens_products.trace import Json, text_of

_OUTPUT_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens")
# Codex can offer one tool that runs JavaScript, and declare the others in its description.
_DECLARED_TOOL = re.compile(r"^### `(\S+)`", re.M)
_IMAGE = re.compile(r'(?<!\\)"(data:|(media_type|mimeType)": ")image/')
# Claude Code's first system block differs with the prompt, and is not cached.
_BILLING_BLOCK = "x-anthropic-billing-header:"


@dataclass(frozen=True, slots=True)
class ModelRequest:
    """A product's request to its model, in any of the four APIs."""

    wire: Wire
    headers: dict[str, str]
    body: Json

    @property
    def tools(self) -> list[Json]:
        """The tools that it declares, which on Responses can also be in its input items."""
        tools = []
        for holder in (self.body, *self._history):
            tools += _objects(holder.get("tools"))
        return tools

    @property
    def tool_names(self) -> set[str]:
        """The names of the tools that the model is shown, as NAMESPACE__NAME in a namespace."""
        return set(_names(self.tools))

    @property
    def has_an_image(self) -> bool:
        return bool(_IMAGE.search(json.dumps(self.body)))

    @property
    def output_limit(self) -> int | None:
        config = self.body.get("generationConfig")
        settings = config if isinstance(config, dict) else self.body
        limits = (settings.get(name) for name in _OUTPUT_LIMITS)
        return next((limit for limit in limits if isinstance(limit, int) and limit > 0), None)

    @property
    def reasoning_effort(self) -> str:
        """The level that it asks for, in whichever field its API has for that, or ""."""
        body = self.body
        levels = [body.get("reasoning_effort")]
        for holder in _objects([body.get("reasoning"), body.get("output_config")]):
            levels.append(holder.get("effort"))
        for config in _objects([body.get("generationConfig")]):
            levels += (one.get("thinkingLevel") for one in _objects([config.get("thinkingConfig")]))
        return next((level.lower() for level in levels if isinstance(level, str)), "")

    @property
    def shared_prefix(self) -> bytes:
        """The tools and the system text, with the key under which the provider caches them."""
        opening = takewhile(lambda item: item.get("role") in ("system", "developer"), self._history)
        system = self.body.get("system") or self.body.get("instructions")
        blocks: list[object] = [*opening, *(system if isinstance(system, list) else [system])]
        blocks += [turn.get("parts") for turn in _objects([self.body.get("systemInstruction")])]
        texts = [text for text in map(text_of, blocks) if not text.startswith(_BILLING_BLOCK)]
        return json.dumps([self.body.get("prompt_cache_key"), self.tools, texts]).encode()

    @property
    def said_by_the_model(self) -> str:
        """The text of the earlier replies in its history."""
        own = [item for item in self._history if item.get("role") in ("assistant", "model")]
        return text_of([item.get("content") or item.get("parts") for item in own])

    @property
    def _history(self) -> list[Json]:
        body = self.body
        return _objects(body.get("messages") or body.get("input") or body.get("contents"))


def _objects(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _names(tools: list[Json], prefix: str = "") -> Iterator[str]:
    for tool in tools:
        if tool.get("defer_loading"):
            continue
        if name := tool.get("name"):
            yield f"{prefix}{name}"
        if tool.get("type") == "custom":
            yield from _DECLARED_TOOL.findall(str(tool.get("description")))
        yield from _names(_objects([tool.get("function")]))
        yield from _names(_objects(tool.get("functionDeclarations")))
        yield from _names(_objects(tool.get("tools")), "" if name == "functions" else f"{name}__")

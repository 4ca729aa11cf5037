"""What a script is given and what it may return, whatever the wire format."""

import itertools
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

_call_numbers = itertools.count(1)


@dataclass(frozen=True, kw_only=True)
class Request:
    api: str
    """The `NAME` of the wire: `chat`, `responses`, `messages` or `gemini`."""
    path: str
    headers: dict[str, str]
    """By lower-case name."""
    body: dict[str, Any]
    model: str
    stream: bool
    system: str
    user_texts: list[str]
    tools: dict[str, Any]
    """The schema of each offered tool, by name."""
    tool_results: list[str]
    reply_schema: dict[str, Any] | None


@dataclass(frozen=True)
class Call:
    name: str
    arguments: Any = field(default_factory=dict)
    """A string goes out as the argument text, valid JSON or not."""
    id: str = field(default_factory=lambda: f"call_{next(_call_numbers)}")
    namespace: str = ""
    """Only the Responses wire has one; Codex keeps MCP tools there."""

    @property
    def text(self) -> str:
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)


@dataclass(frozen=True)
class Usage:
    """`input` is the whole input, cache reads and writes included."""

    input: int = 10
    output: int = 5
    cache_read: int = 0
    cache_write: int = 0


@dataclass(frozen=True)
class Reply:
    text: str = ""
    calls: Sequence[Call] = ()
    usage: Usage | None = Usage()
    reasoning: str = ""
    finish: Literal["stop", "length", "refusal"] = "stop"
    delay: float = 0.0


@dataclass(frozen=True)
class Status:
    """Any status. Bytes and objects are the body as given; a string becomes an API error."""

    code: int
    body: str | bytes | Mapping[str, Any] = "scripted failure"
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Reset:
    """Reset the connection without answering."""


@dataclass(frozen=True)
class Stall:
    """Say nothing until the client hangs up."""


@dataclass(frozen=True)
class CutOff:
    """Promise the whole reply, send half of it and close."""

    reply: Reply = Reply("this reply is cut off")


Action = Reply | Status | Reset | Stall | CutOff
Script = Callable[[Request], Action]


def always(action: Action) -> Script:
    return lambda request: action


def in_turn(*actions: Action) -> Script:
    """One action for each request as it arrives; the last one repeats."""
    remaining = iter(actions)
    return lambda request: next(remaining, actions[-1])


def answer(request: Request) -> Reply:
    """One request for a case, whatever tools it offers."""
    return Reply("done")


def call_then_answer(request: Request) -> Reply:
    """Call the first offered tool, then answer with its result: two requests for a case."""
    if request.tools and not request.tool_results:
        return Reply(calls=[Call(next(iter(request.tools)))])
    return Reply(" ".join(["done", *request.tool_results]))

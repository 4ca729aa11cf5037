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
    base_model: str = ""
    """The model whose rules apply: `model`, or what the server's `aliases` make of it."""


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
    cache_write_1h: int = 0
    """The part of `cache_write` that is kept for an hour. Only Anthropic has it."""
    cache_write_12h: int = 0
    """The part that is kept for twelve hours. Only the Responses wire has it."""
    web_searches: int = 0
    """Chat Completions does not report them."""

    def __post_init__(self):
        long_lived = self.cache_write_1h + self.cache_write_12h
        object.__setattr__(self, "cache_write", max(self.cache_write, long_lived))


METERED = "metered"
"""As a reply's `usage`: the server counts four characters a token, and bills prompt caching."""


@dataclass(frozen=True)
class Reply:
    text: str = ""
    calls: Sequence[Call] = ()
    usage: Usage | Literal["metered"] | None = Usage()
    reasoning: str = ""
    finish: str = "stop"
    """`stop`, `length` and `refusal` become the wire's own word. Any other is sent as it is."""
    delay: float = 0.0
    commentary: str = ""
    """A message of that phase on Responses. Elsewhere it is text, and sent only with calls."""


@dataclass(frozen=True)
class Status:
    """Any status. Bytes and objects are the body as given; a string becomes an API error."""

    code: int
    body: str | bytes | Mapping[str, Any] = "scripted failure"
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class StreamError:
    """The error of status `code`, inside a 200 stream. An unstreamed request gets the status."""

    code: int
    message: str = "scripted failure"
    kind: str = ""
    """The error's type and code, in place of those that go with the status."""
    after: Reply | None = None
    """Streamed first, without its ending."""
    event: Literal["response.failed", "error", "nested error"] = "response.failed"
    """On Responses. An `error` event has its fields at the top, or nested under `error`."""


@dataclass(frozen=True)
class Reset:
    """Reset the connection without answering."""


@dataclass(frozen=True)
class Stall:
    """Say nothing until the client hangs up."""

    reply: Reply | None = None
    """Generated and billed, but never delivered."""


@dataclass(frozen=True)
class CutOff:
    """Promise the whole reply, send half of it and close."""

    reply: Reply = Reply("this reply is cut off")


Action = Reply | Status | StreamError | Reset | Stall | CutOff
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

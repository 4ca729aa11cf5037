"""What a product says of one launch, in the same terms for all of them."""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from skill_lens_core.model_adapter import Usage
from skill_lens_core.plugin import HookRun

Json = dict[str, Any]


@dataclass(slots=True)
class Call:
    name: str
    arguments: Json
    result: str = ""
    settled: bool = False
    succeeded: bool = False
    agent: str = ""
    remark: str = ""
    """What the agent said just before it."""
    ran: bool = True


@dataclass(slots=True)
class Message:
    """Text that the model wrote for the user."""

    text: str = ""
    is_commentary: bool = False
    is_cut: bool = False
    """It broke off, so the next message goes on from the middle of it."""


@dataclass(slots=True)
class Trace:
    output: str = ""
    finished: bool = False
    error: str = ""
    refused_with: int | None = None
    """The HTTP status of the provider's refusal, if that is what the error is."""
    calls: dict[str, Call] = field(default_factory=dict)
    """By the product's own id, in the order they were made."""
    hooks: list[HookRun] = field(default_factory=list)
    session: str = ""
    model: str = ""
    # The product's own figures count only where no relay took them.
    replies: set[str] = field(default_factory=set)
    """An id for each reply of the model."""
    tokens: int | None = None
    cost_usd: float | None = None
    usage: dict[str, Usage] = field(default_factory=dict)
    """By `provider:model`, from a product that also reports its cost."""
    stop_reason: str = ""
    """Why the last reply ended."""

    messages: dict[str, Message] = field(default_factory=dict)
    """What the agent has said since its last call or prompt, by the product's own id."""

    @property
    def pending_text(self) -> str:
        return "".join(message.text for message in self.messages.values())

    @property
    def last_said(self) -> str:
        """For a launch that was stopped, and so gave no final reply."""
        remarks = [call.remark for call in self.calls.values() if call.remark]
        return self.output or "".join(remarks[-1:])

    def say(self, text: str, message_id: str = "", phase: object = None) -> None:
        """Add text to a message, which is new unless its id has been seen."""
        message = self.messages.setdefault(message_id, Message())
        message.text += text
        message.is_commentary |= phase == "commentary"
        self.output = answer_in(self.messages.values())

    def keep_last_message(self) -> None:
        """Leave in the answer only its last message, with the pieces that it continues."""
        messages = list(self.messages.values())
        cut = takewhile(lambda message: message.is_cut, reversed(messages[:-1]))
        if earlier := messages[: -1 - len(list(cut))]:
            self.output = answer_in(messages[len(earlier) :])

    def start_over(self) -> None:
        """What the agent has said so far is no part of its answer."""
        self.output, self.messages = "", {}

    def begin(self, call_id: str, name: str, arguments: object, agent: str = "") -> None:
        """A call that is announced twice keeps its place and its remark."""
        known = self.calls.get(call_id)
        remark = known.remark if known else "" if agent else self.pending_text
        self.calls[call_id] = Call(str(name), arguments_of(arguments), agent=agent, remark=remark)
        if not known and not agent:
            self.start_over()

    def settle(self, call_id: str, result: object, *, succeeded: bool) -> None:
        if call := self.calls.get(call_id):
            call.result, call.settled, call.succeeded = text_of(result), True, succeeded


def answer_in(messages: Iterable[Message]) -> str:
    """All but the commentary, with a blank line between messages, as under the model runners."""
    answer, gap = "", ""
    for message in messages:
        if message.text and not message.is_commentary:
            answer += gap + message.text
            gap = "" if message.is_cut else "\n\n"
    return answer


def from_events(read_event: Callable[[Trace, Json], None]) -> Callable[[bytes], Trace]:
    """A parser of JSON lines. A line that is no event, or not of the known shape, is skipped."""

    def parse(stdout: bytes) -> Trace:
        trace = Trace()
        for line in stdout.decode(errors="replace").split("\n"):
            with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
                read_event(trace, json.loads(line))
        return trace

    return parse


def text_of(content: object) -> str:
    """The text in a result, which is a string, a block with `text`, or a list of those."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    if isinstance(content, dict):
        return text_of(content.get("text") or content.get("content") or content.get("message"))
    return "" if content is None else str(content)


def arguments_of(value: object) -> Json:
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            if isinstance(parsed := json.loads(value), dict):
                return parsed
    return value if isinstance(value, dict) else {} if value is None else {"_raw": str(value)}

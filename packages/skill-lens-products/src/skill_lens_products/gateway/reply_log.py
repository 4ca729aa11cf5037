"""Find a launch's answer among the replies that passed the relay.

A product's trace can show too little, such as only the last piece of a reply that was continued,
or too much, such as commentary. So the trace is used only to pick the reply out.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from skill_lens_products.gateway.model_request import ModelRequest
from skill_lens_products.trace import Message, answer_in


class FinalAnswer(NamedTuple):
    """The answer of a launch, as the model wrote it."""

    text: str
    fault: str
    """Why the answer is not complete, if it is not."""


@dataclass(frozen=True, slots=True)
class _LoggedReply:
    """One reply of the model, with any incomplete replies that it continues."""

    earlier: list[Message]
    """What the model had written in the incomplete replies that this one continues."""
    messages: list[Message]
    fault: str
    had_tools: bool

    @property
    def whole(self) -> list[Message]:
        return self.earlier + self.messages


class ReplyLog:
    """The replies of one launch, but for those to its subagents."""

    def __init__(self) -> None:
        self._replies: list[_LoggedReply] = []

    def add(self, model_request: ModelRequest, messages: Sequence[Message], fault: str) -> None:
        """Log a reply. `fault` says why it is incomplete, if it is."""
        said = list(messages)
        if said and fault:
            said[-1] = replace(said[-1], is_cut=True)
        self._replies.append(
            _LoggedReply(self._continued_by(model_request), said, fault, bool(model_request.tools))
        )

    def final(self, shown: str) -> FinalAnswer:
        """Return the whole answer, of which the product's trace has `shown`."""
        # Titles and summaries are asked for with no tools, but so is all that a judge says.
        own = [reply for reply in self._replies if reply.had_tools] or self._replies
        if not own:
            return FinalAnswer(shown, "")
        last, wanted = own[-1], _unspaced(shown)
        if last.had_tools and last.fault:
            return FinalAnswer(shown, last.fault)
        for reply in reversed(own):
            if wanted in _text(reply.whole):
                return FinalAnswer(answer_in(reply.whole), reply.fault)
        left_out = "" if _text(last.earlier) in wanted else answer_in(last.earlier)
        return FinalAnswer(left_out + shown, last.fault)

    def _continued_by(self, model_request: ModelRequest) -> list[Message]:
        """Return the messages of the incomplete reply that this request continues, if any.

        A product that asks again from the start leaves the incomplete reply out.
        """
        for reply in reversed(self._replies):
            if reply.had_tools != bool(model_request.tools):
                continue
            if not reply.fault:
                break
            text = _text(reply.whole)
            if text and _unspaced(model_request.said_by_the_model).endswith(text):
                return reply.whole
        return []


def _text(messages: list[Message]) -> str:
    return _unspaced("".join(message.text for message in messages))


def _unspaced(text: str) -> str:
    """Drop all white space, as products trim a reply's pieces and put line breaks between them."""
    return "".join(text.split())

"""Put a conversation in the form that every provider accepts."""

from collections.abc import Iterator
from dataclasses import replace

from skill_lens_core.model_adapter import ChatRequest, Message, Prompt, Reply

_NO_TEXT = "(no text)"
_NO_REPLY = "(no reply)"


def sendable_messages(request: ChatRequest) -> Iterator[Message]:
    """The messages with no blank prompt, and with a reply before each prompt but the first.

    Anthropic refuses blank text. Mistral and many chat templates refuse roles out of turn, which
    is what the history holds after a reply that said nothing.
    """
    previous: Message | None = None
    for message in request.messages:
        if isinstance(message, Prompt):
            if previous is not None and not isinstance(previous, Reply):
                yield Reply(_NO_REPLY)
            yield message if message.text.strip() else replace(message, text=_NO_TEXT)
        else:
            yield message
        previous = message

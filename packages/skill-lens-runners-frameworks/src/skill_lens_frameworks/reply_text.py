"""Join the text of a reply that came in several blocks."""

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple


class TextBlock(NamedTuple):
    text: str
    message_id: str | None = None
    """Only a Responses reply can hold several messages."""
    phase: str | None = None


def reply_text(blocks: Iterable[TextBlock], *, has_calls: bool) -> str:
    """The blocks' text, with a blank line between messages.

    Commentary is kept only beside tool calls, where it cannot be taken for the answer.
    """
    kept = [block for block in blocks if block.text and (has_calls or block.phase != "commentary")]
    messages = []
    for _, blocks_of_message in groupby(kept, lambda block: block.message_id):
        messages.append("".join(block.text for block in blocks_of_message))
    return "\n\n".join(messages)

"""The text of a reply that came in several blocks."""

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple


class TextBlock(NamedTuple):
    text: str
    message_id: str | None = None
    """Only a Responses reply can hold several messages."""
    phase: str | None = None


def reply_text(blocks: Iterable[TextBlock], *, has_calls: bool) -> str:
    """Commentary counts only beside tool calls, where it is not taken for the answer."""
    said = [block for block in blocks if block.text and (has_calls or block.phase != "commentary")]
    messages = groupby(said, lambda block: block.message_id)
    return "\n\n".join("".join(block.text for block in message) for _, message in messages)

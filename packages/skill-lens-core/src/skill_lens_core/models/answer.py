"""The one definition of a model's answer: what it said, less the reasoning that it wrote inline."""

import re
from collections.abc import Sequence
from typing import NamedTuple

# Open models write these, and a server with no reasoning parser passes them on as text.
_MODEL_TAGS = {
    "<think>": "</think>",
    "<seed:think>": "</seed:think>",
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|channel|>analysis<|message|>": "<|channel|>final<|message|>",
}
# These are also a format that people ask for, so they count only at the start, and unasked.
_FORMAT_TAGS = {f"<{word}>": f"</{word}>" for word in ("thinking", "thought", "reasoning")}

_CODE = r"^ {0,3}```.*?^ {0,3}```|`[^`\n]+`"
_ANY_MODEL_TAG = "|".join(re.escape(tag) for pair in _MODEL_TAGS.items() for tag in pair)
_MENTIONS_A_TAG = re.compile(_ANY_MODEL_TAG)
_CODE_OR_TAG = re.compile(f"{_CODE}|(?P<tag>{_ANY_MODEL_TAG})", re.S | re.M)


class SplitReply(NamedTuple):
    answer: str
    reasoning: str
    """As the model wrote it, tags included."""


def split_reply(text: str, instructions: Sequence[str] = ()) -> SplitReply:
    """Take the reasoning out of a reply. `instructions` are what the model was told to do."""
    reasoning, rest = _split_opening(text, instructions)
    if _MENTIONS_A_TAG.search(rest):
        later, rest = _split_blocks(rest, may_lack_opening=not reasoning)
        reasoning += later
    return SplitReply(rest.strip(), reasoning) if reasoning else SplitReply(text, "")


def _split_opening(text: str, instructions: Sequence[str]) -> tuple[str, str]:
    """The block of reasoning that a reply begins with, and the rest."""
    start = text.lstrip()
    for opening, closing in (*_MODEL_TAGS.items(), *_FORMAT_TAGS.items()):
        if not start.startswith(opening):
            continue
        if opening in _FORMAT_TAGS and any(opening in told for told in instructions):
            break
        # A block that is never closed leaves no answer.
        block, closed, rest = start.partition(closing)
        return block + closed, rest
    return "", text


def _split_blocks(text: str, *, may_lack_opening: bool) -> tuple[str, str]:
    """The closed blocks of reasoning, and the rest. A tag that is shown as code is only text."""
    reasoning, answer, taken = [], [], 0
    opened: re.Match[str] | None = None
    for found in _CODE_OR_TAG.finditer(text):
        if found["tag"] in _MODEL_TAGS:
            opened = opened or found
        elif opened and found["tag"] == _MODEL_TAGS[opened["tag"]]:
            answer.append(text[taken : opened.start()])
            reasoning.append(text[opened.start() : found.end()])
            opened, taken = None, found.end()
        elif found["tag"] and may_lack_opening and not opened and not taken:
            # Some chat templates put the opening tag in the prompt.
            reasoning.append(text[: found.end()])
            taken = found.end()
    return "".join(reasoning), "".join([*answer, text[taken:]])

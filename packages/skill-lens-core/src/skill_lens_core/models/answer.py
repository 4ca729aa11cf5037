"""The one definition of a model's answer: what it said, less the reasoning that it wrote inline."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec

# Open models write these, and a server with no reasoning parser passes them on as text.
_MODEL_TAGS = {
    "<think>": "</think>",
    "<seed:think>": "</seed:think>",
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|channel>thought": "<channel|>",
    "<|channel|>analysis<|message|>": "<|channel|>final<|message|>",
}
# These are also a format that people ask for, so they count only at the start, and unasked.
_FORMAT_TAGS = {f"<{word}>": f"</{word}>" for word in ("thinking", "thought", "reasoning")}
_ALL_TAGS = _MODEL_TAGS | _FORMAT_TAGS
_ANY_TAG = re.compile("|".join(re.escape(tag) for pair in _ALL_TAGS.items() for tag in pair))
_FENCE = re.compile(r"^[ \t>]*(?:```|~~~)", re.M)
_QUOTES = "\"`'"
# A model that reasons inline writes a few tags. Looking at each of thousands would be slow.
_MOST_TAGS_EXAMINED = 200


class SplitReply(NamedTuple):
    answer: str
    reasoning: str
    """As the model wrote it, tags included."""


def has_a_reasoning_tag(text: str) -> bool:
    return _ANY_TAG.search(text) is not None


def split_reply(text: str, instructions: Sequence[str] = ()) -> SplitReply:
    """Take the reasoning out of a reply. `instructions` are what the model was told to do."""
    if not has_a_reasoning_tag(text):
        return SplitReply(text, "")
    tags = _MODEL_TAGS | {
        opening: closing
        for opening, closing in _FORMAT_TAGS.items()
        if not any(opening in told for told in instructions)
    }
    reasoning, rest = _split_leading_blocks(text, tags)
    if not _is_json(rest):
        later, rest = _split_later_blocks(rest, tags)
        reasoning += later
    return SplitReply(rest.strip(), reasoning) if reasoning else SplitReply(text, "")


def _split_leading_blocks(text: str, tags: dict[str, str]) -> tuple[str, str]:
    """The blocks of reasoning that a reply begins with, and the rest."""
    blocks: list[str] = []
    while len(blocks) < _MOST_TAGS_EXAMINED:
        start = text.lstrip()
        opening = next((tag for tag in tags if start.startswith(tag)), None)
        if opening is None:
            break
        # A block that is never closed leaves no answer.
        block, closing, text = start.partition(tags[opening])
        blocks.append(block + closing)
    return "".join(blocks), text


def _split_later_blocks(text: str, tags: dict[str, str]) -> tuple[str, str]:
    """The reasoning that ends in a closing tag further on, and the rest."""
    reasoning, answer, position = [], [], 0
    opened: re.Match[str] | None = None
    for tag in _tags_in_use(text):
        if tag[0] in _ALL_TAGS:
            opened = opened or tag
        elif opened and tag[0] == _ALL_TAGS[opened[0]]:
            if opened[0] in _MODEL_TAGS:
                answer.append(text[position : opened.start()])
                reasoning.append(text[opened.start() : tag.end()])
                position = tag.end()
            opened = None
        elif not opened and tag[0] in tags.values():
            # Some chat templates put the opening tag in the prompt.
            reasoning.append(text[position : tag.end()])
            position = tag.end()
    return "".join(reasoning), "".join([*answer, text[position:]])


def _tags_in_use(text: str) -> Iterator[re.Match[str]]:
    """The tags that mark reasoning, and not those that the reply only shows or talks about."""
    for _, tag in zip(range(_MOST_TAGS_EXAMINED), _ANY_TAG.finditer(text), strict=False):
        before, after = text[: tag.start()], text[tag.end() :]
        if not (
            _is_a_word(before, after) or _is_quoted(before, after) or _is_fenced(before, after)
        ):
            yield tag


def _is_a_word(before: str, after: str) -> bool:
    """As in "the </think> tag"."""
    return bool(re.search(r"[a-z] $", before[-2:]) and re.match(r" [a-z]|[.,]", after))


def _is_quoted(before: str, after: str) -> bool:
    line_before, line_after = before.rpartition("\n")[2], after.partition("\n")[0]
    if any(line_before.endswith(quote) and line_after.startswith(quote) for quote in _QUOTES):
        return True
    # An apostrophe is too common in prose to be counted.
    return any(line_before.count(quote) % 2 and line_after.count(quote) % 2 for quote in '"`')


def _is_fenced(before: str, after: str) -> bool:
    return bool(len(_FENCE.findall(before)) % 2 and len(_FENCE.findall(after)) % 2)


def _is_json(text: str) -> bool:
    try:
        msgspec.json.decode(text, type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        return False
    return True

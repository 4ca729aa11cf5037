"""Escape text so that GitHub-flavoured Markdown shows it as written."""

import re

from skill_lens_core.reporters.escaping import one_line, terminal_safe

# A code span cannot hold these three safely inside a table, so they are always entities.
_ENTITIES = {"`": "&#96;", "|": "&#124;", "\\": "&#92;"}
_WORD = re.compile(r"[^\s`|\\]+|[`|\\]")
# Spaces set it apart, so that its backticks cannot join those of a neighbour.
_CODE_SPAN = re.compile(r"(?<!\S)(`[^`\s](?:[^`]*[^`\s])?`[,.;:]?)(?!\S)")
# GitHub finds mentions, links, issue numbers, emoji and maths after it has undone escapes.
# Only a code span keeps them plain.
_AUTOLINKED = re.compile(r"@|://|www\.|#\d|gh-\d|:[\w+-]++:|\$(?!\d)", re.IGNORECASE)
_MARKUP = re.compile(r"[*~<>\[\]&#]|(?<![^\W_])_|_(?![^\W_])")
_OPENS_A_BLOCK = re.compile(r"^\d+(?=[.)](?!\S))|^(?=[-+=])")


def inline(text: str) -> str:
    """The text escaped for a line, a list item or a table cell."""
    return _opening_no_block(_escaped(one_line(text).strip()))


def with_code_spans(text: str) -> str:
    """The text escaped for a line or a list item, with what it puts in backticks shown as code."""
    parts = _CODE_SPAN.split(one_line(text).strip())
    parts[::2] = map(_escaped, parts[::2])
    return _opening_no_block("".join(parts))


def code(text: str) -> str:
    """The text as a code span, for a line or a list item."""
    ticks = "`" * (_longest_run_of_ticks(text) + 1)
    padding = " " if "`" in text else ""
    return f"{ticks}{padding}{one_line(text)}{padding}{ticks}"


def fenced(text: str) -> str:
    """The text as a code block, with a fence that is longer than any inside it."""
    fence = "`" * max(3, _longest_run_of_ticks(text) + 1)
    return f"{fence}text\n{terminal_safe(text)}\n{fence}"


def _longest_run_of_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def _opening_no_block(escaped: str) -> str:
    return _OPENS_A_BLOCK.sub(r"\g<0>\\", escaped, count=1)


def _escaped(text: str) -> str:
    return _WORD.sub(lambda found: _escaped_word(found[0]), text)


def _escaped_word(word: str) -> str:
    if word in _ENTITIES:
        return _ENTITIES[word]
    return f"`{word}`" if _AUTOLINKED.search(word) else _MARKUP.sub(r"\\\g<0>", word)

"""Escape text from users and models, so that it cannot control a terminal or a CI log."""

import re
from collections.abc import Callable

BEYOND_ASCII_CONTROLS = "\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069"
"""Controls, line separators and bidi marks that JSON and XML both let through, as a regex set."""

_CONTROL = re.compile(f"[\0-\x08\x0b-\x1f{BEYOND_ASCII_CONTROLS}\ud800-\udfff]")
# GitHub obeys a line that starts `::`, even indented, and `##[` anywhere. Azure Pipelines and
# TeamCity obey `##vso[` and `##teamcity[`.
_LINE_COMMAND = re.compile(r"(^[^\S\n]*+(?=::))(.)", re.MULTILINE)
_INLINE_COMMAND = re.compile(r"(##[a-z]*+(?=\[))(.)", re.IGNORECASE)


def terminal_safe(text: str) -> str:
    """The text with its controls spelt out, as `\\x1b`, and no line that a CI runner would obey."""
    visible = _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))
    if "::" in visible:
        visible = _LINE_COMMAND.sub(r"\1\\\2", visible)
    return without_inline_commands(visible, lambda character: f"\\{character}")


def one_line(text: str) -> str:
    """Like `terminal_safe`, and also escapes newlines and tabs."""
    return terminal_safe(text).replace("\n", "\\n").replace("\t", "\\t")


def without_inline_commands(text: str, escape: Callable[[str], str]) -> str:
    """Break each CI log command inside a line, by passing one of its characters to `escape`."""
    if "#" not in text:  # Far quicker than the pattern.
        return text
    return _INLINE_COMMAND.sub(lambda found: found[1] + escape(found[2]), text)

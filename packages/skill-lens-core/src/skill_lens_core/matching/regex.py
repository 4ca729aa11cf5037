"""Regexes in Python's syntax, searched under a time limit."""

import asyncio
import re
import warnings
from bisect import bisect_left
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar

REGEX_SECONDS = 2.0
# A search that outlasts this moves to a thread, so that it holds up no other work item.
_INLINE_SECONDS = 0.01
# The `regex` package, used for its time limit, gives `{e}` and `[[:digit:]]` meanings of its own.
_EXTENDED = re.compile(
    r"\\[NpP]\{[^}]*\}|\\.|(?P<set>\[\^?+\]?+(?:\\.|[^\]\\])*\])|(?P<brace>\{(?!(\d+|\d*,\d*)\}))"
    r"|\(\?#[^)]*\)|(?P<end>\$)",
    re.DOTALL | re.ASCII,
)
# Only these can refuse a position at which the empty string matches.
_CAN_REFUSE = re.compile(r"\$|\\[ZzB]|\(\?<?!|\(\?\(")
# Each follows an even number of backslashes, so that `\\r` is not taken for `\r`.
_SPELLS_CR = re.compile(
    r"\r|(?<!\\)(?:\\\\)*\\(?:r|(?:x|u00|U000000)0[dD]|015|N\{(?i:CARRIAGE RETURN|CR)\})"
)
_SPELLS_BOM = re.compile(r"\ufeff|\\(?:u|U0000)(?i:feff)")
_END_OF_EITHER_LINE = r"(?:$|(?=\r$\n))"

BOM = "\ufeff"

Found = TypeVar("Found")


def compile_pattern(pattern: str) -> re.Pattern[str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return re.compile(pattern)
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"not a valid regex: {error}") from None


def reject_match_all(pattern: str) -> str:
    """The pattern, if it is valid and there is any text that it does not match."""
    if compile_pattern(pattern).match("") and not _CAN_REFUSE.search(pattern):
        raise ValueError(f"the regex {pattern!r} matches any text, so it checks nothing")
    return pattern


async def search(pattern: str, text: str, *, verbatim: bool = False) -> str | None:
    """The first match, as it stands in the text. Raises TimeoutError past the time limit.

    CRLF reads as LF and a byte order mark as nothing, unless the pattern spells them or the
    search is `verbatim`.
    """
    subject = _Subject(pattern, text, verbatim)
    found = await _in_time(_compiled(pattern).search, subject.text)
    return subject.original(found.span()) if found else None


async def find_all(pattern: str, text: str, *, verbatim: bool = False) -> list[str]:
    """Every match, by the rules of `search`."""
    subject, finditer = _Subject(pattern, text, verbatim), _compiled(pattern).finditer

    def spans(text: str, **limit: object) -> list[tuple[int, int]]:
        return [found.span() for found in finditer(text, **limit)]

    return [subject.original(span) for span in await _in_time(spans, subject.text)]


class _Subject:
    """A text as one pattern reads it."""

    def __init__(self, pattern: str, text: str, verbatim: bool) -> None:
        if text.startswith(BOM) and not (verbatim or _SPELLS_BOM.search(pattern)):
            text = text.removeprefix(BOM)
        self.text = self._original = text
        self._shortened_ends: list[int] = []
        if "\r\n" in text and not (verbatim or _SPELLS_CR.search(pattern)):
            self.text = text.replace("\r\n", "\n")
            ends = enumerate(re.finditer("\r\n", text))
            self._shortened_ends = [end.start() - earlier for earlier, end in ends]

    def original(self, span: tuple[int, int]) -> str:
        start, end = (index + bisect_left(self._shortened_ends, index) for index in span)
        return self._original[start:end]


async def _in_time(attempt: Callable[..., Found], text: str) -> Found:
    try:
        return attempt(text, timeout=_INLINE_SECONDS)
    except TimeoutError:
        return await asyncio.to_thread(attempt, text, timeout=REGEX_SECONDS, concurrent=True)


@lru_cache(maxsize=4096)
def _compiled(pattern: str) -> Any:
    # Imported late: many suites have no regex.
    import regex

    # A pattern that spells CR is shown the text's own line ends.
    line_end = _END_OF_EITHER_LINE if _SPELLS_CR.search(pattern) else "$"
    return regex.compile(_EXTENDED.sub(lambda token: _as_re_reads_it(token, line_end), pattern))


def _as_re_reads_it(token: re.Match[str], line_end: str) -> str:
    if token["end"]:
        return line_end
    if token["set"]:
        return "[" + re.sub(r"(\\.)|\[", lambda part: part[1] or r"\[", token[0][1:], flags=re.S)
    return r"\{" if token["brace"] else token[0]

"""Regexes in Python's syntax, searched under a time limit."""

import asyncio
import re
import warnings
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar

REGEX_SECONDS = 2.0
# A search that outlasts this moves to a thread, so that it holds up no other work item.
_INLINE_SECONDS = 0.01
# The `regex` package, used for its time limit, gives `{e}` and `[[:digit:]]` meanings of its own.
_EXTENDED = re.compile(
    r"\\[NpP]\{[^}]*\}|\\.|(?P<set>\[\^?+\]?+(?:\\.|[^\]\\])*\])|(?P<brace>\{(?!(\d+|\d*,\d*)\}))",
    re.DOTALL | re.ASCII,
)
# Only these can refuse a position at which the empty string matches.
_CAN_REFUSE = re.compile(r"\$|\\[ZzB]|\(\?<?!|\(\?\(")

Found = TypeVar("Found")


def compile_pattern(pattern: str) -> re.Pattern[str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return re.compile(pattern)
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"not a valid regex: {error}") from None


def discerning(pattern: str) -> str:
    """The pattern, if it is valid and there is any text that it does not match."""
    if compile_pattern(pattern).match("") and not _CAN_REFUSE.search(pattern):
        raise ValueError(f"the regex {pattern!r} matches any text, so it checks nothing")
    return pattern


async def search(pattern: str, text: str) -> str | None:
    """The first match. Raises TimeoutError past the time limit."""
    found = await _in_time(_compiled(pattern).search, text)
    return found[0] if found else None


async def find_all(pattern: str, text: str) -> list[str]:
    finditer = _compiled(pattern).finditer
    return await _in_time(lambda text, **limit: [m[0] for m in finditer(text, **limit)], text)


async def _in_time(attempt: Callable[..., Found], text: str) -> Found:
    try:
        return attempt(text, timeout=_INLINE_SECONDS)
    except TimeoutError:
        return await asyncio.to_thread(attempt, text, timeout=REGEX_SECONDS, concurrent=True)


@lru_cache(maxsize=4096)
def _compiled(pattern: str) -> Any:
    # Imported late: many suites have no regex.
    import regex

    return regex.compile(_EXTENDED.sub(_as_re_reads_it, pattern))


def _as_re_reads_it(token: re.Match[str]) -> str:
    if token["set"]:
        return "[" + re.sub(r"(\\.)|\[", lambda part: part[1] or r"\[", token[0][1:], flags=re.S)
    return r"\{" if token["brace"] else token[0]

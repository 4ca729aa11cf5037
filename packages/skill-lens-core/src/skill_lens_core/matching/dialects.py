"""Search with a regex in the dialect of the tool that it was written for."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, Literal

from skill_lens_core.matching.js_regex import translate
from skill_lens_core.matching.regex import search

Dialect = Literal["javascript", "go"]

_LEADING_FLAGS = re.compile(r"\(\?([imsuy]+)\)")


def valid_in(dialect: Dialect, pattern: str) -> str:
    """The pattern. Raises ValueError if its own engine would refuse it."""
    compile_for = _for_go if dialect == "go" else _for_javascript
    compile_for(pattern)
    return pattern


async def search_in(dialect: Dialect, pattern: str, text: str) -> str | None:
    """The first match. Line ends are read as that engine reads them."""
    if dialect == "javascript":
        return await search(_for_javascript(pattern), text, verbatim=True)
    found = _for_go(pattern).search(text)
    return str(found[0]) if found else None


def finds_a_name(pattern: str, names: Iterable[str]) -> bool:
    """Whether a JavaScript regex is found in one of these names, too short to need a timeout."""
    # Imported late, as it is slow to import.
    import regex

    return any(map(regex.compile(_for_javascript(pattern)).search, names))


def _for_javascript(pattern: str) -> str:
    """A pattern in a file has no place for flags, so one leading `(?ims)` stands for them."""
    if flags := _LEADING_FLAGS.match(pattern):
        return translate(pattern[flags.end() :], flags[1])
    return translate(pattern)


@lru_cache(maxsize=1024)
def _for_go(pattern: str) -> Any:
    # Imported late: few suites are written for Go.
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        raise ValueError(f"not a valid regex: {error.args[0].decode(errors='replace')}") from None

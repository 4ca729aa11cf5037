"""Name the formatting that alone keeps a text from matching. No verdict depends on this."""

import json
import re
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from functools import partial

Tidy = Callable[[str], str]

_FENCED = re.compile(r"^ {0,3}(?P<fence>```+|~~~+).*\n(?P<body>(?s:.*?))\n *(?P=fence)", re.M)
_JSON_START = re.compile(r"[{\[]")
_NOT_A_LETTER_OR_DIGIT = re.compile(r"[\W_]+")
_MOST_JSON_TRIES = 20


def _replacing(pattern: str, replacement: str = "") -> Tidy:
    return partial(re.compile(pattern).sub, replacement)


def _unfenced(text: str) -> str:
    fenced = _FENCED.fullmatch(text.strip())
    return fenced["body"] if fenced else text


_STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
MARKUP: dict[str, Tidy] = {
    "Markdown emphasis": _replacing(r"\*+|\b_+|(?<!_)_++\b"),
    "the use of backticks": _replacing("`+"),
    "the use of curly quotes": lambda text: text.translate(_STRAIGHT_QUOTES),
    "the use of non-breaking spaces": _replacing("[\xa0\u2007\u202f]", " "),
    "the kind of dash": _replacing("[\u2010-\u2014\u2212]", "-"),
    "line wrapping or spacing": _replacing(r"(?:\n *>|[ \t\r\n\u2009])+", " "),
}
IN_TEXT = {"letter case": str.lower, **MARKUP}
AROUND_TEXT = {
    "a code fence": _unfenced,
    **IN_TEXT,
    "a final full stop": _replacing(r"""\.(?=["']?\s*\Z)"""),
    "the use of outer quotes": _replacing(r"""(?s)\A\s*(["'])(.*)\1\s*\Z""", r"\2"),
}


def letters_and_digits(text: str) -> str:
    """What no formatting changes. Comparing it is a quick way to rule out a near miss."""
    return _NOT_A_LETTER_OR_DIGIT.sub("", text).casefold()


async def difference(kinds: Mapping[str, Tidy], matches: Callable[[Tidy], Awaitable[bool]]) -> str:
    """Which of `kinds` must be tidied away for a match, in words; empty if that is not enough."""

    def tidy(names: Sequence[str], text: str) -> str:
        for name in names:
            text = kinds[name](text)
        return text

    needed = list(kinds)
    if not await matches(partial(tidy, needed)):
        return ""
    for name in kinds:
        others = [other for other in needed if other != name]
        if others and await matches(partial(tidy, others)):
            needed = others
    *first, last = needed
    return f"only {', '.join(first)} and {last} differ" if first else f"only {last} differs"


def wrapped_json(text: str) -> Iterator[tuple[str, str]]:
    """Each JSON object or array in a text that is not JSON as a whole, after where it stands."""
    place, position = "among its other text", 0
    if fenced := _FENCED.search(text):
        place, text = "inside its code fence", fenced["body"]
    for _ in range(_MOST_JSON_TRIES):
        if not (start := _JSON_START.search(text, position)):
            return
        try:
            _, position = json.JSONDecoder().raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            # What nests in a broken document is not the answer.
            position = max(error.pos, start.end())
        except (ValueError, RecursionError):
            return
        else:
            yield place, text[start.start() : position]

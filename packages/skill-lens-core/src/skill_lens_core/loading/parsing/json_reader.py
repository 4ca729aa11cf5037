"""JSON in which a repeated key is a mistake."""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any

from skill_lens_core.errors import Problem, Problems, UserError
from skill_lens_core.loading.parsing.limits import MAX_DEPTH, TOO_DEEP
from skill_lens_core.loading.parsing.located import LocatedDict, LocatedList
from skill_lens_core.loading.parsing.text import pasting_slip
from skill_lens_core.text import well_formed

_TOKEN = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"|[^\s,:\[\]{}"]+|[\[\]{}\n]')
_COSTLY_TO_BUILD = 500_000


def parse_json(text: str, source: Path) -> Any:
    if len(text) > _COSTLY_TO_BUILD and _too_deep().match(text):
        raise UserError(Problem(TOO_DEEP, source))
    try:
        # Objects stay tuples of pairs for now, so that no repeated key is lost.
        pairs = json.loads(text, object_pairs_hook=tuple)
    except json.JSONDecodeError as error:
        raise UserError(Problem(_syntax_message(error), source, error.lineno)) from None
    except RecursionError:
        raise UserError(Problem(TOO_DEEP, source)) from None
    except ValueError:
        raise UserError(Problem("holds a number too long to read; quote it", source)) from None
    locator = _Locator(text, source)
    value = locator.locate(pairs, depth=1)[0]
    locator.problems.raise_any()
    return value


@cache
def _too_deep() -> re.Pattern[str]:
    """Skips all that nests within the limit, and matches if an opening bracket is left."""
    flat = r'[^"\[\]{}]++|"(?:[^"\\]++|\\.?)*+"?'
    within = rf"(?:{flat})*+"
    for _ in range(MAX_DEPTH):
        within = rf"(?:{flat}|[\[{{]{within}(?:[\]}}]|\Z))*+"
    return re.compile(within + r"[\[{]")


def _syntax_message(error: json.JSONDecodeError) -> str:
    if slip := pasting_slip(error.doc, error.lineno):
        return f"not valid JSON: {slip}"
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if re.match(r",\s*[\]}]", before[-1:] + after) or "trailing comma" in error.msg:
        return "not valid JSON: remove the comma before the closing bracket"
    if after.startswith(("//", "/*", "#")):
        return "not valid JSON: remove the comment"
    if after.startswith(("'", "\u201c", "\u201d")):
        return "not valid JSON: put text in straight double quotes"
    return f"not valid JSON: {error.msg.removesuffix(' at').lower()} at column {error.colno}"


class _Locator:
    """Walks the parsed value and the text's tokens in step, to give each value its line."""

    def __init__(self, text: str, source: Path) -> None:
        self.problems = Problems()
        self._tokens = _TOKEN.finditer(text)
        self._source = source
        self._line = 1

    def locate(self, value: Any, depth: int) -> tuple[Any, int]:
        line = self._advance()
        if not isinstance(value, tuple | list):
            return well_formed(value) if isinstance(value, str) else value, line
        if depth > MAX_DEPTH:
            raise UserError(Problem(TOO_DEEP, self._source, line))
        built = (
            self._object(value, depth) if isinstance(value, tuple) else self._array(value, depth)
        )
        self._advance()
        return built, line

    def _object(self, pairs: tuple[tuple[str, Any], ...], depth: int) -> LocatedDict:
        mapping = LocatedDict()
        mapping.lines = {}
        for written, value in pairs:
            key, line = self.locate(written, depth)
            if key in mapping:
                message = f"the key {key!r} repeats line {mapping.lines[key]}; merge the two"
                self.problems.append(Problem(message, self._source, line))
            mapping[key], mapping.lines[key] = self.locate(value, depth + 1)[0], line
        return mapping

    def _array(self, values: list[Any], depth: int) -> LocatedList:
        located = [self.locate(value, depth + 1) for value in values]
        items = LocatedList(value for value, _ in located)
        items.lines = [line for _, line in located]
        return items

    def _advance(self) -> int:
        while next(self._tokens)[0] == "\n":
            self._line += 1
        return self._line

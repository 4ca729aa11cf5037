"""YAML as authors mean it: `no` and `0012` stay text, and a repeated key is a mistake.

Values are built from the C parser's events. That is quicker than PyYAML's constructor, keeps
each value's line and source text, and meets the limits before any memory is spent.
"""

import re
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from skill_lens_core.errors import Problem, Problems, UserError
from skill_lens_core.loading.parsing.limits import MAX_ALIAS_EXPANSION, MAX_DEPTH, TOO_DEEP
from skill_lens_core.loading.parsing.located import LocatedDict, LocatedList
from skill_lens_core.loading.parsing.text import pasting_slip
from skill_lens_core.models.fields import UnquotedScalar

_WORDS: dict[str, UnquotedScalar | None] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **{word: UnquotedScalar.of(word, True) for word in ("true", "True", "TRUE")},
    **{word: UnquotedScalar.of(word, False) for word in ("false", "False", "FALSE")},
    **{
        word: UnquotedScalar.of(word, float(word.replace(".", "")))
        for word in (".nan", ".NaN", ".NAN", ".inf", ".Inf", ".INF", "+.inf", "-.inf")
    },
}
_NUMBER = re.compile(
    r"[-+]?(?:(?:0|[1-9](?:_?[0-9]){0,200})(\.[0-9]*)?|(\.[0-9]+))([eE][-+]?[0-9]+)?"
)
_STANDARD_TAG = re.compile(r"tag:yaml\.org,2002:(str|int|float|bool|null|map|seq|timestamp)")


def parse_yaml(text: str, source: Path) -> Any:
    """The file's one document, or None if it has none."""
    parser = yaml.CSafeLoader(text)
    try:
        return _Builder(parser, source).document()
    except yaml.MarkedYAMLError as error:
        raise UserError(_syntax_problem(error, text, source)) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        message = "holds a control character; remove it, or write it as an escape in double quotes"
        raise UserError(Problem(message, source, line)) from None
    finally:
        parser.dispose()


def holds_anchor(text: str, key: str) -> bool:
    """Whether an anchor is defined under this top-level key of a valid file."""
    root = next(node for node in yaml.compose_all(text, Loader=yaml.CSafeLoader) if node.value)
    tokens = yaml.scan(text, yaml.CSafeLoader)
    marks = [token.start_mark for token in tokens if isinstance(token, yaml.AnchorToken)]
    starts = [mark.index for mark in marks if mark]
    values = [value for name, value in root.value if name.value == key]
    return any(v.start_mark.index <= start < v.end_mark.index for v in values for start in starts)


def _syntax_problem(error: yaml.MarkedYAMLError, text: str, source: Path) -> Problem:
    lines = text.split("\n")
    row = min(error.problem_mark.line, len(lines) - 1) if error.problem_mark else 0
    message = f"not valid YAML: {error.problem}"
    if error.context_mark and error.context_mark.line != row:
        message += f" ({error.context} from line {error.context_mark.line + 1})"
    if slip := pasting_slip(text, row + 1):
        fix = slip
    elif re.match(r" *\t", lines[row]):
        fix = "indent with spaces, not tabs"
    elif "nesting" in str(error.problem):
        return Problem(TOO_DEEP, source, row + 1)
    elif "escape" in str(error.problem):
        fix = "put text with backslashes in single quotes"
    else:
        fix = "check the indentation, and quote text that holds ': ' or starts with a symbol"
    return Problem(f"{message}; {fix}", source, row + 1)


class _Anchored(NamedTuple):
    value: Any
    size: int
    height: int


class _Builder:
    """Builds located values from the parser's events, within the limits on size and depth."""

    def __init__(self, parser: yaml.CSafeLoader, source: Path) -> None:
        self._next: Any = parser.get_event
        self._source = source
        self._problems = Problems()
        self._anchors: dict[str, _Anchored] = {}
        self._size = 0
        self._expansion = 0
        self._deepest = 0

    def document(self) -> Any:
        found = None
        while (event := self._next()) is not None:
            if isinstance(event, yaml.NodeEvent) and (value := self._value(event, 1)) is not None:
                if found is not None:
                    raise self._error(event, "a second YAML document starts; remove the `---`")
                found = value
        self._problems.raise_any()
        return found

    def _value(self, event: Any, depth: int) -> Any:
        # Most values are these, and a large file has so many that a call for each shows.
        if type(event) is yaml.ScalarEvent and event.tag is None and event.anchor is None:
            self._size += 10 + len(event.value)
            return _scalar(event)
        if type(event) is yaml.AliasEvent:
            return self._alias(event, depth)
        if event.tag is not None and not _STANDARD_TAG.fullmatch(event.tag):
            raise self._error(event, f"the tag {event.tag} is not read; quote it if it is text")
        if event.anchor is None:
            return self._node(event, depth)
        size, deepest, self._deepest = self._size, self._deepest, depth
        value = self._node(event, depth)
        self._anchors[event.anchor] = _Anchored(value, self._size - size, self._deepest - depth)
        self._deepest = max(self._deepest, deepest)
        return value

    def _node(self, event: Any, depth: int) -> Any:
        if type(event) is yaml.ScalarEvent:
            self._size += 10 + len(event.value)
            return _scalar(event)
        self._size += 10
        self._reach(event, depth)
        if type(event) is yaml.MappingStartEvent:
            return self._mapping(depth)
        items = LocatedList()
        items.lines = []
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            items.lines.append(event.start_mark.line + 1)
            items.append(self._value(event, depth + 1))
        return items

    def _mapping(self, depth: int) -> LocatedDict:
        mapping = LocatedDict()
        lines = mapping.lines = {}
        merges = False
        while type(event := self._next()) is not yaml.MappingEndEvent:
            key = self._key(event, depth)
            if key in lines:
                message = f"the key {key!r} repeats line {lines[key]}; merge the two, or rename one"
                self._problems.append(Problem(message, self._source, event.start_mark.line + 1))
            lines[key] = event.start_mark.line + 1
            merges = merges or (key == "<<" and not getattr(event, "style", None))
            mapping[key] = self._value(self._next(), depth + 1)
        if merges:
            self._merge(mapping)
        return mapping

    def _key(self, event: Any, depth: int) -> str:
        if type(event) is yaml.ScalarEvent and event.anchor is None:
            self._size += len(event.value)
            key: str = event.value
            return key
        key = self._value(event, depth + 1)
        if not isinstance(key, str):
            raise self._error(event, "a key must be text; quote a value that starts with '{'")
        return str(key)

    def _merge(self, mapping: LocatedDict) -> None:
        merged = mapping.pop("<<")
        others = merged if isinstance(merged, list) else [merged]
        for other in others:
            if not isinstance(other, LocatedDict):
                message = "`<<` merges mappings only"
                raise UserError(Problem(message, self._source, mapping.lines["<<"]))
            for key, value in other.items():
                if key not in mapping:
                    mapping[key], mapping.lines[key] = value, other.lines[key]

    def _alias(self, event: Any, depth: int) -> Any:
        if (anchored := self._anchors.get(event.anchor)) is None:
            message = f"*{event.anchor} names no finished anchor above it; quote it if it is text"
            raise self._error(event, message)
        self._reach(event, depth + anchored.height)
        self._size += anchored.size
        self._expansion += anchored.size
        if self._expansion > MAX_ALIAS_EXPANSION:
            message = f"aliases expand past the limit of {MAX_ALIAS_EXPANSION:,} characters"
            raise self._error(event, message)
        return anchored.value

    def _reach(self, event: Any, depth: int) -> None:
        if depth > self._deepest:
            self._deepest = depth
            if depth > MAX_DEPTH:
                raise self._error(event, TOO_DEEP)

    def _error(self, event: Any, message: str) -> UserError:
        return UserError(*self._problems, Problem(message, self._source, event.start_mark.line + 1))


def _scalar(event: Any) -> str | None:
    text: str = event.value
    typed = event.implicit[0] if event.tag is None else not event.tag.endswith(":str")
    if not typed:
        return text
    if text in _WORDS:
        return _WORDS[text]
    if number := _NUMBER.fullmatch(text):
        return UnquotedScalar.of(text, float(text) if number.lastindex else int(text))
    return text

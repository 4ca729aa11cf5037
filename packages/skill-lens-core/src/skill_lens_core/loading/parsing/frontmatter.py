"""Markdown frontmatter, forgiving the prose that authors leave unquoted."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from skill_lens_core.errors import Problem, UserError
from skill_lens_core.loading.parsing.yaml_reader import parse_yaml

_OPENER = re.compile(r"---[ \t]*\n")
_CLOSER = re.compile(r"^---[ \t]*$", re.M)
# A key, and its value with the deeper lines that continue it.
_ENTRY = re.compile(
    r"^(?P<key>(?P<indent> *+)[\w-]++:)(?=\s)(?P<value>.*+(?:\n++(?P=indent) ++\S.*+)*+)", re.M
)
_PROSE_WITH_A_COLON = re.compile(r"""[^"'\[{|>&*!#].*?:(\s|$)""", re.DOTALL)
_PROSE_AFTER_A_CLOSER = re.compile(r"""(\[[^\[\]]*\]|"[^"]*"|'[^']*'(?!'))\s*[^\s#]""")
_UNQUOTED = "a value holds an unquoted colon or bracket; it is read as text, but quote it"


def split_frontmatter(text: str, path: Path) -> tuple[dict[str, Any], str, list[Problem]]:
    """The frontmatter's keys, the body, and any notices."""
    opener = _OPENER.match(text)
    closer = opener and _CLOSER.search(text, opener.end())
    if not opener or not closer:
        return {}, text, []
    # The newline stands for the opener, so that lines are those of the file.
    source, body = "\n" + text[opener.end() : closer.start()], text[closer.end() :]
    with suppress(UserError):
        keys = _mapping(source, path)
        if not isinstance(keys.get("description"), dict):
            return keys, body, []
    quoted = _ENTRY.sub(_quote_prose, source)
    pairs = enumerate(zip(source.split("\n"), quoted.split("\n"), strict=True), 1)
    line = next((number for number, (before, after) in pairs if before != after), None)
    notices = [Problem(_UNQUOTED, path, line, "colon")] if line else []
    return _mapping(quoted, path), body, notices


def _mapping(source: str, path: Path) -> dict[str, Any]:
    keys = parse_yaml(source, path)
    if not isinstance(keys, dict | None):
        raise UserError(Problem("the frontmatter must be `key: value` lines", path, 2))
    return keys or {}


def _quote_prose(entry: re.Match[str]) -> str:
    key, value = entry["key"], entry["value"]
    prose = value.strip()
    is_nested = not value.partition("\n")[0].strip() and key != "description:"
    if is_nested:
        return key + (value if entry["indent"] else _ENTRY.sub(_quote_prose, value))
    if not (_PROSE_WITH_A_COLON.match(prose) or _PROSE_AFTER_A_CLOSER.match(prose)):
        return entry[0]
    with suppress(UserError):
        if isinstance(parse_yaml(f"key:{value}", Path())["key"], str):
            return entry[0]
    return key + value.replace(prose, "'" + prose.replace("'", "''") + "'", 1)

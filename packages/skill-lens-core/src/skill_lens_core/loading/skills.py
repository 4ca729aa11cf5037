"""Read a `SKILL.md`."""

import json
import os
import re
from pathlib import Path
from typing import Any

from skill_lens_core.errors import Problem, UserError
from skill_lens_core.loading.text import read_text
from skill_lens_core.loading.yaml_reader import parse_yaml
from skill_lens_core.models.skill import Skill
from skill_lens_core.text import well_formed

SKILL_FILE = "SKILL.md"

_OPENER = re.compile(r"---[ \t]*\n")
_CLOSER = re.compile(r"^---[ \t]*$", re.M)
# A key with an unquoted value, and the deeper lines that continue it.
_PLAIN_ENTRY = re.compile(
    r"""^(?P<key>(?P<indent> *+)[\w-]++:[ \t]++)"""
    r"""(?P<value>[^\s"'\[{|>&*!#].*+(?:\n(?P=indent) +\S.*+)*+)""",
    re.M,
)


def read_skill(path: Path) -> tuple[Skill, list[Problem]]:
    """The skill, without its bundle, and any notices."""
    return parse_skill(read_text(path), path)


def parse_skill(text: str, path: Path) -> tuple[Skill, list[Problem]]:
    keys, body, notices = split_frontmatter(text, path)
    metadata = keys.get("metadata")
    nested_version = metadata.get("version") if isinstance(metadata, dict) else None
    directory_name = well_formed(os.path.basename(os.path.abspath(path.parent)))
    skill = Skill(
        name=_text(keys.get("name")) or directory_name or "skill",
        description=_text(keys.get("description")),
        instructions=body.strip(),
        version=_text(keys.get("version")) or _text(nested_version),
        path=path,
    )
    return skill, notices


def split_frontmatter(text: str, path: Path) -> tuple[dict[str, Any], str, list[Problem]]:
    """The frontmatter's keys, the body, and any notices."""
    opener = _OPENER.match(text)
    closer = opener and _CLOSER.search(text, opener.end())
    if not opener or not closer:
        return {}, text, []
    # The newline stands for the opener, so that lines are those of the file.
    source, notices = "\n" + text[opener.end() : closer.start()], []
    try:
        keys = parse_yaml(source, path)
    except UserError as error:
        keys = parse_yaml(_PLAIN_ENTRY.sub(_quote_if_colon, source), path)
        message = (
            "a value holds an unquoted colon; it is read as text, but quote it for other tools"
        )
        notices.append(Problem(message, path, error.problems[0].line))
    if not isinstance(keys, dict | None):
        raise UserError(Problem("the frontmatter must be `key: value` lines", path, 2))
    return keys or {}, text[closer.end() :], notices


def _quote_if_colon(entry: re.Match[str]) -> str:
    if not re.search(r":(\s|$)", entry["value"]):
        return entry[0]
    quoted = entry["value"].rstrip().replace("'", "''")
    return f"{entry['key']}'{quoted}'"


def _text(value: Any) -> str:
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    return "" if value is None else str(value).strip()

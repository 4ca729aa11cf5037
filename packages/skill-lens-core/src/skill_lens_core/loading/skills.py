"""Read a `SKILL.md`."""

import json
import os
from pathlib import Path
from typing import Any

from skill_lens_core.errors import Problem
from skill_lens_core.loading.parsing.frontmatter import split_frontmatter
from skill_lens_core.loading.parsing.text import read_text
from skill_lens_core.models.skill import Skill
from skill_lens_core.text import well_formed

SKILL_FILE = "SKILL.md"


def read_skill(path: Path) -> tuple[Skill, list[Problem]]:
    """The skill, without its bundle, and any notices."""
    return parse_skill(read_text(path), path)


def parse_skill(text: str, path: Path) -> tuple[Skill, list[Problem]]:
    keys, body, notices = split_frontmatter(text, path)
    metadata = keys.get("metadata")
    nested_version = metadata.get("version") if isinstance(metadata, dict) else None
    skill = Skill(
        name=_text(keys.get("name")) or directory_name(path.parent),
        description=_text(keys.get("description")),
        instructions=body.strip(),
        version=_text(keys.get("version")) or _text(nested_version),
        path=path,
        frontmatter=text.removesuffix(body),
    )
    return skill, notices


def directory_name(directory: Path) -> str:
    return well_formed(os.path.basename(os.path.abspath(directory))) or "skill"


def _text(value: Any) -> str:
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    return "" if value is None else str(value).strip()

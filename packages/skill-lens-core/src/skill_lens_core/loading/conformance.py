"""Where a skill departs from the Agent Skills specification."""

import os
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from skill_lens_core.errors import Problem, UserError
from skill_lens_core.loading.parsing.frontmatter import split_frontmatter
from skill_lens_core.loading.parsing.located import line_at
from skill_lens_core.loading.parsing.text import read_text
from skill_lens_core.loading.skills import directory_name
from skill_lens_core.models.skill import Skill

_LONGEST = {"name": 64, "description": 1024, "compatibility": 500}
_FENCE = re.compile(r"\s*(?:[-*>] +)*(`{3,}|~{3,})")
_CODE_SPAN = re.compile(r"`[^`]*`")
_LINK = re.compile(r"\]\(\s*<?([^\s()<>#?]+)")
# URLs, absolute paths and template blanks are not the skill's files.
_NOT_A_FILE = re.compile(r"^([a-zA-Z][\w+.-]*:|[/~])|[{}$*…]|^[^./]*$|\.\.\.")


def spec_violations(skill: Skill) -> Iterator[Problem]:
    try:
        text = read_text(skill.path)
        keys, body, _ = split_frontmatter(text, skill.path)
    except UserError as error:
        yield from (Problem(p.message, p.file, p.line, "frontmatter") for p in error.problems)
        return
    for key, message in _frontmatter(keys, skill):
        yield Problem(message, skill.path, line_at(keys, [key]) or 1, key)
    for line, target in _links(body, first_line=text.count("\n") - body.count("\n") + 1):
        if not os.path.exists(skill.directory / unquote(target)):
            message = f"links to {target!r}, which does not exist; add it or fix the link"
            yield Problem(message, skill.path, line, "link")


def _frontmatter(keys: dict[str, Any], skill: Skill) -> Iterator[tuple[str, str]]:
    for key, longest in _LONGEST.items():
        length = len(str(keys.get(key) or "").strip())
        if length > longest:
            yield key, f"`{key}` has {length:,} characters; shorten it to {longest:,}"
        elif not length and key != "compatibility":
            yield key, f"`{key}` is missing; add it to the frontmatter"
    if not keys.get("name"):
        return
    if skill.name != skill.name.lower() or not all(map(str.isalnum, skill.name.split("-"))):
        yield "name", f"the name {skill.name!r} should be lower-case words joined by single hyphens"
    elif skill.name != (directory := directory_name(skill.directory)):
        yield "name", f"the name {skill.name!r} should match its directory, {directory!r}"


def _links(body: str, first_line: int) -> Iterator[tuple[int, str]]:
    fence = ""
    for number, line in enumerate(body.split("\n"), first_line):
        if marks := _FENCE.match(line):
            if not fence:
                fence = marks[1]
            elif marks[1].startswith(fence):
                fence = ""
        elif not fence and "](" in line:
            targets = _LINK.findall(_CODE_SPAN.sub("", line))
            yield from ((number, target) for target in targets if not _NOT_A_FILE.search(target))

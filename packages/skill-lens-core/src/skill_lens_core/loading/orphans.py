"""Find evals that no run would read, because the `SKILL.md` beside them is misnamed."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from skill_lens_core.errors import Problem, UserError
from skill_lens_core.loading.discovery import SearchResult
from skill_lens_core.loading.eval_files import files_named, find_eval_files
from skill_lens_core.loading.parsing.frontmatter import split_frontmatter
from skill_lens_core.loading.parsing.text import read_text
from skill_lens_core.loading.skills import SKILL_FILE, directory_name

_NAMED_LIKE_A_SKILL = re.compile(r"skills?(\.(md|mdx|markdown|txt)\b.*)?", re.I | re.DOTALL)
_MAY_BE_A_SKILL = re.compile(r"skil.*|.*\.md", re.I | re.DOTALL)


def orphaned_evals(found: SearchResult) -> Iterator[Problem]:
    """A mistake for each directory with evals, and what looks like a skill under another name.

    Evals with no such file beside them may be meant for `--evals`, or for another tool.
    """
    skills = {file.parent for file in found.skill_files}
    others = [directory for directory in found.eval_directories if directory not in skills]
    if not others:
        return
    # Evals above a skill are a plugin's, and those inside one are among its files.
    above_a_skill = {parent for skill in skills for parent in skill.parents}
    for directory in others:
        if directory in above_a_skill or not skills.isdisjoint(directory.parents):
            continue
        misnamed = _misnamed_skill_file(directory)
        if misnamed and (eval_files := find_eval_files(directory)):
            example = eval_files[0].relative_to(directory).as_posix()
            fault = f"the evals beside it, such as {example}, belong to no skill"
            yield Problem(f"{fault}; rename this file to {SKILL_FILE}, or remove them", misnamed)


def _misnamed_skill_file(directory: Path) -> Path | None:
    if near_misses := files_named(directory, _NAMED_LIKE_A_SKILL):
        return near_misses[0]
    for file in files_named(directory, _MAY_BE_A_SKILL):
        with suppress(UserError):
            keys, _, _ = split_frontmatter(read_text(file), file)
            is_a_typo = file.name.lower().startswith("skil") and "description" in keys
            # A skill's name is that of its directory, which tells it from an agent or a command.
            if is_a_typo or keys.get("name") == directory_name(directory):
                return file
    return None

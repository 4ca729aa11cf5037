"""Put a skill where a product looks for it, and word the prompt that forces it in."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from skill_lens_core import Skill, Suite
from skill_lens_core.provisional import (
    SKILL_FILE,
    copy_bundle,
    copy_file,
    read_text,
    remove_tree,
    safe_path,
    split_frontmatter,
)

INLINE_PROMPT = """\
Use the skill "{name}" for the task that follows it. Its files are in {directory}.

<skill name="{name}">
{instructions}
</skill>

{task}"""


def skills_of(suites: Iterable[Suite]) -> list[Skill]:
    """Each once, though every suite of a catalogue holds them all."""
    groups = {
        id(group): group for s in suites for group in ((s.skill,), s.offered_skills, s.neighbours)
    }
    skills = {id(skill): skill for group in groups.values() for skill in group}
    return [skill for skill in skills.values() if not skill.absent]


def delivery_problems(skill: Skill) -> Iterator[str]:
    if not _is_one_segment(skill.name):
        yield f"the name {skill.name!r} cannot be a directory's, which a product needs; rename it"
    if skill.bundle.over_cap:
        yield f"cannot be handed to a product: {skill.bundle.over_cap}"


def _is_one_segment(name: str) -> bool:
    try:
        return safe_path(name) == name and not {"/", "\\"} & set(name) and len(name.encode()) < 256
    except ValueError:
        return False


@contextmanager
def delivered(skill: Skill, workspace: str, skills_dir: str) -> Iterator[None]:
    """The copy leaves again, so that it is never graded as the agent's work."""
    for reason in delivery_problems(skill):
        raise ValueError(reason)  # Preflight saw the skill as it is now, but not a baseline's.
    target = Path(workspace, skills_dir, skill.name)
    made = [parent for parent in target.parents if not parent.exists()]
    target.mkdir(parents=True)
    try:
        copy_file(skill.path, target / SKILL_FILE)
        copy_bundle(skill, target)
        yield
    finally:
        # The agent may have put a link on the way, to make this remove something else.
        if os.path.realpath(target) == str(target):
            remove_tree(target)
            with suppress(OSError):
                for directory in made:
                    directory.rmdir()


def forcing_prompt(skill: Skill, task: str, force: str, directory: str) -> str:
    """`force` is the product's own way, where it has one and the skill can be named in it."""
    can_be_named = force and re.fullmatch(r"[\w-]+", skill.name, re.A)
    if can_be_named and not _is_held_back(skill, "user-invocable", "false"):
        return force.format(name=skill.name, task=task)
    return INLINE_PROMPT.format(
        name=skill.name, directory=directory, instructions=skill.instructions, task=task
    )


def asks_to_be_offered(skill: Skill) -> bool:
    return not _is_held_back(skill, "disable-model-invocation", "true")


def _is_held_back(skill: Skill, key: str, value: str) -> bool:
    """By that key, or by `paths`, which hides a skill until the agent touches a matching file."""
    keys: dict[str, Any] = split_frontmatter(read_text(skill.path), skill.path)[0]
    return bool(keys.get("paths")) or str(keys.get(key)).lower() == value

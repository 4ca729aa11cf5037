"""Put a skill where a product looks for it, and word the prompt that forces it in."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from skill_lens_core import Skill, Suite
from skill_lens_core.provisional import (
    SKILL_FILE,
    copy_bundle,
    copy_file,
    remove_tree,
    safe_path,
)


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

"""Word the prompt that forces a skill in, as far as its frontmatter allows."""

import re
from typing import Any

from skill_lens_core import Skill
from skill_lens_core.provisional import read_text, split_frontmatter

INLINE_PROMPT = """\
Use the skill "{name}" for the task that follows it. Its files are in {directory}.

<skill name="{name}">
{instructions}
</skill>

{task}"""


def forcing_prompt(skill: Skill, task: str, force: str, directory: str) -> str:
    """Return a prompt that gives the agent the skill and then the task.

    `force` is the product's own template. It is used if there is one and the skill can be named in
    it. Otherwise the instructions go in the prompt.
    """
    can_be_named = force and re.fullmatch(r"[\w-]+", skill.name, re.A)
    if can_be_named and not _is_held_back(skill, "user-invocable", "false"):
        return force.format(name=skill.name, task=task)
    return INLINE_PROMPT.format(
        name=skill.name, directory=directory, instructions=skill.instructions, task=task
    )


def asks_to_be_offered(skill: Skill) -> bool:
    """Whether the frontmatter lets a product list the skill to the model."""
    return not _is_held_back(skill, "disable-model-invocation", "true")


def _is_held_back(skill: Skill, key: str, value: str) -> bool:
    """Whether the frontmatter sets `key` to `value`, or has `paths`.

    `paths` hides a skill until the agent touches a matching file.
    """
    keys: dict[str, Any] = split_frontmatter(read_text(skill.path), skill.path)[0]
    return bool(keys.get("paths")) or str(keys.get(key)).lower() == value

"""Word the prompt that forces a skill in, as far as its frontmatter allows."""

import re
from typing import Any

from skill_lens_core import Skill
from skill_lens_core.provisional import arguments_of, filled_in, manual_settings, split_frontmatter
from skill_lens_products.product import Product

INLINE_PROMPT = """\
Use the skill "{name}" for the task that follows it. Its files are in {directory}.

<skill name="{name}">
{instructions}
</skill>

{task}"""


def forcing_prompt(skill: Skill, prompt: str, product: Product, directory: str) -> str:
    """Return a prompt that gives the agent the skill and then the task.

    The product's own template is used if it has one that gets the skill to the model whole.
    Otherwise the instructions go in the prompt.
    """
    task = arguments_of(prompt, skill)
    instructions = filled_in(skill, prompt, directory)
    arrives_whole = product.fills_in_arguments or instructions == skill.instructions
    name = skill.name
    if skill.plugin and directory.endswith(f"/{skill.plugin.name}/{skill.place}"):
        name = f"{skill.plugin.name}:{skill.place.rpartition('/')[2]}"
    can_be_named = product.force and re.fullmatch(r"([\w.-]+:)?[\w-]+", name, re.A)
    keys = _frontmatter(skill)
    is_held_back = keys.get("paths") or str(keys.get("user-invocable")).lower() == "false"
    if can_be_named and arrives_whole and not is_held_back:
        return product.force.format(name=name, task=task).rstrip(" ")
    return INLINE_PROMPT.format(
        name=skill.name, directory=directory, instructions=instructions, task=task
    )


def asks_to_be_offered(skill: Skill) -> bool:
    """Whether the skill lets a product list it. `paths` hides it until a matching file is used."""
    return not manual_settings(skill) and not _frontmatter(skill).get("paths")


def frontmatter_value(skill: Skill, key: str) -> str:
    """Return what the skill's frontmatter has under this key, or ""."""
    return "" if skill.absent else str(_frontmatter(skill).get(key) or "")


def _frontmatter(skill: Skill) -> dict[str, Any]:
    return split_frontmatter(skill.frontmatter, skill.path)[0]

"""The system prompt of the agent loop. The arms differ in the skill and nothing else."""

from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.skill import Skill

_NEUTRAL = "You are a helpful assistant. Carry out the user's request."
_WORKSPACE = (
    "You have a working directory. Use list_files, read_file and write_file on it, "
    "with relative paths."
)


def system_prompt(skill: Skill, case: EvalCase) -> str:
    parts = [_NEUTRAL]
    if case.workspace is not None:
        parts.append(_WORKSPACE)
    if case.mode == "loaded" and not skill.absent:
        parts += [f"Follow these instructions.\n\n# {skill.name}", skill.description]
        parts.append(skill.instructions)
    return "\n\n".join(filter(None, parts))

"""Say what a product kept from the model, of the skills that it was given."""

from skill_lens_core import Skill
from skill_lens_core.provisional import count
from skill_lens_products.skill_exposure import SkillExposure
from skill_lens_products.skill_loads import SkillLoadDetector
from skill_lens_products.skill_prompt import asks_to_be_offered

_MOST_NAMES = 3


def delivery_error(
    product: str, skill: Skill, forced: Skill | None, load_detector: SkillLoadDetector, prompt: str
) -> str | None:
    """A product passes over a skill that it cannot read, and would then be measured alone."""
    exposures = load_detector.exposures if load_detector.requests_seen else []
    if prompt.startswith("/") and not forced and exposures and all(map(_was_left_out, exposures)):
        return f"{product} offers no skill to a prompt that starts with `/`; put a word before it"
    fix = "check that it accepts the name and frontmatter in SKILL.md"
    for exposure in exposures:
        if exposure.skill is forced and not exposure.was_sent:
            return f"{product} never sent the instructions of {skill.name} to the model; {fix}"
        if exposure.skill is skill and not forced and _was_left_out(exposure):
            return f"{product} never offered {skill.name} to the model; {fix}"
    return None


def listing_notes(
    product: str, forced: Skill | None, load_detector: SkillLoadDetector
) -> list[str]:
    """The same text for every run of a catalogue, so that a report can show it once."""
    offered = [exposure for exposure in load_detector.exposures if exposure.skill is not forced]
    losses = {
        "cut or dropped the description of": [
            exposure.skill.name
            for exposure in offered
            if exposure.was_listed and not exposure.was_described
        ],
        "left out": [exposure.skill.name for exposure in offered if _was_left_out(exposure)],
    }
    found = [f"{loss} {_abbreviated(names)}" for loss, names in losses.items() if names]
    if not (found and load_detector.requests_seen):
        return []
    return [f"{product}'s listing of {count(len(offered), 'skill')} {' and '.join(found)}"]


def _was_left_out(exposure: SkillExposure) -> bool:
    return not exposure.was_listed and asks_to_be_offered(exposure.skill)


def _abbreviated(names: list[str]) -> str:
    shown = ", ".join(sorted(names)[:_MOST_NAMES])
    return f"{shown} and {len(names) - _MOST_NAMES:,} more" if names[_MOST_NAMES:] else shown

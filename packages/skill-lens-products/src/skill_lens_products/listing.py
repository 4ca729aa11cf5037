"""Say what a product kept from the model, of the skills that it was given."""

from skill_lens_core import Skill
from skill_lens_core.provisional import count
from skill_lens_products.delivery import asks_to_be_offered
from skill_lens_products.skill_loads import Sighting, SkillLoadDetector

_MOST_NAMES = 3


def undelivered(
    product: str, skill: Skill, forced: Skill | None, load_detector: SkillLoadDetector, prompt: str
) -> str | None:
    """A product passes over a skill that it cannot read, and would then be measured alone."""
    sightings = load_detector.sightings if load_detector.requests_seen else []
    if prompt.startswith("/") and not forced and sightings and all(map(_was_left_out, sightings)):
        return f"{product} offers no skill to a prompt that starts with `/`; put a word before it"
    fix = "check that it accepts the name and frontmatter in SKILL.md"
    for seen in sightings:
        if seen.skill is forced and not seen.was_sent:
            return f"{product} never sent the instructions of {skill.name} to the model; {fix}"
        if seen.skill is skill and not forced and _was_left_out(seen):
            return f"{product} never offered {skill.name} to the model; {fix}"
    return None


def listing_notes(
    product: str, forced: Skill | None, load_detector: SkillLoadDetector
) -> list[str]:
    """The same text for every run of a catalogue, so that a report can show it once."""
    offered = [seen for seen in load_detector.sightings if seen.skill is not forced]
    losses = {
        "cut or dropped the description of": [
            seen.skill.name for seen in offered if seen.was_listed and not seen.was_described
        ],
        "left out": [seen.skill.name for seen in offered if _was_left_out(seen)],
    }
    found = [f"{loss} {_some(names)}" for loss, names in losses.items() if names]
    if not (found and load_detector.requests_seen):
        return []
    return [f"{product}'s listing of {count(len(offered), 'skill')} {' and '.join(found)}"]


def _was_left_out(seen: Sighting) -> bool:
    return not seen.was_listed and asks_to_be_offered(seen.skill)


def _some(names: list[str]) -> str:
    shown = ", ".join(sorted(names)[:_MOST_NAMES])
    return f"{shown} and {len(names) - _MOST_NAMES:,} more" if names[_MOST_NAMES:] else shown

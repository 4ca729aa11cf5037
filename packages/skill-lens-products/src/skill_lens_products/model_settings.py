"""Hold a product to the reasoning effort and the service tier that it was given."""

from collections.abc import Iterator

from skill_lens_core import Problem, Skill
from skill_lens_core.provisional import OWN_EFFORT
from skill_lens_products.access import RelayAccess
from skill_lens_products.installation import Installation
from skill_lens_products.skill_prompt import frontmatter_value
from skill_lens_products.spend import LaunchSpend


def honoured_settings(installation: Installation) -> list[str]:
    """Return the model settings that the product can pass on, for some model."""
    if not installation.is_preset or not installation.product.reasoning_efforts:
        return []
    return ["reasoning_effort", "service_tier"]


def unusable_settings(installation: Installation) -> Iterator[Problem]:
    """Yield a problem for each value that cannot reach this product's model."""
    if not honoured_settings(installation):
        return
    settings, product, access = installation.settings, installation.product, installation.access
    if (effort := settings.reasoning_effort) and effort not in product.reasoning_efforts:
        levels = ", ".join(product.reasoning_efforts)
        yield Problem(f"{product.name} has no reasoning_effort {effort!r}; choose one of {levels}")
    relays_to_openai = isinstance(access, RelayAccess) and access.api.provider == "openai"
    if settings.service_tier and not relays_to_openai:
        needs = "an API key for OpenAI's API, so that its requests are relayed"
        yield Problem(f"{product.name} cannot honour service_tier without {needs}")


def unchecked_effort_notice(installation: Installation) -> str:
    """Say that the effort is taken on trust, if no relay sees the product's requests."""
    if not installation.settings.reasoning_effort or isinstance(installation.access, RelayAccess):
        return ""
    unseen = "with no API key to relay, nothing shows that it passes reasoning_effort on"
    return f"{installation.product.name}: {unseen}"


def dropped_effort_error(
    installation: Installation, skill: Skill, spend: LaunchSpend
) -> str | None:
    """Return an error if no relayed request had the effort. Products drop one without a word."""
    effort = installation.settings.reasoning_effort
    if not effort or not spend.efforts or effort in spend.efforts:
        return None
    # Claude Code lets a skill choose its own effort, and that is part of the skill.
    if frontmatter_value(skill, "effort"):
        return None
    sent = ", ".join(sorted(spend.efforts - {""})) or "no effort"
    asked = f"{installation.product.name} was given reasoning_effort {effort}"
    return f"{asked}, and sent {sent} to {spend.requested_model or 'its model'}"


def effort_notes(installation: Installation, loaded: list[Skill], spend: LaunchSpend) -> list[str]:
    """Name each effort that a skill chose, unless the relay saw that it was never sent."""
    if not installation.product.takes_a_skills_effort:
        return []
    chosen = {frontmatter_value(skill, "effort").lower() for skill in loaded}
    chosen -= {"", installation.settings.reasoning_effort}
    return [OWN_EFFORT + one for one in sorted(chosen & (spend.efforts or chosen))]

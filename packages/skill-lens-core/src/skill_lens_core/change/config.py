"""The settings that the same command would have had at the base commit."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from skill_lens_core.cache.run_inputs import HARMLESS_SETTINGS
from skill_lens_core.change.base_tree import BaseTree
from skill_lens_core.change.pull_request import PULL_REQUEST_DEFAULTS
from skill_lens_core.loading.config import config_places, read_config
from skill_lens_core.models.change import SettingChange
from skill_lens_core.models.settings import Config, GradingSettings, Settings
from skill_lens_core.text import shorten

_TODAYS_ALONE = frozenset({"product_sandbox", "script_sandbox"})
"""Nothing is ever run less confined than today's config says."""
_LOOSER_WHEN_LOWER = (
    "min_pass_rate",
    "min_delta",
    "alpha",
    "repeat",
    "max_extra_runs",
    "min_coverage",
)
_VALUE_CHARACTERS = 200


@dataclass(frozen=True, slots=True)
class ConfigChange:
    base_settings: Settings
    """Today's settings, with the base's value for each key that acts on an agent's run."""
    listing: list[SettingChange] = field(default_factory=list)
    file: str = ""
    base_is_invalid: bool = False

    @property
    def changes_grading(self) -> bool:
        return any(change.key in GradingSettings.model_fields for change in self.listing)


async def config_change(settings: Settings, tree: BaseTree) -> ConfigChange:
    """Compare the two config files. Raises UserError if the base's is not valid."""
    today = os.path.realpath(settings.config_path) if settings.config_path else None
    earlier = _base_config(today, settings, tree)
    if earlier == today and not (today and tree.is_changed(today)):
        return ConfigChange(settings)
    before: dict[str, Any] = {}
    if earlier:
        await tree.write([earlier])
        before = read_config(Path(tree.in_base(earlier) if tree.has(earlier) else earlier))
    now = read_config(Path(today)) if today else {}
    defaults = dict(Config()) | (PULL_REQUEST_DEFAULTS if settings.pr else {})
    before, now = defaults | before, defaults | now
    keys = [key for key in defaults if before[key] != now[key] and key not in settings.overridden]
    acting = {key: before[key] for key in keys if _acts_on_a_run(key)}
    if "targets" in acting:
        # A target that the change adds plays the base too, unless it replaces another.
        acting["targets"] = now["targets"] | before["targets"]
    if "key_variables" in keys:
        # A host that only the base's config uses keeps its own key.
        acting["key_variables"] = before["key_variables"] | now["key_variables"]
    return ConfigChange(
        base_settings=settings.model_copy(update=acting) if acting else settings,
        listing=[_listed(key, before[key], now[key]) for key in keys],
        file=os.path.relpath(today or str(earlier)),
    )


def _base_config(today: str | None, settings: Settings, tree: BaseTree) -> str | None:
    """Where the base's config file was. One that git does not know counts as always there."""
    is_new = today is not None and tree.is_changed(today) and not tree.has(today)
    if not settings.config_is_the_nearest:
        return None if is_new else today
    return next(_existing_at_the_base(tree), None)


def _existing_at_the_base(tree: BaseTree) -> Iterator[str]:
    for place in map(os.path.realpath, config_places()):
        if tree.has(place) or (os.path.isfile(place) and not tree.is_changed(place)):
            yield place


def _acts_on_a_run(key: str) -> bool:
    if key in ("default_runner", "targets", "decision_turns", "suites"):
        return True
    return key not in HARMLESS_SETTINGS and key not in _TODAYS_ALONE


def _listed(key: str, before: Any, now: Any) -> SettingChange:
    loosened = _is_loosened(key, before, now)
    return SettingChange(key=key, before=_shown(before), now=_shown(now), loosened=loosened)


def _shown(value: Any) -> str:
    return shorten(json.dumps(to_jsonable_python(value)), _VALUE_CHARACTERS)


def _is_loosened(key: str, before: Any, now: Any) -> bool:
    if key in _LOOSER_WHEN_LOWER:
        if before is None or now is None:
            # Unset, `min_delta` confirms nothing, and `max_extra_runs` has no fixed bound.
            return now is None if key == "min_delta" else before is None
        return bool(now < before)
    if key == "fail_on_error":
        return not now
    if key == "per_skill_min":
        return any(now.get(skill, 0) < least for skill, least in before.items())
    if key == "evaluators":
        return not set(before or ()) <= set(now or ())
    if key == "default_runner":
        return set(now or ()) < set(before or ())
    return False

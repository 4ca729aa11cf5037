"""Choose the run's one judge, and the model that it uses for every target and arm."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from skill_lens_core.entry_points import installed_names
from skill_lens_core.models.settings import Settings
from skill_lens_core.planning.targets import Target
from skill_lens_core.plugin.protocols import Judge

_TAKEN_FROM_A_TARGET = ("model", "base_url", "prices", "runners")


@dataclass(frozen=True, slots=True)
class JudgeChoice:
    judge: Judge | str | None
    settings: Settings
    """Those to make it with."""
    borrowed_model: str = ""
    """The model that it takes from the run or a target, for want of its own."""


def choose_judge(
    given: Judge | str | None, targets: Collection[Target], settings: Settings
) -> JudgeChoice:
    """With no model of its own, it takes the run's or else the first target's on its runner."""
    judge = given or settings.judge or _first_that_can_judge(targets)
    first = next((target for target in targets if target.runner.name == judge), None)
    if first is None or (settings.judge_model and first.runner.capabilities.uses_model):
        return JudgeChoice(judge, settings)
    runs_model = replace(first, settings=settings).model
    if first.runner.capabilities.has_model_option:
        is_named = bool(runs_model)
    else:
        is_named = "model" in settings.model_fields_set
    # On a target's own model it also takes that target's endpoint, which may be a private one.
    if (is_named and first.model != runs_model) or not first.own_keys:
        return JudgeChoice(judge, settings, runs_model)
    taken = {key: getattr(first.settings, key) for key in _TAKEN_FROM_A_TARGET}
    return JudgeChoice(judge, settings.model_copy(update=taken), first.model)


def _first_that_can_judge(targets: Collection[Target]) -> Any:
    """The first real runner that is a judge itself, or that has a judge of its name."""
    for target in targets:
        runner = target.runner
        if runner.capabilities.scripted:
            continue
        if runner.can_judge:
            return runner.source
        if runner.name in installed_names("judge"):
            return runner.name
    return None

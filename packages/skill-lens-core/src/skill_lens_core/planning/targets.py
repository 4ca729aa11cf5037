"""Targets: from `NAME`, `NAME@MODEL` and `[targets.NAME]` to a runner with its own settings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from skill_lens_core.entry_points import installed_names
from skill_lens_core.errors import UserError, did_you_mean
from skill_lens_core.models.settings import ModelSettings, Settings
from skill_lens_core.plugin.base import Capabilities
from skill_lens_core.plugin.protocols import Runner
from skill_lens_core.plugin.registration import Plugin, register

DECLARED_SETTINGS = frozenset({"reasoning_effort", "service_tier"})
"""The model settings that a runner is taken to read only if its `honours` names them."""


@dataclass(frozen=True, slots=True)
class TargetSpec:
    """What a target's name stands for: a runner, and the model settings that are its own."""

    name: str
    runner: str
    own: dict[str, Any]

    @classmethod
    def parse(cls, name: str, settings: Settings) -> Self:
        """Raises UserError. The first `@` ends the name, as a model's own may hold more."""
        head, at, model = name.partition("@")
        if at and not (head and model.strip()):
            raise UserError(f"the runner {name!r} must be written NAME or NAME@MODEL")
        table = settings.targets.get(head)
        own = table.own if table else {}
        if at:
            own["model"] = model
        return cls(name, table.runner if table else head, own)

    def settings_under(self, settings: Settings, capabilities: Capabilities) -> Settings:
        """The run's settings with the target's own laid over them, where its runner reads them."""
        if not self.own:
            return settings
        changes = dict(self.own)
        if "prices" in changes:
            changes["prices"] = settings.prices | changes["prices"]
        if "model" in changes and capabilities.has_model_option:
            table = settings.runners.get(self.runner, {}) | {"model": changes.pop("model")}
            changes["runners"] = settings.runners | {self.runner: table}
        return settings.model_copy(update=changes)


@dataclass(frozen=True, slots=True)
class Target:
    """A runner with its model and settings. Outcomes give its name as their `runner`."""

    name: str
    runner: Plugin
    settings: Settings
    own_keys: frozenset[str] = frozenset()
    """The model settings that it does not take from the run's."""

    @property
    def model(self) -> str:
        """As it was asked for, or "" if the runner chooses its own."""
        capabilities = self.runner.capabilities
        if capabilities.has_model_option:
            return str(self.settings.runners.get(self.runner.name, {}).get("model", ""))
        return self.settings.model.strip() if capabilities.uses_model else ""

    def reads(self, key: str) -> bool:
        """Whether its runner acts on this one of the `ModelSettings`."""
        capabilities = self.runner.capabilities
        if key in DECLARED_SETTINGS:
            return key in capabilities.honours
        if key in ("model", "prices") and capabilities.has_model_option:
            return True
        return capabilities.uses_model


def make_target(entry: Runner | str, settings: Settings) -> Target:
    """Register the runner that a name stands for, or one that is an object. Raises UserError."""
    if isinstance(entry, str):
        return _from_spec(TargetSpec.parse(entry, settings), settings)
    runner = register("runner", entry, settings)
    return Target(runner.name, runner, settings)


def _from_spec(spec: TargetSpec, settings: Settings) -> Target:
    if settings.targets and spec.runner not in (installed := installed_names("runner")):
        hint = did_you_mean(spec.runner, [*installed, *settings.targets])
        raise UserError(f"unknown runner {spec.runner!r}; {hint}")
    runner = register("runner", spec.runner, settings)
    if not spec.own:
        name = runner.name if spec.name == spec.runner else spec.name
        return Target(name, runner, settings)
    # Only a runner that has been made can say where it reads its model.
    own_settings = spec.settings_under(settings, runner.capabilities)
    runner = register("runner", spec.runner, own_settings)
    return Target(spec.name, runner, own_settings, frozenset(spec.own))


def for_each_model(entries: Sequence[Runner | str], settings: Settings) -> list[Runner | str]:
    """With several models, `NAME@MODEL` for each in place of a name that follows `model`."""
    expanded: list[Runner | str] = []
    for entry in entries:
        if settings.models and isinstance(entry, str) and _follows_the_model(entry, settings):
            expanded += (f"{entry}@{model}" for model in settings.models)
        else:
            expanded.append(entry)
    return expanded


def _follows_the_model(name: str, settings: Settings) -> bool:
    try:
        target = make_target(name, settings)
    except UserError:
        # It is reported when the target is made for the run.
        return False
    return target.runner.capabilities.uses_model and "model" not in target.own_keys


def on_the_old_model(target: Target, settings: Settings) -> Target:
    """What plays the target's baseline under `baseline_model`. Raises UserError."""
    old = settings.baseline_model
    spec = TargetSpec.parse(target.name, settings)
    if old in settings.targets:
        runner, spec = spec.runner, TargetSpec.parse(old, settings)
        if spec.runner != runner:
            raise UserError(f"{old} runs on {spec.runner}, and {target.name} on {runner}")
    else:
        spec = replace(spec, own=spec.own | {"model": old})
    baseline = _from_spec(replace(spec, name=f"the baseline of {target.name}"), settings)
    if not baseline.reads("model"):
        raise UserError(f"{target.name} takes no model")
    if _choice_of(baseline) == _choice_of(target):
        raise UserError(f"{target.name} already runs on {old}; name the new model with --model")
    return baseline


def _choice_of(target: Target) -> list[object]:
    keys = sorted(ModelSettings.model_fields.keys() - {"model", "prices"})
    return [target.model, *(getattr(target.settings, key) for key in keys)]

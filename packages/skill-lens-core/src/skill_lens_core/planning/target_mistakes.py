"""Mistakes in the targets, such as a model setting that would otherwise be dropped unseen."""

from collections.abc import Iterator, Sequence

from skill_lens_core.entry_points import installed_names
from skill_lens_core.errors import Problem, did_you_mean
from skill_lens_core.llm.endpoints import provider_of
from skill_lens_core.loading.config import blame_setting
from skill_lens_core.models.settings import ModelSettings, Settings
from skill_lens_core.planning.targets import DECLARED_SETTINGS, Target


def mistakes_in_tables(settings: Settings) -> Iterator[Problem]:
    """A mistake under `[targets.NAME]` is one whether or not this run uses that target."""
    for name, table in settings.targets.items():
        installed = installed_names("runner")
        if name in installed:
            yield blame_setting(settings, ("targets", name), "a runner has this name already")
        if table.runner not in installed:
            message = f"no such runner; {did_you_mean(table.runner, installed)}"
            yield blame_setting(settings, ("targets", name, "runner"), message)


def unread_settings(target: Target, settings: Settings) -> Iterator[Problem]:
    """Each setting that the target was given, and that its runner would not act on."""
    runner, table = target.runner.name, target.name.partition("@")[0]
    for key in ModelSettings.model_fields:
        value = getattr(target.settings, key)
        if target.reads(key) or value == "":
            continue
        if key in target.own_keys:
            message = f"{runner} cannot be given a `{key}`"
            if table in settings.targets and key in settings.targets[table].own:
                yield blame_setting(settings, ("targets", table, key), message)
            else:
                yield Problem(f"{target.name}: {message}")
        elif key in DECLARED_SETTINGS and not target.runner.capabilities.scripted:
            fix = "set it under [targets.NAME] for the runners that can"
            yield blame_setting(settings, (key,), f"{runner} cannot honour it; {fix}")


def shadowed_flags(targets: Sequence[Target], settings: Settings) -> Iterator[Problem]:
    """Each flag that no target takes, since all that could have their own value."""
    readers = [target for target in targets if target.runner.capabilities.uses_model]
    if settings.models:
        unused = set(settings.models) - {target.model for target in readers}
        if unused:
            message = f"nothing runs {min(unused)}; give a runner its own with --runner NAME@MODEL"
            yield blame_setting(settings, ("model",), message)
    for key in ModelSettings.model_fields:
        if (
            key not in settings.overridden
            or key == "prices"
            or (key == "model" and settings.models)
        ):
            continue
        takers = [one for one in targets if one.reads(key)] if key in DECLARED_SETTINGS else readers
        if takers and all(key in target.own_keys for target in takers):
            yield blame_setting(settings, (key,), f"every target has its own `{key}`")


def shared_endpoints(targets: Sequence[Target], settings: Settings) -> Iterator[Problem]:
    """A run's `base_url` that would be sent the keys of two providers."""
    models = [
        target.model
        for target in targets
        if target.runner.capabilities.uses_model and "base_url" not in target.own_keys
    ]
    if "model" in settings.model_fields_set and models:
        models.append(settings.model)
    providers = sorted(set(map(provider_of, models)))
    if settings.base_url and len(providers) > 1:
        fix = "give each its own `base_url` under [targets.NAME]"
        message = f"would be sent the keys of {' and '.join(providers)}; {fix}"
        yield blame_setting(settings, ("base_url",), message)

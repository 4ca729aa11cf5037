"""Who takes part in a run: its targets, its judge and its evaluators."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from skill_lens_core.entry_points import installed_names
from skill_lens_core.errors import Problem, Problems, UserError, describe, did_you_mean
from skill_lens_core.loading.config import blame_setting
from skill_lens_core.metering.tuning import AUTO_CEILING
from skill_lens_core.models.results import BASELINE, INTENT, ItemId
from skill_lens_core.models.settings import Settings
from skill_lens_core.planning.judge_choice import JudgeChoice, choose_judge
from skill_lens_core.planning.target_mistakes import (
    mistakes_in_tables,
    shadowed_flags,
    shared_endpoints,
    unread_settings,
)
from skill_lens_core.planning.targets import Target, for_each_model, make_target, on_the_old_model
from skill_lens_core.plugin.protocols import Evaluator, Judge, Runner
from skill_lens_core.plugin.registration import Plugin, Role, register
from skill_lens_core.secrets import Secrets


@dataclass(frozen=True)
class Participants:
    targets: dict[str, Target]
    judge: Plugin | None = None
    evaluators: Sequence[Plugin] = ()
    """Those that the user added to the built-in ones."""
    problems: Sequence[Problem] = field(default_factory=tuple)
    """Mistakes in naming them, which are raised along with the plan's."""
    complete: bool = True
    """False if someone who was named could not be made."""
    given_runners: Sequence[Runner | str] = ()
    """Those that were passed as an argument, in place of the settings'."""
    base_targets: dict[str, Target] = field(default_factory=dict)
    """What plays the base commit in each target's place, if its config was another."""
    unusable: dict[str, str] = field(default_factory=dict)
    """Why one of those cannot run here, by its name. It is no mistake, as a change may mend it."""
    base_settings: Settings | None = None
    """Those from which `base_targets` were made."""
    old_model_targets: dict[str, Target] = field(default_factory=dict)
    """What plays the baseline in each target's place under `baseline_model`. All must work."""
    judge_choice: JudgeChoice | None = None

    def target_of(self, item_id: ItemId) -> Target:
        if item_id.arm in (BASELINE, INTENT) and item_id.runner in self.baseline_targets:
            return self.baseline_targets[item_id.runner]
        return self.targets[item_id.runner]

    @cached_property
    def baseline_targets(self) -> dict[str, Target]:
        """What plays the baseline, for each target that does not play its own."""
        return self.base_targets | self.old_model_targets

    @property
    def required_targets(self) -> list[Target]:
        """Those without which the run is refused."""
        return [*self.targets.values(), *self.old_model_targets.values()]

    @property
    def every_target(self) -> dict[str, Target]:
        return self.targets | {target.name: target for target in self.baseline_targets.values()}

    @cached_property
    def runners(self) -> list[Plugin]:
        return _distinct([target.runner for target in self.required_targets])

    @cached_property
    def base_runners(self) -> list[Plugin]:
        """Those that play nothing but the base commit."""
        every = _distinct([*self.runners, *(one.runner for one in self.base_targets.values())])
        return every[len(self.runners) :]

    @cached_property
    def plugins(self) -> list[Plugin]:
        return _distinct([*self.runners, *self.base_runners, self.judge, *self.evaluators])

    def runners_at_the_base(self, base: Settings) -> dict[str, str]:
        """For each target, the name of the one that the base's config had in its place."""
        named = [] if self.given_runners else base.default_runner or []
        before = list(map(str, for_each_model(named, base)))
        dropped = (name for name in before if name not in self.targets)
        return {name: name if name in before else next(dropped, name) for name in self.targets}

    def with_base(self, base: Settings) -> "Participants":
        """The same, with targets that play the base commit under its own settings."""
        objects = [runner for runner in self.given_runners if not isinstance(runner, str)]
        given = {runner.name: runner for runner in objects}
        base_targets, unusable = {}, {}
        for name, earlier in self.runners_at_the_base(base).items():
            base_name = f"{earlier} at the base"
            try:
                target = make_target(given.get(earlier, earlier), base)
            except UserError as error:
                target = replace(self.targets[name], settings=base)
                unusable[base_name] = str(error)
            base_targets[name] = replace(target, name=base_name)
        return replace(self, base_targets=base_targets, unusable=unusable, base_settings=base)

    @property
    def private_files(self) -> list[Path]:
        return [file for plugin in self.plugins for file in plugin.capabilities.private_files]

    @property
    def most_at_once(self) -> int:
        """How far `auto` concurrency may climb. A plugin that starts programs knows their size."""
        return min([AUTO_CEILING, *(plugin.capabilities.most_at_once for plugin in self.plugins)])

    @property
    def may_spend(self) -> bool:
        payers = _distinct([*self.runners, self.judge])
        return not all(payer.capabilities.scripted for payer in payers)

    @cached_property
    def secrets(self) -> Secrets:
        """What to mask. A runner that does not say what its agent can read may read anything."""
        exposed: dict[str, str] = {}
        for plugin in self.plugins:
            exposed |= plugin.exposed_secrets() or {}
        isolated = all(runner.exposed_secrets() is not None for runner in self.runners)
        return Secrets(exposed, isolated=isolated)

    async def aclose(self, plugins: Sequence[Plugin] | None = None) -> list[Problem]:
        """Close these plugins, or all. The work is done by now, so a failure is only a notice."""
        notices = []
        for plugin in self.plugins if plugins is None else plugins:
            try:
                await plugin.aclose()
            except Exception as error:
                notices.append(hook_failure(plugin, "aclose", error))
        return notices


def hook_failure(plugin: Plugin, hook: str, error: Exception) -> Problem:
    return Problem(f"{plugin.name}'s {hook}() failed: {describe(error)}", topic="runner")


def _distinct(plugins: Sequence[Plugin | None]) -> list[Plugin]:
    """One object may serve in several roles, and its hooks are still called once."""
    by_source: dict[int, Plugin] = {}
    for plugin in filter(None, plugins):
        by_source.setdefault(id(plugin.source), plugin)
    return list(by_source.values())


def make_participants(
    settings: Settings,
    runners: Sequence[Runner | str] = (),
    judge: Judge | str | None = None,
    evaluators: Sequence[Evaluator | str] = (),
) -> Participants:
    """Register the run's plugins. Those given here replace the settings' runners and judge."""
    problems = Problems()
    targets = _make_targets(runners or settings.default_runner or (), settings, problems)
    old = _on_the_old_model(targets, settings, runners, problems)
    choice = choose_judge(judge, targets.values(), settings)
    named_judges = [choice.judge] if choice.judge else []
    judges = _register_all("judge", named_judges, choice.settings, problems)
    added = _register_all("evaluator", [*settings.evaluators, *evaluators], settings, problems)
    complete = not problems
    if complete and targets:
        problems += shadowed_flags(list(targets.values()), settings)
        problems += shared_endpoints([*targets.values(), *old.values()], settings)
    for target in targets.values():
        problems += unread_settings(target, settings)
    for target in old.values():
        if settings.baseline_model in settings.targets:
            problems += unread_settings(replace(target, name=settings.baseline_model), settings)
    _check_unused_tables(settings, targets, problems)
    return Participants(
        targets,
        judges[0] if judges else None,
        added,
        problems,
        complete,
        runners,
        old_model_targets=old,
        judge_choice=choice,
    )


def _make_targets(
    entries: Sequence[Runner | str], settings: Settings, problems: Problems
) -> dict[str, Target]:
    targets: dict[str, Target] = {}
    for entry in for_each_model(entries, settings):
        with problems.collect():
            target = make_target(entry, settings)
            if targets.setdefault(target.name, target) is not target:
                raise UserError(f"the runner {target.name!r} is named twice")
    return targets


def _on_the_old_model(
    targets: dict[str, Target],
    settings: Settings,
    given: Sequence[Runner | str],
    problems: Problems,
) -> dict[str, Target]:
    if not settings.baseline_model:
        return {}
    old = {}
    try:
        if settings.baseline or settings.baseline_ref:
            raise UserError("keeps the skills as they are, so there can be no other baseline")
        if not all(isinstance(runner, str) for runner in given):
            # An object may have been made with its model, and would then play both arms on it.
            raise UserError("makes each runner again, so give runners by their installed names")
        for name, target in targets.items():
            old[name] = on_the_old_model(target, settings)
    except UserError as error:
        problems.append(blame_setting(settings, ("baseline_model",), str(error)))
    return old


def _register_all(
    role: Role, entries: Sequence[Any] | None, settings: Settings, problems: Problems
) -> list[Plugin]:
    by_name: dict[str, Plugin] = {}
    for entry in entries or ():
        with problems.collect():
            plugin = register(role, entry, settings)
            if by_name.setdefault(plugin.name, plugin) is not plugin:
                raise UserError(f"the {role} {plugin.name!r} is named twice")
    return list(by_name.values())


def _check_unused_tables(
    settings: Settings, targets: dict[str, Target], problems: Problems
) -> None:
    """A mistake under `[runners.NAME]` is one whether or not this run uses that runner."""
    problems += mistakes_in_tables(settings)
    used = {target.runner.name for target in targets.values()}
    for name in settings.runners:
        if name in used:
            continue
        if name not in (known := installed_names("runner")):
            message = f"no such runner; {did_you_mean(name, known)}"
            problems.append(blame_setting(settings, ("runners", name), message))
            continue
        with problems.collect():
            register("runner", name, settings)


async def no_runner_named(settings: Settings) -> Problem:
    """The mistake of naming no runner, with those that this machine could use."""
    lines = ["no runner is named; pass --runner NAME or set default_runner. On this machine:"]
    for name in installed_names("runner"):
        try:
            runner = register("runner", name, settings)
            state = await runner.missing() or "ready"
            if runner.capabilities.scripted:
                state = "plays a script; no model runs"
        except UserError as error:
            state = error.problems[0].message
        lines.append(f"  {name}: {state}")
    lines += (f"  {name}: a target on {table.runner}" for name, table in settings.targets.items())
    return Problem("\n".join(lines))

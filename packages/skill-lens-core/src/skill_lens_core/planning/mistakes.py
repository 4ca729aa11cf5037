"""Mistakes that show when the settings, the cases and the plugins are read together."""

from collections.abc import Iterator, Sequence

from skill_lens_core.errors import Problem
from skill_lens_core.loading.config import blame_setting
from skill_lens_core.models.settings import Settings
from skill_lens_core.models.skill import Suite
from skill_lens_core.planning.endpoint_mistakes import endpoint_mistakes
from skill_lens_core.planning.participants import Participants
from skill_lens_core.planning.selection import Selection
from skill_lens_core.plugin.registration import Plugin
from skill_lens_core.text import count


def mistakes_in(
    selection: Selection, settings: Settings, participants: Participants
) -> Iterator[Problem]:
    """None of these depends on the machine. Those that do are the executor's to find."""
    suites = selection.runnable
    yield from _conflicting_settings(settings)
    if settings.failed and (reason := _why_not_only_the_failed(settings)):
        yield Problem(f"--failed {reason}")
    for runner in participants.runners:
        yield from _unenforceable_guards(runner, suites)
    if participants.complete and participants.targets:
        yield from _unread_flags(participants, settings)
        yield from endpoint_mistakes(participants, settings, judged=selection.needs_a_judge)
        if participants.judge is None:
            yield from _rubrics_without_a_judge(suites)
        if participants.judge is None or not participants.judge.can_play_a_user:
            yield from _users_without_a_model(suites)


def _conflicting_settings(settings: Settings) -> Iterator[Problem]:
    if settings.min_delta is not None and not settings.baseline_kind:
        message = "needs a baseline; add --baseline, --baseline-ref REF or --baseline-model MODEL"
        yield blame_setting(settings, ("min_delta",), message)
    if settings.accept and not settings.gates_a_change:
        message = "is for the gate on a change; use `pr`, or --baseline-ref REF --min-delta 0"
        yield blame_setting(settings, ("accept",), message)
    if settings.baseline_ref and settings.baseline == "none":
        message = "compares with an earlier version, so the baseline cannot also be `none`"
        yield blame_setting(settings, ("baseline_ref",), message)


def _why_not_only_the_failed(settings: Settings) -> str:
    if settings.pr or settings.gates_a_change:
        return "would leave cases out of the gate on a change; use it with a plain `run`"
    if settings.store_directory is None:
        return "reads the store, which is turned off; pass --store DIR"
    if settings.shard:
        return "cannot be sharded, as each shard's store may know of other failures"
    if settings.tasks:
        return "follows a skill's own cases, and no record is kept of --task"
    return ""


def _rubrics_without_a_judge(suites: Sequence[Suite]) -> Iterator[Problem]:
    cases = (case for suite in suites for case in suite.cases)
    if rubrics := [case for case in cases if case.needs_a_judge and not case.has_a_model_as_user]:
        others = f" (as do {count(len(rubrics) - 1, 'other')})" if len(rubrics) > 1 else ""
        fix = "pass --judge NAME, or use a runner that can judge"
        yield rubrics[0].problem(f"has a rubric{others}, but no judge; {fix}")


def _users_without_a_model(suites: Sequence[Suite]) -> Iterator[Problem]:
    if cases := [case for suite in suites for case in suite.cases if case.has_a_model_as_user]:
        fix = "pass --judge with a model runner or a product, or write `answers`"
        yield cases[0].problem(f"has `user.facts`, but no judge that can play the user; {fix}")


def _unread_flags(participants: Participants, settings: Settings) -> Iterator[Problem]:
    """A model or an endpoint that was given and that nothing will use."""
    judge = participants.judge
    runner_reads = any(runner.capabilities.uses_model for runner in participants.runners)
    judge_reads = judge is not None and judge.capabilities.uses_model
    judge_inherits = judge_reads and not settings.judge_model
    for key, is_read, reader in (
        ("model", runner_reads or judge_inherits, "runner"),
        ("base_url", runner_reads or (judge_inherits and not settings.judge_base_url), "runner"),
        ("judge_model", judge_reads, "judge"),
    ):
        if key in settings.overridden and not is_read:
            message = f"nothing in this run reads it; use a model {reader} such as pydantic-ai"
            if key == "model":
                message += ", or give a product its own with --runner NAME@MODEL"
            yield blame_setting(settings, (key,), message)


def _unenforceable_guards(runner: Plugin, suites: Sequence[Suite]) -> Iterator[Problem]:
    guards = {guard.key: guard for suite in suites for case in suite.cases for guard in case.guards}
    supported = {"post_run", *runner.capabilities.guard_events}
    for guard in guards.values():
        needed = {guard.event}
        if guard.spec.check == "path_restrict":
            needed.add("pre_tool")
        if guard.acts_during_the_run and (missing := needed - supported):
            message = f"check {guard.spec.name!r}: {runner.name} cannot enforce {min(missing)}"
            yield Problem(f"{message}; use another runner for this skill", guard.file, guard.line)

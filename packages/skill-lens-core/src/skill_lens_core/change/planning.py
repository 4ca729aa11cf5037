"""Narrow a plan to what a change affects, and add the runs of the base commit."""

from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from skill_lens_core.change.compare import BaseComparison
from skill_lens_core.environment.scratch import ScratchDirectory
from skill_lens_core.errors import Problem
from skill_lens_core.loading.suites import Loaded
from skill_lens_core.models.report import NEW_SKILL, BaselineNote
from skill_lens_core.models.results import BASELINE
from skill_lens_core.models.settings import Settings
from skill_lens_core.models.skill import Suite
from skill_lens_core.planning.case_ids import skill_label
from skill_lens_core.planning.change import CaseKey
from skill_lens_core.planning.plan import Plan
from skill_lens_core.planning.selection import Selection, select
from skill_lens_core.planning.study import Study


async def with_the_base(
    unfinished: Plan, read: Loaded, study: Study, private: Sequence[Path], cleanup: AsyncExitStack
) -> Plan:
    """The plan, after `changed_since` and `baseline_ref`. `read` has the suites as written."""
    settings, participants = unfinished.settings, unfinished.participants

    async def compared_with(ref: str) -> tuple[BaseComparison, list[Suite]]:
        scratch = cleanup.enter_context(ScratchDirectory())
        base = await BaseComparison.load(read, ref, settings, participants, private, scratch)
        arrange = partial(study.arranged, participants=participants)
        return base, base.add(arrange, reads_bodies=study.reads_bodies)

    selection, loaded = unfinished.selection, unfinished.loaded
    if settings.changed_since:
        since, _ = await compared_with(settings.changed_since)
        read.problems.extend(_refusals(since, f"--changed-since {settings.changed_since}"))
        _keep_affected(selection, since.change.affected, settings)
    if not settings.baseline_ref:
        return unfinished

    base, suites = await compared_with(settings.baseline_ref)
    change, left_out = base.change, set(selection.unchanged)
    selection = select([suite for suite in suites if suite.label not in left_out], settings)
    selection.unchanged += unfinished.selection.unchanged
    change.versions = [
        (arm, one) for arm, one in change.versions if one.suite.label not in left_out
    ]
    if settings.pr:
        read.problems.extend(_refusals(base, "pr"))
        _keep_affected(selection, change.affected, settings)
    if study.beside and _routing_may_differ(base, unfinished):
        arrange = partial(study.beside.arranged, participants=participants)
        routed = base.add(arrange, reads_bodies=False)
        suites += routed
        selection.suites += select(routed, settings).suites
    if settings.gates_a_change:
        await base.accept(settings.accept, suites)
    change.notes += _notes(base, selection, settings.baseline_ref)
    selection.earlier = [replace(one.suite, cases=(one.case,)) for _, one in change.versions]
    if change.versions and base.config.base_settings is not settings:
        participants = participants.with_base(base.config.base_settings)
        cleanup.push_async_callback(participants.aclose, participants.base_runners)
    return replace(
        unfinished,
        participants=participants,
        loaded=replace(loaded, suites=suites),
        selection=selection,
        change=change,
    )


def _refusals(base: BaseComparison, asker: str) -> Iterator[Problem]:
    """Git's errors, which are mistakes where the base selects the cases: none would pass."""
    for reason in dict.fromkeys(base.tree.unavailable.values()):
        fix = "check the name, and that the clone has its history (fetch-depth: 0)"
        yield Problem(f"{asker}: {reason}; {fix}")


def _keep_affected(selection: Selection, affected: set[CaseKey], settings: Settings) -> None:
    """Leave out what the change cannot affect. A floor on a pass rate needs the whole skill."""
    suites = []
    for suite in selection.suites:
        cases = tuple(case for case in suite.cases if (suite.label, case.name) in affected)
        floors = settings.per_skill_min.keys() & {suite.label, suite.skill.name}
        if not cases:
            selection.unchanged.append(suite.label)
        elif settings.pr and not settings.min_pass_rate and not floors:
            suites.append(replace(suite, cases=cases))
        else:
            suites.append(suite)
    selection.suites = suites


def _routing_may_differ(base: BaseComparison, unfinished: Plan) -> bool:
    """Whether the skills compete for prompts, and are now described differently."""
    most_skills = max(len(base.skills.base_suites), len(unfinished.loaded.suites))
    runners = unfinished.participants.runners
    can_offer = all(runner.capabilities.offers_several_skills for runner in runners)
    return most_skills > 1 and can_offer and not unfinished.settings.tasks and base.listings_differ


def _notes(base: BaseComparison, selection: Selection, ref: str) -> Iterator[BaselineNote]:
    """Why each skill that runs with no baseline has none."""
    change = base.change
    explained = {note.skill_name for note in change.notes}
    explained |= {
        version.suite.label for variant, version in change.versions if variant == BASELINE
    }
    added = {suite.label for suite in base.skills.added}
    affected = {label for label, _ in change.affected}
    for label in (suite.label for suite in selection.suites):
        if label in base.tree.unavailable:
            reason = base.tree.unavailable[label]
            yield BaselineNote(skill_name=label, kind="unavailable", reason=reason)
        elif label not in explained:
            reason = (
                "only its evals have changed" if label in affected else "the skill is unchanged"
            )
            if skill_label(label) in added:
                reason = NEW_SKILL
            yield BaselineNote(skill_name=label, kind="skipped", reason=f"{reason} since {ref}")

"""The first step of a run: from paths and settings to a plan. Nothing is spent here."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import replace

from skill_lens_core.environment.scratch import ScratchDirectory
from skill_lens_core.errors import Problems
from skill_lens_core.loading.by_settings import load_for, private_files
from skill_lens_core.loading.suites import Paths, path_list
from skill_lens_core.models.comparison import against_the_baseline
from skill_lens_core.models.results import BASELINE
from skill_lens_core.models.settings import Settings
from skill_lens_core.planning import case_ids
from skill_lens_core.planning.mistakes import mistakes_in
from skill_lens_core.planning.participants import Participants
from skill_lens_core.planning.plan import Plan
from skill_lens_core.planning.selection import select
from skill_lens_core.planning.skill_lists import with_lists_where_needed
from skill_lens_core.planning.study import Study
from skill_lens_core.planning.variants import Variant, without_skills, working_tree


async def plan(
    paths: Paths,
    settings: Settings,
    participants: Participants,
    study: Study,
    cleanup: AsyncExitStack,
) -> Plan:
    """Load, select and lay out the work. The user's mistakes are gathered in `Plan.problems`.

    Earlier versions of the skills are written to a folder that lasts as long as `cleanup`.
    """
    private = private_files(settings, participants.private_files)
    ignored: set[str] = set()
    if settings.pr:
        from skill_lens_core.change.pull_request import ignored_places

        ignored = await ignored_places(path_list(paths))
    read = await asyncio.to_thread(load_for, paths, settings, participants.private_files, ignored)
    loaded = replace(read, suites=study.arranged(read.suites, settings, participants))
    if not loaded.problems:
        study.check(loaded, read.suites, settings)
    unfinished = Plan(
        settings=settings,
        participants=participants,
        loaded=loaded,
        selection=select(loaded.suites, settings),
        experiments=study.experiments,
    )
    if (settings.changed_since or settings.baseline_ref) and not loaded.problems:
        # Imported late, since most runs compare with no commit.
        from skill_lens_core.change.planning import with_the_base

        unfinished = await with_the_base(unfinished, read, study, private, cleanup)
    problems = _problems_of(unfinished, study)

    controls = []
    if settings.baseline_kind and not settings.baseline_ref and not problems:
        controls.append(await _baseline(unfinished, study, cleanup))
    selection = unfinished.selection
    selection.suites = with_lists_where_needed(selection.suites, controls)
    comparisons = (
        against_the_baseline(unfinished.target_names) if controls or unfinished.change else []
    )
    run_plan = unfinished.with_variants([working_tree(selection.suites), *controls], comparisons)
    for experiment in run_plan.experiments:
        problems += experiment(run_plan).problems()
    return replace(run_plan, problems=problems)


def _problems_of(unfinished: Plan, study: Study) -> Problems:
    settings, loaded = unfinished.settings, unfinished.loaded
    problems = Problems([*unfinished.participants.problems, *loaded.problems])
    if settings.only and not loaded.problems:
        problems += case_ids.unknown([*loaded.suites, *unfinished.selection.earlier], settings.only)
    problems += study.conflicts(settings)
    problems += mistakes_in(unfinished.selection, settings, unfinished.participants)
    return problems


async def _baseline(unfinished: Plan, study: Study, cleanup: AsyncExitStack) -> Variant:
    suites = unfinished.selection.suites
    if unfinished.settings.baseline == "none":
        return without_skills(BASELINE, suites)
    if unfinished.settings.baseline_model:
        return replace(working_tree(suites), name=BASELINE)
    folder = cleanup.enter_context(ScratchDirectory())
    return Variant(BASELINE, await study.earlier_versions(suites, unfinished.loaded, folder))

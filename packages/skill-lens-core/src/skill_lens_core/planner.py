"""The first step of a run: from paths and settings to a plan. Nothing is spent here."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from skill_lens_core.environment.scratch import ScratchDirectory
from skill_lens_core.errors import Problems
from skill_lens_core.loading.config import mapped_suites
from skill_lens_core.loading.suites import Paths, load_suites, path_list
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
    private = _private_files(settings, participants)
    ignored: set[str] = set()
    if settings.pr:
        from skill_lens_core.change.pull_request import ignored_places

        ignored = await ignored_places(path_list(paths))
    mapped = mapped_suites(settings.suites, settings.config_path)
    read = await asyncio.to_thread(
        partial(
            load_suites,
            paths,
            evals=settings.evals,
            mapped=mapped,
            private=private,
            _skipped=ignored,
        )
    )
    loaded = replace(read, suites=study.arranged(read.suites, settings, participants))
    if not loaded.problems:
        study.check(loaded, read.suites, settings)
    draft = Plan(
        settings=settings,
        participants=participants,
        loaded=loaded,
        selection=select(loaded.suites, settings),
        experiments=study.experiments,
    )
    if (settings.changed_since or settings.baseline_ref) and not loaded.problems:
        # Imported late, since most runs compare with no commit.
        from skill_lens_core.change.planning import with_the_base

        draft = await with_the_base(draft, read, study, private, cleanup)
    problems = _problems_of(draft, study)

    controls = []
    if settings.baseline_kind and not settings.baseline_ref and not problems:
        controls.append(await _baseline(draft, study, cleanup))
    selection = draft.selection
    selection.suites = with_lists_where_needed(selection.suites, controls)
    comparisons = against_the_baseline(draft.target_names) if controls or draft.change else []
    run_plan = draft.with_variants([working_tree(selection.suites), *controls], comparisons)
    for experiment in run_plan.experiments:
        problems += experiment(run_plan).problems()
    return replace(run_plan, problems=problems)


def _private_files(settings: Settings, participants: Participants) -> list[Path]:
    files = [
        *settings.report_paths,
        *participants.private_files,
        settings.config_path,
        settings.store_directory,
    ]
    return list(filter(None, files))


def _problems_of(draft: Plan, study: Study) -> Problems:
    settings, loaded = draft.settings, draft.loaded
    problems = Problems([*draft.participants.problems, *loaded.problems])
    if settings.only and not loaded.problems:
        problems += case_ids.unknown([*loaded.suites, *draft.selection.earlier], settings.only)
    problems += study.conflicts(settings)
    problems += mistakes_in(draft.selection, settings, draft.participants)
    return problems


async def _baseline(draft: Plan, study: Study, cleanup: AsyncExitStack) -> Variant:
    suites = draft.selection.suites
    if draft.settings.baseline == "none":
        return without_skills(BASELINE, suites)
    if draft.settings.baseline_model:
        return replace(working_tree(suites), name=BASELINE)
    folder = cleanup.enter_context(ScratchDirectory())
    return Variant(BASELINE, await study.earlier_versions(suites, draft.loaded, folder))

"""From paths to a plan that is ready to run. Nothing is spent here."""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from itertools import zip_longest

from skill_lens_core.cache.forecast import Forecast, forecast
from skill_lens_core.cache.result_cache import ResultCache
from skill_lens_core.environment.scratch import ScratchDirectory
from skill_lens_core.environment.scripts import ScriptSandbox
from skill_lens_core.errors import Problems
from skill_lens_core.loading.suites import Loaded, Paths, ad_hoc, load_suites
from skill_lens_core.models.results import Outcome
from skill_lens_core.models.settings import Settings
from skill_lens_core.planning import case_ids
from skill_lens_core.planning.baselines import earlier_versions
from skill_lens_core.planning.catalogue import routing_suites, with_lists_where_needed
from skill_lens_core.planning.changes import keep_changed
from skill_lens_core.planning.earlier_catalogue import earlier_catalogue
from skill_lens_core.planning.early_stop import with_early_stop
from skill_lens_core.planning.participants import Participants
from skill_lens_core.planning.plan import (
    Baselines,
    Plan,
    Selection,
    make_plan,
    select,
    without_its_skills,
)
from skill_lens_core.planning.preflight import notices_from, preflight
from skill_lens_core.planning.script_setup import script_sandbox
from skill_lens_core.plugin.calling import call_hook
from skill_lens_core.plugin.protocols import Preflight
from skill_lens_core.store.store import Store


@dataclass(frozen=True, slots=True)
class Prepared:
    loaded: Loaded
    plan: Plan
    scripts: ScriptSandbox | None
    done: Sequence[Outcome | None] = ()
    """What shards have run already, in the order of the plan's items."""


async def prepare(
    paths: Paths,
    settings: Settings,
    cast: Participants,
    problems: Problems,
    cleanup: AsyncExitStack,
) -> Prepared:
    """Mistakes join `problems`."""
    loaded = await asyncio.to_thread(_load, paths, settings, cast)
    problems.extend(loaded.problems)
    if settings.route:
        with problems.collect():
            loaded.suites = routing_suites(loaded.suites, loaded.notices)
    if not cast.extra_evaluators:
        loaded.suites = [with_early_stop(suite, settings.decision_turns) for suite in loaded.suites]
    if settings.only and not loaded.problems:
        problems.extend(case_ids.unknown(loaded.suites, settings.only))
    selection = select(loaded.suites, settings)
    if settings.changed_since:
        with problems.collect():
            await keep_changed(selection, settings.changed_since, settings)
    ahead = Preflight(suites=selection.suites, private_places=loaded.private_places)
    if not cast.idle:
        await preflight(cast, ahead, settings, problems)
        loaded.notices += await notices_from(cast, selection.suites)
    baselines = {} if problems else await _baselines(selection, loaded, settings, cleanup)
    with_lists_where_needed(selection, baselines)
    plan = make_plan(selection, list(cast.runners) or ["none"], settings.repeat, baselines)
    scripts = None if cast.idle else script_sandbox(plan, ahead.private_places, settings, problems)
    return Prepared(loaded, plan, scripts)


async def consult_store(
    prepared: Prepared, settings: Settings, cast: Participants, store: Store | None
) -> tuple[ResultCache, Forecast]:
    """Only those with work to do are connected, so an unchanged suite imports no framework."""
    items = prepared.plan.items
    judged = any(item.case.needs_a_judge and not item.case.blocked for item in items)
    memory = await ResultCache.of(
        None if cast.idle else store, settings, prepared.loaded, cast, judged
    )
    left = [item for item, done in zip_longest(items, prepared.done) if done is None]
    ahead = forecast(left, cast, memory, fresh=settings.fresh)
    busy: list[object] = [cast.runners[name] for name in {item.id.runner for item in ahead.to_run}]
    busy += [cast.judge] if any(item.case.needs_a_judge for item in ahead.to_run) else []
    problems = Problems()
    for member in busy:
        with problems.collect():
            await call_hook(member, "connect")
    problems.raise_any()
    return memory, ahead


def _load(paths: Paths, settings: Settings, cast: Participants) -> Loaded:
    private = [
        *settings.report_paths,
        *cast.private_files,
        settings.config_path,
        settings.store_directory,
    ]
    loaded = load_suites(paths, evals=settings.evals, private=filter(None, private))
    if settings.tasks and not loaded.problems:
        with loaded.problems.collect():
            loaded.suites = ad_hoc(loaded.suites, settings.tasks)
    return loaded


async def _baselines(
    selection: Selection, loaded: Loaded, settings: Settings, cleanup: AsyncExitStack
) -> Baselines:
    if settings.baseline_kind != "previous":
        return {s.label: without_its_skills(s) for s in selection.suites if settings.baseline_kind}
    scratch = cleanup.enter_context(ScratchDirectory())
    ref = settings.baseline_ref
    if settings.route:
        return await earlier_catalogue(selection.suites, loaded, ref, scratch)
    return await earlier_versions(selection.suites, ref, loaded.private_files, scratch)

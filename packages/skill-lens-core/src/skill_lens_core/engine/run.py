"""One run, from paths to outcomes."""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass

from skill_lens_core.agent.calling import call_hook
from skill_lens_core.agent.protocols import Preflight
from skill_lens_core.agent.spend import Spend
from skill_lens_core.engine.baselines import earlier_versions
from skill_lens_core.engine.cast import Cast, is_scripted, no_runner_named
from skill_lens_core.engine.execute import Executor, OnOutcome
from skill_lens_core.engine.plan import (
    Baselines,
    Plan,
    Selection,
    make_plan,
    select,
    without_its_skills,
)
from skill_lens_core.engine.preflight import preflight
from skill_lens_core.engine.script_setup import script_sandbox
from skill_lens_core.errors import Problem, Problems
from skill_lens_core.loading.suites import Loaded, Paths, ad_hoc, load_suites
from skill_lens_core.models.report import ProductInfo, ScriptStatus
from skill_lens_core.models.results import ItemId, Outcome
from skill_lens_core.models.settings import Settings
from skill_lens_core.sandbox.workspace import ScratchDirectory

OnPlan = Callable[[str], object]


@dataclass(frozen=True, slots=True, kw_only=True)
class FinishedRun:
    settings: Settings
    plan: Plan
    outcomes: list[Outcome]
    not_run: list[ItemId]
    spend: Spend
    notices: list[Problem]
    scripted_runners: list[str]
    scripted_judge: bool
    scripts: ScriptStatus | None
    products: list[ProductInfo]


async def run(
    paths: Paths,
    settings: Settings,
    cast: Cast,
    problems: Problems,
    on_plan: OnPlan | None,
    on_outcome: OnOutcome | None,
) -> FinishedRun:
    """`problems` holds the mistakes found so far, to be raised along with any found here."""
    async with AsyncExitStack() as cleanup:
        cleanup.push_async_callback(cast.aclose)
        loaded = await asyncio.to_thread(_load, paths, settings, cast)
        problems.extend(loaded.problems)
        selection = select(loaded.suites, settings)
        ahead = Preflight(suites=selection.suites, private_places=loaded.private_places)
        await preflight(cast, ahead, settings, problems)
        baselines = {} if problems else await _baselines(selection, loaded, settings, cleanup)
        plan = make_plan(selection, list(cast.runners) or ["none"], settings.repeat, baselines)
        scripts = script_sandbox(plan, ahead.private_places, settings, problems)
        if on_plan and not problems and not (cast.runners and _all_scripted(cast)):
            on_plan(str(plan))
        if cast.complete and not cast.runners:
            problems.append(await no_runner_named(settings))
        problems.raise_any()

        executor = Executor(cast, settings, scripts)
        results = await executor.run(plan.items, on_outcome)
        products = [await call_hook(member, "product_info") for member in cast.members]
    return FinishedRun(
        settings=settings,
        plan=plan,
        outcomes=[outcome for outcome in results if outcome is not None],
        not_run=[item.id for item, done in zip(plan.items, results, strict=True) if done is None],
        spend=executor.spend,
        notices=loaded.notices,
        scripted_runners=[name for name, runner in cast.runners.items() if is_scripted(runner)],
        scripted_judge=is_scripted(cast.judge)
        and any(item.case.needs_a_judge for item in plan.items),
        scripts=scripts.status if scripts else None,
        products=list({product.name: product for product in products if product}.values()),
    )


def _all_scripted(cast: Cast) -> bool:
    return all(map(is_scripted, filter(None, (*cast.runners.values(), cast.judge))))


def _load(paths: Paths, settings: Settings, cast: Cast) -> Loaded:
    private = [*settings.report_paths, *cast.private_files, settings.config_path]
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
    return await earlier_versions(selection.suites, ref, loaded.private_files, scratch)

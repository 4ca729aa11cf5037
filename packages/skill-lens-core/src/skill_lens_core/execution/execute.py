"""The second step of a run: play and grade a plan's items, and then its experiments'."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass

from skill_lens_core.cache.forecast import Forecast, forecast
from skill_lens_core.cache.result_cache import ResultCache
from skill_lens_core.cache.store_experiment import StoreExperiment
from skill_lens_core.execution.batch import Batch, OnOutcome
from skill_lens_core.execution.executor import Executor
from skill_lens_core.execution.item import ItemRunner
from skill_lens_core.execution.progress import Progress
from skill_lens_core.execution.results import KnownResults, Results
from skill_lens_core.execution.sources import diffs_of, prompts_of, quoter
from skill_lens_core.models.report import ProductInfo, ScriptStatus
from skill_lens_core.models.results import Outcome
from skill_lens_core.models.shelf import Shelf
from skill_lens_core.planning.experiment import Advice, Experiment
from skill_lens_core.planning.plan import Plan
from skill_lens_core.store.store import Store


@dataclass(frozen=True, slots=True, kw_only=True)
class Listeners:
    """Callbacks for whoever shows a run as it goes."""

    on_plan: Callable[[str], object] | None = None
    on_start: Callable[[Progress], object] | None = None
    on_outcome: OnOutcome | None = None
    on_interrupt: Callable[[Results], object] | None = None
    """Given the results so far, before the interrupt is raised again."""


async def execute(
    plan: Plan,
    executor: Executor,
    *,
    store: Store | None = None,
    known: KnownResults | None = None,
    listeners: Listeners | None = None,
    shelf: Shelf | None = None,
) -> Results:
    """Do all of a run's paid work, on an executor that has been started."""
    known, listeners = known or KnownResults(), listeners or Listeners()
    images = await executor.image_digests(listeners.on_plan)
    cache = ResultCache(plan, store, executor.agent_keys, images, executor.file_digests)
    item_runner = ItemRunner(plan, executor, cache)
    item_runner.spend.add(known.spent_usd)
    item_runner.spend.unpriced = known.unpriced
    first_batch = Batch(plan.items, item_runner, listeners.on_outcome, shelf, known.outcomes)
    experiments = [experiment(plan) for experiment in plan.experiments]
    for experiment in experiments:
        if isinstance(experiment, StoreExperiment):
            experiment.cache = cache

    ahead = forecast(first_batch.unfinished, plan, cache)
    await executor.connect(ahead.targets, judge=ahead.needs_a_judge)
    if listeners.on_plan and (plan.settings.dry_run or executor.may_spend):
        listeners.on_plan(_announcement(ahead, executor, experiments))
    if plan.settings.dry_run:
        return await _results(first_batch, item_runner, known, experiments=[])
    if listeners.on_start:
        progress = Progress(
            len(first_batch.unfinished), len(ahead.to_run), item_runner.spend, item_runner.runs
        )
        listeners.on_start(progress)

    try:
        await first_batch.run()
        # An experiment needs every planned outcome, so a shard leaves them to the merge.
        if plan.slice is None:
            for index, experiment in enumerate(experiments):
                finished, earlier = first_batch.finished, experiments[:index]
                if isinstance(experiment, Advice):
                    await _run_advice(experiment, earlier, finished, item_runner, listeners)
                else:
                    await _run_experiment(experiment, finished, item_runner, listeners)
    except (asyncio.CancelledError, KeyboardInterrupt):
        if listeners.on_interrupt:
            so_far = await _results(first_batch, item_runner, known, experiments, interrupted=True)
            listeners.on_interrupt(so_far)
        raise
    cache.prune()
    return await _results(first_batch, item_runner, known, experiments)


async def _run_experiment(
    experiment: Experiment,
    planned_outcomes: Sequence[Outcome],
    item_runner: ItemRunner,
    listeners: Listeners,
) -> None:
    on_outcome = listeners.on_outcome if experiment.shows_its_runs else None
    with closing(experiment):
        while items := experiment.next_batch(planned_outcomes):
            batch = Batch(items, item_runner, on_outcome)
            try:
                await batch.run()
            finally:
                experiment.record(batch.outcomes)


async def _run_advice(
    advice: Advice,
    earlier: Sequence[Experiment],
    planned_outcomes: Sequence[Outcome],
    item_runner: ItemRunner,
    listeners: Listeners,
) -> None:
    unpriced = item_runner.spend.unpriced
    try:
        advice.start(earlier, planned_outcomes)
        await _run_experiment(advice, planned_outcomes, item_runner, listeners)
    except Exception as error:
        advice.fail(error)
    finally:
        # A cost that is unknown fails the gate under a ceiling. Its outcome still has the note.
        item_runner.spend.unpriced = unpriced


def _announcement(ahead: Forecast, executor: Executor, experiments: Sequence[Experiment]) -> str:
    """The plan as text: its size, what will run and why, and about what it will cost."""
    details = [
        *ahead.lines(),
        *(experiment.announcement() for experiment in experiments),
        *(str(notice) for notice in executor.notices if notice.topic == "runner"),
    ]
    return "\n  ".join([str(executor.plan), *filter(None, details)])


async def _results(
    first_batch: Batch,
    item_runner: ItemRunner,
    known: KnownResults,
    experiments: Sequence[Experiment],
    *,
    interrupted: bool = False,
) -> Results:
    plan, executor = item_runner.plan, item_runner.executor
    products = await executor.products()
    scripts = executor.scripts.status if executor.scripts else None
    diffs = await diffs_of(plan.whole, item_runner.denied_texts)
    if known.safe_diffs is not None:
        diffs = [diff for diff in diffs if diff in known.safe_diffs]
    for experiment in experiments:
        await experiment.mask(quoter(plan.whole, item_runner.denied_texts, known.safe_diffs))
    return Results(
        outcomes=first_batch.finished,
        not_run=[item.id for item in first_batch.unfinished],
        experiments=experiments,
        spend=item_runner.spend,
        cases=await prompts_of(plan, item_runner.denied_texts, known.cases),
        skill_diffs=diffs,
        agent_keys=executor.agent_keys,
        scripts=ScriptStatus.weakest([scripts, known.scripts]),
        products=ProductInfo.fullest([*known.products, *products]),
        notices=executor.notices,
        grades_reused=known.grades_reused + item_runner.grades_reused,
        interrupted=interrupted,
    )

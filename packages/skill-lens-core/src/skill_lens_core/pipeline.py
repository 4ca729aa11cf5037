"""One run, from paths to its report: plan, execute, conclude."""

import time
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace as evolve

from msgspec.structs import replace

from skill_lens_core.conclusion.conclude import conclude, notices_of
from skill_lens_core.edit_loop.failed import settings_for_the_failed
from skill_lens_core.environment.scratch import clear_leftovers
from skill_lens_core.errors import Problem, Problems
from skill_lens_core.execution.execute import Listeners, execute
from skill_lens_core.execution.executor import Executor, IdleExecutor
from skill_lens_core.execution.local import LocalExecutor
from skill_lens_core.execution.redaction import masked_errors, masked_notices
from skill_lens_core.execution.results import Results
from skill_lens_core.experiments.studies import study_for
from skill_lens_core.git.tracking import tracked_store_problem
from skill_lens_core.history.recorder import Recorder
from skill_lens_core.loading.suites import Paths
from skill_lens_core.models.report import RunReport
from skill_lens_core.models.settings import Settings
from skill_lens_core.models.shelf import Shelf
from skill_lens_core.planner import plan
from skill_lens_core.planning.participants import Participants, no_runner_named
from skill_lens_core.planning.plan import Plan
from skill_lens_core.planning.study import Study
from skill_lens_core.shards.merge import known_results, require_the_same_agents
from skill_lens_core.shards.reading import ShardReport, has_work_left
from skill_lens_core.shards.split import slice_of
from skill_lens_core.store.store import Store

OnInterrupt = Callable[[RunReport], object]


async def run(
    paths: Paths,
    settings: Settings,
    participants: Participants,
    listeners: Listeners,
    *,
    on_interrupt: OnInterrupt | None = None,
    shelf: Shelf | None = None,
    shards: Sequence[ShardReport] = (),
    study: Study | None = None,
) -> RunReport:
    """Run the evals under `paths`, or merge `shards`. Raises UserError for a user's mistake."""
    try:
        with masked_errors(participants):
            async with AsyncExitStack() as cleanup:
                study = study or study_for(settings)
                planned = await plan(paths, settings, participants, study, cleanup)
                report = await _execute_and_conclude(
                    planned, study, listeners, on_interrupt, shelf, shards, cleanup
                )
    finally:
        close_failures = await participants.aclose()
    notices = masked_notices(notices_of(close_failures), participants.secrets)
    return replace(report, notices=[*report.notices, *notices])


async def _execute_and_conclude(
    planned: Plan,
    study: Study,
    listeners: Listeners,
    on_interrupt: OnInterrupt | None,
    shelf: Shelf | None,
    shards: Sequence[ShardReport],
    cleanup: AsyncExitStack,
) -> RunReport:
    settings = planned.settings
    if settings.failed and not planned.problems:
        planned = await _narrowed_to_the_failed(planned, planned.participants, listeners, cleanup)
        settings = planned.settings
    if settings.shard:
        planned = slice_of(planned, settings.shard)
    executor = _executor_for(planned, shards)
    await _refuse_mistakes(planned, executor, listeners)
    known = known_results(planned, shards)

    # Execute.
    clear_leftovers()
    await executor.start(cleanup)
    require_the_same_agents(executor.agent_keys, shards)
    store = await _open_store(planned, executor.notices, cleanup)
    if store and (settings.only or settings.case or settings.tags):
        store.pins.guard(since=time.time() - settings.max_age)
    recorder = None
    if store and study.is_recorded and not settings.dry_run:
        recorder = Recorder(planned, store, executor.file_digests, is_merge=bool(shards))
        cleanup.push_async_callback(recorder.checkouts.aclose)

    def report_so_far(results: Results) -> None:
        partial = _stored(conclude(planned, results), recorder)
        if on_interrupt:
            on_interrupt(partial)

    listeners = evolve(listeners, on_interrupt=report_so_far)
    results = await execute(
        planned, executor, store=store, known=known, listeners=listeners, shelf=shelf
    )

    # Conclude.
    report = conclude(planned, results)
    if recorder:
        await recorder.checkouts.finish()
    return _stored(report, recorder)


async def _narrowed_to_the_failed(
    whole: Plan, participants: Participants, listeners: Listeners, cleanup: AsyncExitStack
) -> Plan:
    """Plan again, as `--only` would for each failed case."""
    settings, notices = await settings_for_the_failed(whole)
    planned = whole
    if settings is not whole.settings:
        planned = await plan(
            whole.loaded.roots, settings, participants, study_for(settings), cleanup
        )
    planned.loaded.notices += notices
    if listeners.on_plan:
        listeners.on_plan(str(notices[0]))
    return planned


def _executor_for(planned: Plan, shards: Sequence[ShardReport]) -> Executor:
    if shards and not has_work_left(shards, planned.settings):
        return IdleExecutor(planned)
    if planned.settings.cluster:
        # Imported late: Dask is optional, and slow to import.
        from skill_lens_core.execution.cluster.executor import ClusterExecutor

        return ClusterExecutor(planned)
    return LocalExecutor(planned)


async def _refuse_mistakes(planned: Plan, executor: Executor, listeners: Listeners) -> None:
    """Raise the plan's mistakes and the executor's together, before any spend."""
    problems = Problems([*planned.problems, *await executor.preflight()])
    if planned.participants.complete and not planned.participants.targets:
        if listeners.on_plan and not problems:
            listeners.on_plan(str(planned))
        problems.append(await no_runner_named(planned.settings))
    problems.raise_any()


async def _open_store(
    planned: Plan, notices: list[Problem], cleanup: AsyncExitStack
) -> Store | None:
    if (directory := planned.settings.store_directory) is None:
        return None
    if problem := await tracked_store_problem(directory):
        notices.append(problem)
        return None
    return cleanup.enter_context(Store(directory, planned.participants.secrets))


def _stored(report: RunReport, recorder: Recorder | None) -> RunReport:
    """Keep the run for `report` and `history`, and add what the store has to say of it."""
    if recorder is None:
        return report
    notices = recorder.record(report)
    return replace(report, notices=[*notices_of(notices), *report.notices])

"""One run, from paths to its report."""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING

from msgspec.structs import replace

from skill_lens_core.cache.confirmation_keys import purposes
from skill_lens_core.cache.result_cache import ResultCache
from skill_lens_core.comparison.conclude import conclude, notices_of
from skill_lens_core.environment.scratch import clear_leftovers
from skill_lens_core.errors import Problems, UserError
from skill_lens_core.execution.batch import Batch, OnOutcome
from skill_lens_core.execution.finished import FinishedRun
from skill_lens_core.execution.item import ItemRunner
from skill_lens_core.execution.progress import Progress
from skill_lens_core.execution.redaction import masked_error, masked_notices, masked_report
from skill_lens_core.execution.sources import diffs_of, prompts_of
from skill_lens_core.experiments.confirmation import Confirmer, extra_runs, too_small
from skill_lens_core.experiments.routing_control import run_controls
from skill_lens_core.experiments.routing_figures import with_routing
from skill_lens_core.loading.suites import Paths
from skill_lens_core.models.report import RunReport
from skill_lens_core.models.routing import Control
from skill_lens_core.models.settings import Settings
from skill_lens_core.models.shelf import Shelf
from skill_lens_core.planning.participants import Participants, is_scripted, no_runner_named
from skill_lens_core.planning.plan import Plan
from skill_lens_core.planning.prepare import Prepared, consult_store, prepare
from skill_lens_core.reporters.headline import headline
from skill_lens_core.store.store import Store

if TYPE_CHECKING:
    from skill_lens_core.execution.cluster.remote import Cluster

# So that a store in a CI cache does not grow for ever, with room for runs with another `max_age`.
_KEPT_AT_LEAST_SECONDS = 30 * 86_400


@dataclass(frozen=True, slots=True)
class Listeners:
    on_plan: Callable[[str], object] | None = None
    on_outcome: OnOutcome | None = None
    on_interrupt: Callable[[RunReport], object] | None = None
    on_start: Callable[[Progress], object] | None = None


class Session:
    def __init__(
        self,
        settings: Settings,
        cast: Participants,
        listeners: Listeners,
        shelf: Shelf | None = None,
    ) -> None:
        self._shelf = shelf
        self._settings, self._cast, self._listeners = settings, cast, listeners
        self._store: Store | None = None
        self._controls: list[Control] = []
        self._confirmer: Confirmer | None = None
        self._grades_reused_to_confirm = 0
        self._cluster: Cluster | None = None
        if settings.cluster and not cast.idle:
            from skill_lens_core.execution.cluster import remote

            self._cluster = remote.Cluster(cast)
            self._cast = self._cluster.cast

    async def run(self, paths: Paths, problems: Problems) -> RunReport:
        """`problems` holds the mistakes found so far, to be raised along with any found here."""
        try:
            report = await self._run(paths, problems)
        except UserError as error:
            raise masked_error(error, self._cast.secrets) from None
        finally:
            unclosed = await self._cast.aclose()
        notices = masked_notices(notices_of(unclosed), self._cast.secrets)
        return replace(report, notices=[*report.notices, *notices])

    async def _run(self, paths: Paths, problems: Problems) -> RunReport:
        async with AsyncExitStack() as cleanup:
            prepared = await self._prepare(paths, problems, cleanup)
            settings, cast = self._settings, self._cast
            clear_leftovers()
            if self._cluster:
                await self._cluster.open(prepared, settings, cleanup)
            if directory := settings.store_directory:
                self._store = cleanup.enter_context(Store(directory, cast.secrets))
            memory, ahead = await consult_store(prepared, settings, cast, self._store)
            if self._listeners.on_plan and (settings.dry_run or _may_spend(cast)):
                lines = [str(prepared.plan), *ahead.describe(cast, memory)]
                if most := extra_runs(prepared.plan, settings):
                    lines.append(f"  then up to {most:,} more runs, to confirm any difference")
                lines += [f"  {n}" for n in prepared.loaded.notices if n.topic == "runner"]
                self._listeners.on_plan("\n".join(lines))
            runner = self._item_runner(prepared, memory)
            batch = Batch(
                prepared.plan.items,
                runner,
                memory,
                settings,
                self._listeners.on_outcome,
                self._shelf,
            )
            batch.outcomes[: len(prepared.done)] = prepared.done
            if settings.dry_run:
                finished = await self._finished(prepared, batch, runner, interrupted=False)
                return self._concluded(finished)
            if on_start := self._listeners.on_start:
                left = batch.outcomes.count(None)
                on_start(Progress(left, len(ahead.to_run), runner.spend, runner.runs))
            try:
                await batch.run()
                await self._follow_up(prepared.plan, batch, runner, memory)
            except (asyncio.CancelledError, KeyboardInterrupt):
                partial = self._reported(
                    await self._finished(prepared, batch, runner, interrupted=True)
                )
                if self._listeners.on_interrupt:
                    self._listeners.on_interrupt(partial)
                raise
            if self._store:
                self._store.prune(memory.started - max(settings.max_age, _KEPT_AT_LEAST_SECONDS))
            return self._reported(await self._finished(prepared, batch, runner, interrupted=False))

    async def _prepare(self, paths: Paths, problems: Problems, cleanup: AsyncExitStack) -> Prepared:
        prepared = await prepare(paths, self._settings, self._cast, problems, cleanup)
        await self._refuse_mistakes(prepared, problems)
        return prepared

    def _item_runner(self, prepared: Prepared, memory: ResultCache) -> ItemRunner:
        if self._cluster:
            return self._cluster.item_runner(self._settings, prepared, memory)
        return ItemRunner(self._cast, self._settings, prepared.scripts, memory)

    async def _follow_up(
        self, plan: Plan, planned: Batch, runner: ItemRunner, memory: ResultCache
    ) -> None:
        if self._settings.route:
            self._controls = await run_controls(planned, runner, self._settings.decision_turns)
        await self._confirm(plan, planned, runner, memory)

    async def _confirm(
        self, plan: Plan, planned: Batch, runner: ItemRunner, memory: ResultCache
    ) -> None:
        if extra_runs(plan, self._settings) is None:
            return
        outcomes = [outcome for outcome in planned.outcomes if outcome]
        stored_as = purposes(plan.items, self._cast, memory)
        self._confirmer = confirmer = Confirmer(plan, outcomes, self._settings, stored_as)
        while items := confirmer.next_batch():
            batch = Batch(items, runner, memory, self._settings, self._listeners.on_outcome)
            try:
                await batch.run()
            finally:
                confirmer.record(batch.outcomes)
                self._grades_reused_to_confirm += batch.grades_reused

    async def _refuse_mistakes(self, prepared: Prepared, problems: Problems) -> None:
        problems.extend(too_small(prepared.plan, self._settings))
        if self._cast.complete and not self._cast.runners:
            if self._listeners.on_plan and not problems:
                self._listeners.on_plan(str(prepared.plan))
            problems.append(await no_runner_named(self._settings))
        problems.raise_any()

    async def _finished(
        self, prepared: Prepared, batch: Batch, runner: ItemRunner, *, interrupted: bool
    ) -> FinishedRun:
        cast, done = self._cast, zip(batch.items, batch.outcomes, strict=True)
        confirmer = self._confirmer
        products, undescribed = await cast.call_all("product_info")
        return FinishedRun(
            settings=self._settings,
            plan=prepared.plan,
            cases=await prompts_of(prepared.plan, runner.secrets),
            skill_diffs=await diffs_of(prepared.plan, runner.secrets),
            outcomes=[outcome for outcome in batch.outcomes if outcome is not None],
            not_run=[item.id for item, outcome in done if outcome is None],
            confirmation=confirmer.result(interrupted=interrupted) if confirmer else None,
            spend=runner.spend,
            notices=[*prepared.loaded.notices, *undescribed],
            scripted_runners=[name for name, member in cast.runners.items() if is_scripted(member)],
            scripted_judge=is_scripted(cast.judge)
            and any(i.case.needs_a_judge for i in batch.items),
            scripts=prepared.scripts.status if prepared.scripts else None,
            products=list({product.name: product for product in products if product}.values()),
            grades_reused=batch.grades_reused + self._grades_reused_to_confirm,
            interrupted=interrupted,
        )

    def _concluded(self, finished: FinishedRun) -> RunReport:
        report = conclude(finished)
        report = replace(report, headline=headline(report))
        if self._settings.route and not self._settings.dry_run:
            report = with_routing(report, finished.plan.items, self._controls)
        return masked_report(report, self._cast.secrets)

    def _reported(self, finished: FinishedRun) -> RunReport:
        report = self._concluded(finished)
        if self._store is None:
            return report
        self._store.keep_report(report)
        return replace(report, notices=[*notices_of(self._store.notices), *report.notices])


def _may_spend(cast: Participants) -> bool:
    payers = filter(None, (*cast.runners.values(), cast.judge))
    return not cast.idle and not all(map(is_scripted, payers))

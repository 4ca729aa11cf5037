"""Run work items concurrently, and return their outcomes in plan order."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, ExitStack

from msgspec.structs import replace

from skill_lens_core.agent.meter import Meter
from skill_lens_core.agent.pacing import Pacer
from skill_lens_core.agent.protocols import RunContext
from skill_lens_core.agent.spend import CeilingReached, Spend
from skill_lens_core.engine.cast import Cast, why_blocked
from skill_lens_core.engine.panel import Panel
from skill_lens_core.engine.plan import WorkItem
from skill_lens_core.engine.scoring import NO_CHECKS, grade, outcome_of
from skill_lens_core.engine.sessions import play
from skill_lens_core.guards.deny import masked
from skill_lens_core.models.results import Outcome, RunResult
from skill_lens_core.models.settings import Settings
from skill_lens_core.sandbox.files import Refused
from skill_lens_core.sandbox.scripts import ScriptSandbox
from skill_lens_core.sandbox.workspace import ScratchDirectory, Workspace

OnOutcome = Callable[[Outcome], object]
_SLOW_ALONE_SETTLES_IT = 3


class Executor:
    """Holds a run's pace and spend, so that several batches share one ceiling."""

    def __init__(self, cast: Cast, settings: Settings, scripts: ScriptSandbox | None) -> None:
        self.spend = Spend(settings.max_spend_usd)
        self._pacer = Pacer(settings.concurrency, cast.most_at_once)
        self._cast, self._settings, self._scripts = cast, settings, scripts
        self._panel = Panel(cast, settings, scripts)

    async def run(
        self, items: Sequence[WorkItem], on_outcome: OnOutcome | None = None
    ) -> list[Outcome | None]:
        """None stands for an item that the spend ceiling stopped."""
        outcomes: list[Outcome | None] = [None] * len(items)
        pending, maybe_queued = enumerate(items), {}

        def finish(index: int, outcome: Outcome | None) -> None:
            outcomes[index] = outcome
            if outcome is not None and on_outcome is not None:
                on_outcome(outcome)

        async def work() -> None:
            for index, item in pending:
                outcome = await self._run_item(item)
                if outcome and len(items) > 1 and self._may_have_queued(outcome):
                    maybe_queued[index] = outcome
                else:
                    finish(index, outcome)
                # A runner that never waits must not keep an interrupt waiting.
                await asyncio.sleep(0)

        try:
            async with asyncio.TaskGroup() as workers:
                for _ in range(min(len(items), self._pacer.tuner.ceiling)):
                    workers.create_task(work())
        except ExceptionGroup as group:
            raise group.exceptions[0] from group.exceptions[0].__cause__
        slow_alone = 0
        for index, outcome in sorted(maybe_queued.items()):
            if slow_alone < _SLOW_ALONE_SETTLES_IT:
                outcome = await self._again_alone(items[index], outcome)
                slow_alone = slow_alone + 1 if outcome.status != "passed" else 0
            finish(index, outcome)
        return outcomes

    def _may_have_queued(self, outcome: Outcome) -> bool:
        """On a user's own server, concurrency that we chose can be all that made a case slow."""
        if outcome.status != "failed" or self._settings.concurrency != "auto":
            return False
        failed = [
            check.id for score in outcome.scores for check in score.checks if not check.passed
        ]
        return failed == ["max_latency_ms"] and bool(self._settings.base_url)

    async def _again_alone(self, item: WorkItem, first: Outcome) -> Outcome:
        if (again := await self._run_item(item)) is None:
            return first
        discarded = first.cost_usd + first.retry_cost_usd + sum(s.cost_usd for s in first.scores)
        return replace(again, retry_cost_usd=again.retry_cost_usd + discarded)

    async def _run_item(self, item: WorkItem) -> Outcome | None:
        if reason := why_blocked(item, self._cast.runners[item.id.runner]):
            return outcome_of(item.id, RunResult(error=f"blocked: {reason}"))
        if not item.case.has_checks and not self._cast.extra_evaluators:
            return outcome_of(item.id, RunResult(error=NO_CHECKS))
        meter = Meter(self.spend, self._pacer)
        try:
            async with meter.item(item.id.runner):
                outcome = await self._in_workspace(item, meter)
                notes = (outcome.cost_note, *(score.cost_note for score in outcome.scores))
                self.spend.unpriced = self.spend.unpriced or next(filter(None, notes), "")
        except CeilingReached:
            return None
        return outcome

    async def _in_workspace(self, item: WorkItem, meter: Meter) -> Outcome:
        if item.case.needs_a_judge and (reason := getattr(self._cast.judge, "unreachable", "")):
            return outcome_of(item.id, RunResult(error=f"judge: {reason}"))
        if item.case.workspace is None:
            return await self._play_and_grade(item, None, meter)
        with ExitStack() as cleanup:
            try:
                workspace = Workspace(cleanup.enter_context(ScratchDirectory()), self._settings)
                workspace.fill(item.case)
            except (OSError, Refused) as error:
                failure = f"the workspace could not be set up: {error}"
                return outcome_of(item.id, RunResult(error=failure))
            outcome = await self._play_and_grade(item, workspace, meter)
            if not self._settings.keep_workspace:
                return outcome
            cleanup.pop_all()
            return replace(outcome, workspace=workspace.root)

    async def _play_and_grade(
        self, item: WorkItem, workspace: Workspace | None, meter: Meter
    ) -> Outcome:
        runner = self._cast.runners[item.id.runner]
        async with AsyncExitStack() as cleanup:
            context = RunContext(
                item=item.id,
                settings=self._settings,
                workspace=workspace,
                meter=meter,
                cleanup=cleanup,
                guards=self._panel.watch(item.case, workspace.root if workspace else None),
            )
            result = await play(item, runner, context, self._scripts)
        scores = []
        if result.error is None:
            result = replace(result, workspace=workspace.root if workspace else None)
            scores = await grade(self._panel.evaluators(item.case), item.case, result, meter)
        outcome = outcome_of(item.id, result, scores)
        return await masked(outcome, result, item.case.guards) if item.case.guards else outcome

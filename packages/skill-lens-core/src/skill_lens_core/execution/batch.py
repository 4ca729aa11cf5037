"""Run a batch of work items concurrently."""

import asyncio
from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from skill_lens_core.cache.result_cache import CacheUse, ResultCache
from skill_lens_core.execution.item import ItemRunner
from skill_lens_core.models.results import Outcome
from skill_lens_core.models.settings import Settings
from skill_lens_core.models.shelf import Shelf
from skill_lens_core.planning.plan import WorkItem

OnOutcome = Callable[[Outcome], object]
_SLOW_ALONE_SETTLES_IT = 3


class Batch:
    """`outcomes` is in the order of `items`, with None for each that has not finished."""

    def __init__(
        self,
        items: Sequence[WorkItem],
        runner: ItemRunner,
        memory: ResultCache,
        settings: Settings,
        on_outcome: OnOutcome | None = None,
        shelf: Shelf | None = None,
    ) -> None:
        self.items = items
        self.outcomes: list[Outcome | None] = [None] * len(items)
        self._runner, self._memory, self._settings = runner, memory, settings
        self._on_outcome, self._shelf = on_outcome, shelf
        self._cache_uses: dict[int, CacheUse] = {}
        self._maybe_queued: list[int] = []

    @property
    def grades_reused(self) -> int:
        return sum(cache_use.grades for cache_use in self._cache_uses.values())

    async def run(self) -> list[Outcome | None]:
        await self._run_all([i for i, done in enumerate(self.outcomes) if done is None])
        await self._run_all(
            [i for i, taken in self._cache_uses.items() if self._memory.is_stale(taken)]
        )
        await self._run_queued_alone()
        return self.outcomes

    async def _run_all(self, indexes: Sequence[int]) -> None:
        async def work(pending: Iterable[int]) -> None:
            for index in pending:
                outcome = self.outcomes[index] = await self._run_one(index)
                if outcome and self._may_have_queued(outcome):
                    self._maybe_queued.append(index)
                elif outcome and self._on_outcome:
                    self._on_outcome(outcome)
                # A runner that never waits must not keep an interrupt waiting.
                await asyncio.sleep(0)

        pending = iter(indexes)
        try:
            async with asyncio.TaskGroup() as workers:
                for _ in range(min(len(indexes), self._runner.pacer.tuner.ceiling)):
                    workers.create_task(work(pending))
        except ExceptionGroup as group:
            raise group.exceptions[0] from group.exceptions[0].__cause__

    async def _run_one(self, index: int, *, reuse: bool = True) -> Outcome | None:
        self._cache_uses.pop(index, None)
        self._runner.runs.started += 1
        with self._memory.lending_to(self.items[index]) as cache_use:
            outcome = await self._runner.run(self.items[index], cache_use, reuse=reuse)
        self._runner.runs.finished += 1
        if cache_use.models:
            self._cache_uses[index] = cache_use
        return self._shelf.put(outcome) if outcome and self._shelf else outcome

    def _may_have_queued(self, outcome: Outcome) -> bool:
        """On a user's own server, concurrency that we chose can be all that made a case slow."""
        if outcome.status != "failed" or outcome.age_seconds is not None or len(self.items) == 1:
            return False
        failed = [
            check.id for score in outcome.scores for check in score.checks if not check.passed
        ]
        ours = self._settings.concurrency == "auto" and bool(self._settings.base_url)
        return ours and failed == ["max_latency_ms"]

    async def _run_queued_alone(self) -> None:
        slow_alone = 0
        for index in sorted(self._maybe_queued):
            first = self.outcomes[index]
            if first and slow_alone < _SLOW_ALONE_SETTLES_IT:
                if again := await self._run_one(index, reuse=False):
                    discarded = (
                        first.cost_usd
                        + first.retry_cost_usd
                        + sum(s.cost_usd for s in first.scores)
                    )
                    self.outcomes[index] = replace(
                        again, retry_cost_usd=again.retry_cost_usd + discarded
                    )
                slow_alone = 0 if again and again.status == "passed" else slow_alone + 1
            if self._on_outcome and (outcome := self.outcomes[index]):
                self._on_outcome(outcome)

"""One shard: its planned runs, and nothing that only the whole run can decide."""

import os
from collections.abc import Iterator
from contextlib import AsyncExitStack
from dataclasses import replace as evolve

from msgspec.structs import replace

from skill_lens_core.cache.result_cache import ResultCache
from skill_lens_core.errors import Problems
from skill_lens_core.execution.batch import Batch
from skill_lens_core.execution.finished import FinishedRun
from skill_lens_core.execution.item import ItemRunner
from skill_lens_core.execution.sources import diffs_of
from skill_lens_core.loading.suites import Paths
from skill_lens_core.models.report import Gate, RunReport, Shard, Summary
from skill_lens_core.planning.plan import Plan
from skill_lens_core.planning.prepare import Prepared
from skill_lens_core.session import Session
from skill_lens_core.shards.design import design_of, flags_of
from skill_lens_core.shards.split import part_of
from skill_lens_core.text import count


class ShardSession(Session):
    async def _prepare(self, paths: Paths, problems: Problems, cleanup: AsyncExitStack) -> Prepared:
        prepared, settings = await super()._prepare(paths, problems, cleanup), self._settings
        index, total = map(int, str(settings.shard).split("/"))
        self._whole, own = prepared.plan, part_of(prepared.plan, index, total)
        self._shard = Shard(
            index=index,
            count=total,
            paths=list(map(os.fspath, prepared.loaded.roots)),
            flags=flags_of(settings),
            design=design_of(prepared, settings, self._cast),
        )
        share = len(own.items) / max(len(self._whole.items), 1)
        ceiling = settings.max_spend_usd and settings.max_spend_usd * share
        self._settings = settings.model_copy(update={"min_delta": None, "max_spend_usd": ceiling})
        return evolve(prepared, plan=own)

    def _item_runner(self, prepared: Prepared, memory: ResultCache) -> ItemRunner:
        self._shard = replace(self._shard, agents=agents_of(memory))
        return super()._item_runner(prepared, memory)

    async def _follow_up(
        self, plan: Plan, planned: Batch, runner: ItemRunner, memory: ResultCache
    ) -> None:
        """Control and confirmation runs depend on every shard, so `merge` makes them."""

    async def _finished(
        self, prepared: Prepared, batch: Batch, runner: ItemRunner, *, interrupted: bool
    ) -> FinishedRun:
        finished = await super()._finished(prepared, batch, runner, interrupted=interrupted)
        return evolve(finished, skill_diffs=await diffs_of(self._whole, runner.secrets))

    def _concluded(self, finished: FinishedRun) -> RunReport:
        report = replace(super()._concluded(finished), shard=self._shard)
        if report.interrupted or self._settings.dry_run:
            return report
        summary, name = report.summary, f"shard {self._settings.shard}"
        fatal = list(self._fails_the_whole(summary))
        waiting = f"this is {name}; `skill-lens merge` decides, from every shard's JSON report"
        gate = Gate(passed=False, exit_code=int(bool(fatal)), reasons=fatal or [waiting])
        passed = f"{summary.passed:,} of {count(summary.total, 'run')} passed"
        return replace(report, gate=gate, headline=f"{name} alone: {passed}")

    def _fails_the_whole(self, summary: Summary) -> Iterator[str]:
        planned = sum(item.id.arm == "candidate" for item in self._whole.items)
        lost, least = summary.total - summary.passed, self._settings.min_pass_rate
        if lost and (planned - lost) / planned < least:
            missed = f"{lost:,} of the whole run's {planned:,} did not pass"
            yield f"min_pass_rate of {least * 100:.6g}% is out of reach: {missed}"
        if self._settings.fail_on_error and summary.errored:
            yield f"{count(summary.errored, 'run')} errored"


def agents_of(memory: ResultCache) -> dict[str, str]:
    agents = {f"the agent behind {name}": agent for name, agent in memory.agents.items()}
    return agents | ({"the judge's model": memory.judge} if memory.judge else {})

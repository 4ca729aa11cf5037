"""The whole run, planned again, with the shards' outcomes as its planned runs."""

from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace

from msgspec.structs import astuple

from skill_lens_core.cache.result_cache import ResultCache
from skill_lens_core.errors import Problem, Problems
from skill_lens_core.execution.batch import Batch
from skill_lens_core.execution.finished import FinishedRun
from skill_lens_core.execution.item import ItemRunner
from skill_lens_core.execution.produced import Allowance
from skill_lens_core.loading.suites import Paths
from skill_lens_core.models.report import ProductInfo, ScriptStatus
from skill_lens_core.models.results import ItemId
from skill_lens_core.models.settings import Settings
from skill_lens_core.models.shelf import Shelf
from skill_lens_core.planning.participants import Participants
from skill_lens_core.planning.prepare import Prepared
from skill_lens_core.session import Listeners, Session
from skill_lens_core.shards.design import design_of, differences
from skill_lens_core.shards.part import agents_of
from skill_lens_core.shards.reading import ShardReport, has_work_left, other_agents
from skill_lens_core.shards.split import owners


class MergeSession(Session):
    def __init__(
        self,
        settings: Settings,
        cast: Participants,
        listeners: Listeners,
        shelf: Shelf | None,
        parts: Sequence[ShardReport],
    ) -> None:
        cast = replace(cast, idle=not has_work_left(parts, settings))
        super().__init__(settings, cast, listeners, shelf)
        self._parts, self._reports = parts, [part.report for part in parts]

    async def _prepare(self, paths: Paths, problems: Problems, cleanup: AsyncExitStack) -> Prepared:
        prepared, first = await super()._prepare(paths, problems, cleanup), self._parts[0]
        design = design_of(prepared, self._settings, self._cast)
        fix = "merge in a checkout of the same commit, with the same config"
        problems += first.unlike("this run", list(differences(design, first.shard.design)), fix)
        problems.raise_any()
        Problems(self._incomplete(prepared)).raise_any()
        outcomes = {_key(o): o for report in self._reports for o in report.outcomes}
        found, allowance = (outcomes.get(_key(i.id)) for i in prepared.plan.items), Allowance()
        return replace(prepared, done=[one and allowance.fitted(one) for one in found])

    def _incomplete(self, prepared: Prepared) -> Iterator[Problem]:
        owner = owners(prepared.plan, len(self._parts))
        due: list[list[object]] = [[] for _ in self._parts]
        for item in prepared.plan.items:
            due[owner[item.id.skill_name, item.id.case_name] - 1].append(_key(item.id))
        for part, own in zip(self._parts, due, strict=True):
            held = [*map(_key, part.report.outcomes), *map(_key, part.report.not_run)]
            if len(held) != len(own) or set(held) != set(own):
                yield part.problem("does not hold the runs that fall to it; run it again")

    def _item_runner(self, prepared: Prepared, memory: ResultCache) -> ItemRunner:
        problems, runner = Problems(), super()._item_runner(prepared, memory)
        for part in self._parts:
            unlike = other_agents(agents_of(memory), part.shard.agents)
            problems += part.unlike("this run", unlike, "confirming needs the same one")
            ceiling = part.report.spend_ceiling
            runner.spend.add(part.report.reuse.spent_usd)
            runner.spend.unpriced = runner.spend.unpriced or (ceiling.unpriced if ceiling else "")
        problems.raise_any()
        return runner

    async def _finished(
        self, prepared: Prepared, batch: Batch, runner: ItemRunner, *, interrupted: bool
    ) -> FinishedRun:
        run = await super()._finished(prepared, batch, runner, interrupted=interrupted)
        reports = self._reports
        # Only the shard that met a secret knew to mask it.
        masked = {(c.skill_name, c.case_name): c for report in reports for c in report.cases}
        masked = {case: prompts for case, prompts in masked.items() if case not in runner.secrets}
        unmasked = set(run.skill_diffs).intersection(*(report.skill_diffs for report in reports))
        products = [product for report in reports for product in report.products]
        return replace(
            run,
            cases=[masked.get((case.skill_name, case.case_name), case) for case in run.cases],
            skill_diffs=[diff for diff in run.skill_diffs if diff in unmasked],
            scripts=ScriptStatus.weakest([run.scripts, *(report.scripts for report in reports)]),
            products=ProductInfo.fullest([*products, *run.products]),
            grades_reused=run.grades_reused + sum(r.reuse.grades_reused for r in reports),
        )


def _key(item: ItemId) -> tuple[object, ...]:
    return astuple(item)[: len(ItemId.__struct_fields__)]

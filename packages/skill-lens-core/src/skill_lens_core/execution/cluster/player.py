"""A worker's own runners, judge and sandbox, shared by all its jobs."""

import os
from contextlib import AsyncExitStack
from pathlib import Path

from skill_lens_core.cache.result_cache import ResultCache, agent_of
from skill_lens_core.errors import Problems
from skill_lens_core.execution.cluster.files import Mirror
from skill_lens_core.execution.cluster.messages import Hello, Opening, Played
from skill_lens_core.execution.item import ItemRunner
from skill_lens_core.loading.suites import Loaded
from skill_lens_core.metering.meter import Meter
from skill_lens_core.metering.pacing import Pacer
from skill_lens_core.models.report import ProductInfo
from skill_lens_core.models.results import JudgeRequest, JudgeVerdict, RunResult
from skill_lens_core.models.settings import Settings
from skill_lens_core.models.skill import Suite
from skill_lens_core.planning.participants import make_participants
from skill_lens_core.planning.plan import Selection, WorkItem, make_plan
from skill_lens_core.planning.preflight import preflight
from skill_lens_core.planning.script_setup import script_sandbox
from skill_lens_core.plugin.calling import call, call_hook
from skill_lens_core.plugin.protocols import Preflight
from skill_lens_core.secrets import Secrets
from skill_lens_core.store import snapshots

JUDGE = "the judge"


class Player(ItemRunner):
    @classmethod
    async def ready(
        cls, opening: Opening, settings: Settings, mirror: Mirror, cleanup: AsyncExitStack
    ) -> tuple["Player", Hello]:
        """Raises UserError for whatever would refuse a run on this machine."""
        suites: list[Suite] = mirror.unpack(opening.suites)
        problems = Problems()
        cast = make_participants(settings, (), None, (), problems)
        cleanup.push_async_callback(cast.aclose)
        own = str(mirror.root), os.getcwd(), os.path.realpath(Path.home())
        private = frozenset({*filter(os.path.exists, opening.private_places), *own})
        await preflight(cast, Preflight(suites=suites, private_places=private), settings, problems)
        plan = make_plan(Selection(suites), ["any"], 1, {})
        scripts = script_sandbox(plan, private, settings, problems)
        problems.raise_any()
        members: dict[str, object] = dict(cast.runners)
        if any(item.case.needs_a_judge and not item.case.blocked for item in plan.items):
            members[JUDGE] = cast.judge
        for member in members.values():
            await call_hook(member, "connect")
        player = cls(
            cast, settings, scripts, await ResultCache.of(None, settings, Loaded(), cast, False)
        )
        share = max(1, cast.most_at_once // opening.workers_on_host)
        player.pacer = Pacer(settings.concurrency, share)
        agents = {name: await agent_of(one, judging=name == JUDGE) for name, one in members.items()}
        status = scripts.status if scripts else None
        return player, Hello(agents, await player.products(), status, player.pacer.tuner.limit)

    @property
    def secrets_here(self) -> Secrets:
        return self._cast.secrets

    async def products(self) -> list[ProductInfo]:
        found = [await call_hook(member, "product_info") for member in self._cast.members]
        return list(filter(None, found))

    async def play(self, item: WorkItem, meter: Meter) -> Played:
        async with meter.item(item.id.runner):
            with self._workspace(item, fill=True) as workspace:
                result = await self._play(item, workspace, meter)
                try:
                    return Played(result, *(snapshots.take(workspace.root) if workspace else ()))
                except (OSError, ValueError) as error:
                    return withheld(result, f"the workspace cannot leave the worker: {error}")

    async def judge(self, request: JudgeRequest, meter: Meter) -> JudgeVerdict:
        assert self._cast.judge is not None
        async with meter.regrading():
            return await call(self._cast.judge.judge, request)


def withheld(result: RunResult, reason: str) -> Played:
    """Grading only a part of a result could pass what should fail."""
    return Played(RunResult(error=reason, tokens=result.tokens, cost_usd=result.cost_usd))

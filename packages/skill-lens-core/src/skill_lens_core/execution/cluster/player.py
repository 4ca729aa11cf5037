"""A worker's own runners, judge and sandbox, shared by all its jobs."""

import os
from contextlib import AsyncExitStack
from pathlib import Path

from skill_lens_core.cache.agent_keys import identify_agents
from skill_lens_core.environment.factory import environment_for
from skill_lens_core.errors import Problems
from skill_lens_core.execution.cluster.files import Mirror
from skill_lens_core.execution.cluster.messages import Hello, Opening, Played
from skill_lens_core.execution.evaluator_set import EvaluatorSet
from skill_lens_core.execution.local import LocalExecutor
from skill_lens_core.loading.suites import Loaded
from skill_lens_core.metering.meter import Meter
from skill_lens_core.metering.pacing import Pacer
from skill_lens_core.models.report import ProductInfo
from skill_lens_core.models.results import JudgeRequest, JudgeVerdict, RunResult
from skill_lens_core.models.settings import Settings
from skill_lens_core.planning.participants import make_participants
from skill_lens_core.planning.plan import Plan, WorkItem
from skill_lens_core.planning.selection import Selection
from skill_lens_core.planning.variants import working_tree


class Player:
    def __init__(self, executor: LocalExecutor, workers_on_host: int) -> None:
        plan = executor.plan
        self._executor = executor
        self._evaluators = EvaluatorSet(plan, executor.judge)
        self.secrets_here = plan.participants.secrets
        share = max(1, plan.participants.most_at_once // workers_on_host)
        self.pacer = Pacer(plan.settings.concurrency, share)

    @classmethod
    async def ready(
        cls, opening: Opening, settings: Settings, mirror: Mirror, cleanup: AsyncExitStack
    ) -> tuple["Player", Hello]:
        """Raises UserError for whatever would refuse a run on this machine."""
        selection = Selection(mirror.unpack(opening.suites))
        participants = make_participants(settings)
        cleanup.push_async_callback(participants.aclose)
        plan = Plan(
            settings=settings, participants=participants, loaded=Loaded(), selection=selection
        ).with_variants([working_tree(selection.suites)], [])
        own = str(mirror.root), os.getcwd(), os.path.realpath(Path.home())
        private = frozenset({*filter(os.path.exists, opening.private_places), *own})
        executor = LocalExecutor(plan, private)
        Problems([*participants.problems, *await executor.preflight()]).raise_any()
        await executor.connect(participants.targets, judge=selection.needs_a_judge)
        player = cls(executor, opening.workers_on_host)
        status = executor.scripts.status if executor.scripts else None
        agents = await identify_agents(plan)
        return player, Hello(agents, await player.products(), status, player.pacer.tuner.limit)

    async def products(self) -> list[ProductInfo]:
        return await self._executor.products()

    async def play(self, item: WorkItem, meter: Meter) -> Played:
        async with meter.item(item.id.runner):
            settings, sandbox = self._executor.plan.settings, self._executor.scripts
            with environment_for(item.case, settings, sandbox).opened() as environment:
                result = await self._executor.play(item, environment, meter, self._evaluators)
                try:
                    return Played(result, *environment.snapshot())
                except (OSError, ValueError) as error:
                    return withheld(result, f"the workspace cannot leave the worker: {error}")

    async def judge(self, request: JudgeRequest, meter: Meter) -> JudgeVerdict:
        judge = self._executor.plan.participants.judge
        assert judge is not None
        async with meter.regrading():
            return await judge.judge(request)


def withheld(result: RunResult, reason: str) -> Played:
    """Grading only a part of a result could pass what should fail."""
    return Played(RunResult(error=reason, tokens=result.tokens, cost_usd=result.cost_usd))

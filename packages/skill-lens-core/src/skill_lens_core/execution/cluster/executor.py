"""The engine, with its agents and its judge on the workers."""

import pickle
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AsyncExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import structs

from skill_lens_core.cache.keys import Keys, files_of
from skill_lens_core.environment.base import Environment
from skill_lens_core.environment.files import Refused
from skill_lens_core.errors import Problems, UserError
from skill_lens_core.execution.cluster.files import pack
from skill_lens_core.execution.cluster.link import Link, WorkerLost
from skill_lens_core.execution.cluster.messages import Opening, Play, Played
from skill_lens_core.execution.cluster.player import withheld
from skill_lens_core.execution.cluster.pool import Pool
from skill_lens_core.execution.cluster.scheduler import LOCAL, connect
from skill_lens_core.execution.evaluator_set import EvaluatorSet
from skill_lens_core.execution.executor import Executor
from skill_lens_core.execution.script_setup import script_sandbox
from skill_lens_core.loading.config import CONFIG_NAME
from skill_lens_core.metering.meter import Meter, current_meter
from skill_lens_core.metering.pacing import now
from skill_lens_core.metering.tuning import Tuner
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.report import ProductInfo, ScriptStatus
from skill_lens_core.models.results import JudgeRequest, JudgeVerdict, RunResult
from skill_lens_core.models.settings import Settings
from skill_lens_core.planning.plan import Plan, WorkItem
from skill_lens_core.secrets import without_secrets

_MOST_AT_ONCE = 512
_ATTEMPTS = 3
_KILLS_WORKERS = f"{_ATTEMPTS} workers were lost while they ran it"


class ClusterExecutor(Executor):
    """Plays items and asks the judge on the workers, so that no key is needed here."""

    pool: Pool

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self.pacer.tuner = _Told(plan.settings.concurrency, _MOST_AT_ONCE, now())
        if judge := plan.participants.judge:
            self.judge = _RemoteJudge(judge.name, self)
        self._readable = Keys([], plan.loaded.private_files, plan.settings, None).readable

    async def preflight(self) -> Problems:
        problems = Problems()
        self.scripts = script_sandbox(self.plan.whole, self.plan.loaded.private_places, problems)
        return problems

    async def start(self, cleanup: AsyncExitStack) -> None:
        plan = self.plan
        packed, suites = self._for_workers(plan.settings), pack(plan.selection.suites)
        scripted = (one for one in plan.participants.plugins if one.capabilities.scripted)
        files = [file for one in scripted for file in one.capabilities.private_files]
        private = plan.loaded.private_places

        def opening(link: Link, workers_on_host: int) -> Opening:
            return Opening(packed, suites, link.sent.news(files), private, workers_on_host)

        client = await connect(str(plan.settings.cluster), cleanup)
        self.pool = Pool(client, opening, self.notices)
        cleanup.push_async_callback(self.pool.close)
        await self.pool.open()
        assert self.pool.hello is not None
        if plan.settings.store_directory:
            self.agent_keys = self.pool.hello.agents
        if scripts := self.scripts:
            weakest = ScriptStatus.weakest([self.pool.hello.scripts, scripts.status])
            scripts.status = weakest or scripts.status
        self.pool.on_change = self._fit_the_pool
        self._fit_the_pool()

    async def connect(self, targets: Collection[str], *, judge: bool) -> None:
        """Each worker has connected its own."""

    async def products(self) -> list[ProductInfo]:
        return self.pool.products

    async def perform(self, work: Callable[[Link], Play | JudgeRequest], meter: Meter) -> Any:
        """None if it keeps losing its worker."""
        for _ in range(_ATTEMPTS):
            link = await self.pool.least_busy()
            with suppress(WorkerLost):
                return await link.perform(work(link), meter)
        return None

    def _for_workers(self, settings: Settings) -> bytes:
        used = {plugin.name for plugin in self.plan.participants.plugins}
        tables = {name: table for name, table in settings.runners.items() if name in used}
        if (
            without_secrets(text := repr([settings.base_url, settings.judge_base_url, tables]))
            != text
        ):
            holder = "base_url, judge_base_url or [runners] holds the value of a secret variable"
            raise UserError(f"{holder}, which --cluster will not send; set it on the workers")
        own = {"runners": tables, "evaluators": [], "keep_workspace": False}
        if settings.cluster == LOCAL:
            # Paths in the config, such as a product's command, mean the same to these workers.
            return pickle.dumps(settings.model_copy(update=own))
        config = settings.config_path or Path(CONFIG_NAME)
        return pack(settings.model_copy(update=own | {"config_path": config}))

    def _fit_the_pool(self) -> None:
        # One more for each, so that no worker waits for its next item to arrive.
        room = sum(link.limit + 1 for link in self.pool.working)
        self.pacer.tuner.limit = max(1, min(room, self.pacer.tuner.ceiling))
        self.pacer.release(None)

    async def play(
        self, item: WorkItem, environment: Environment, meter: Meter, evaluators: EvaluatorSet
    ) -> RunResult:
        before = lost = meter.charged

        def order(link: Link) -> Play:
            nonlocal lost
            lost = meter.charged
            return self._order(item, link)

        played: Played | None = await self.perform(order, meter)
        if played is None:
            return RunResult(error=_KILLS_WORKERS, retry_cost_usd=meter.charged - before)
        try:
            await environment.restore(played.files, played.contents.__getitem__)
        except (OSError, Refused) as error:
            played = withheld(played.result, f"the workspace could not be brought back: {error}")
        result = played.result
        return structs.replace(result, retry_cost_usd=result.retry_cost_usd + lost - before)

    def _order(self, item: WorkItem, link: Link) -> Play:
        others: Sequence[Any] = item.neighbours
        return Play(
            item.id,
            skill=link.token(item.skill, partial(files_of, item.skill)),
            case=link.token(item.case, partial(self._files_of, item.case)),
            neighbours=link.token(others, lambda: (f for one in others for f in files_of(one))),
        )

    def _files_of(self, case: EvalCase) -> Iterator[Path]:
        yield from (file.source for file in case.inputs)
        for code in {guard.code for guard in case.guards if guard.code}:
            yield from (code.file, *self._readable(code.root))


class _RemoteJudge:
    def __init__(self, name: str, cluster: ClusterExecutor) -> None:
        self.name, self._cluster = name, cluster

    async def judge(self, request: JudgeRequest) -> JudgeVerdict:
        verdict = await self._cluster.perform(lambda _: request, current_meter())
        return verdict or JudgeVerdict(error=_KILLS_WORKERS)


class _Told(Tuner):
    def completed(self, started: float, now: float) -> None:
        """Each worker tunes its own share."""

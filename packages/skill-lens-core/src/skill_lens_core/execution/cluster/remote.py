"""The engine, with its agents and its judge on the workers."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, AsyncExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import structs

from skill_lens_core.cache.keys import files_of
from skill_lens_core.cache.result_cache import ResultCache
from skill_lens_core.environment.files import Refused
from skill_lens_core.environment.workspace import Workspace
from skill_lens_core.errors import UserError
from skill_lens_core.execution.cluster.files import pack
from skill_lens_core.execution.cluster.link import Link, WorkerLost
from skill_lens_core.execution.cluster.messages import Opening, Play, Played
from skill_lens_core.execution.cluster.player import JUDGE, withheld
from skill_lens_core.execution.cluster.pool import Pool
from skill_lens_core.execution.cluster.scheduler import LOCAL, connect
from skill_lens_core.execution.item import ItemRunner
from skill_lens_core.loading.config import CONFIG_NAME
from skill_lens_core.metering.meter import Meter, current_meter
from skill_lens_core.metering.pacing import now
from skill_lens_core.metering.tuning import Tuner
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.report import ProductInfo, ScriptStatus
from skill_lens_core.models.results import JudgeRequest, JudgeVerdict, RunResult
from skill_lens_core.models.settings import Settings
from skill_lens_core.planning.participants import Participants, is_scripted
from skill_lens_core.planning.plan import WorkItem
from skill_lens_core.planning.prepare import Prepared
from skill_lens_core.secrets import without_secrets
from skill_lens_core.store import snapshots

_MOST_AT_ONCE = 512
_ATTEMPTS = 3
_KILLS_WORKERS = f"{_ATTEMPTS} workers were lost while they ran it"


class Cluster:
    """`cast` stands in for the workers' runners and judge, so that no key is needed here."""

    pool: Pool

    def __init__(self, local: Participants) -> None:
        runners: dict[str, Any] = {n: _StandIn(r, n, self) for n, r in local.runners.items()}
        judge: Any = local.judge and _StandIn(local.judge, JUDGE, self)
        self.cast = replace(local, runners=runners, judge=judge)
        self._scripts = [
            file
            for one in filter(is_scripted, local.members)
            for file in getattr(one, "private_files", ())
        ]

    async def open(self, prepared: Prepared, settings: Settings, cleanup: AsyncExitStack) -> None:
        packed, suites = self._for_workers(settings), pack(prepared.plan.selection.suites)
        private = prepared.loaded.private_places

        def opening(link: Link, workers_on_host: int) -> Opening:
            return Opening(packed, suites, link.sent.news(self._scripts), private, workers_on_host)

        client = await connect(str(settings.cluster), cleanup)
        self.pool = Pool(client, opening, prepared.loaded.notices)
        cleanup.push_async_callback(self.pool.close)
        await self.pool.open()
        if (scripts := prepared.scripts) and self.pool.hello:
            weakest = ScriptStatus.weakest([self.pool.hello.scripts, scripts.status])
            scripts.status = weakest or scripts.status

    def item_runner(
        self, settings: Settings, prepared: Prepared, memory: ResultCache
    ) -> ItemRunner:
        return RemoteItemRunner(self, settings, prepared, memory)

    async def perform(self, work: Callable[[Link], Play | JudgeRequest], meter: Meter) -> Any:
        """None if it keeps losing its worker."""
        for _ in range(_ATTEMPTS):
            link = await self.pool.least_busy()
            with suppress(WorkerLost):
                return await link.perform(work(link), meter)
        return None

    def _for_workers(self, settings: Settings) -> bytes:
        used = {member.name for member in self.cast.members}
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


class _StandIn:
    """It says what a runner or judge can do. What that one is, only the workers know."""

    def __init__(self, local: object, role: str, cluster: Cluster) -> None:
        self._local, self._role, self._cluster = local, role, cluster

    def __getattr__(self, name: str) -> Any:
        if name in ("preflight", "connect", "unpriced", "fingerprint"):
            raise AttributeError(name)
        return getattr(self._local, name)

    def agent_key(self) -> str | None:
        hello = self._cluster.pool.hello
        return hello.agents.get(self._role) if hello else None

    def product_info(self) -> ProductInfo | None:
        return next((one for one in self._cluster.pool.products if one.name == self.name), None)

    async def judge(self, request: JudgeRequest) -> JudgeVerdict:
        verdict = await self._cluster.perform(lambda _: request, current_meter())
        return verdict or JudgeVerdict(error=_KILLS_WORKERS)


class _Told(Tuner):
    def completed(self, started: float, now: float) -> None:
        """Each worker tunes its own share."""


class RemoteItemRunner(ItemRunner):
    """An item is played on a worker, and then kept and graded here like any other."""

    def __init__(
        self, cluster: Cluster, settings: Settings, prepared: Prepared, memory: ResultCache
    ) -> None:
        super().__init__(cluster.cast, settings, prepared.scripts, memory)
        self._cluster = cluster
        self.pacer.tuner = _Told(settings.concurrency, _MOST_AT_ONCE, now())
        cluster.pool.on_change = self._fit_the_pool
        self._fit_the_pool()

    def _fit_the_pool(self) -> None:
        # One more for each, so that no worker waits for its next item to arrive.
        room = sum(link.limit + 1 for link in self._cluster.pool.working)
        self.pacer.tuner.limit = max(1, min(room, self.pacer.tuner.ceiling))
        self.pacer.release(None)

    def _workspace(self, item: WorkItem, *, fill: bool) -> AbstractContextManager[Workspace | None]:  # type: ignore[override]
        return super()._workspace(item, fill=False)

    async def _play(self, item: WorkItem, workspace: Workspace | None, meter: Meter) -> RunResult:
        before = lost = meter.charged

        def order(link: Link) -> Play:
            nonlocal lost
            lost = meter.charged
            return self._order(item, link)

        played: Played | None = await self._cluster.perform(order, meter)
        if played is None:
            return RunResult(error=_KILLS_WORKERS, retry_cost_usd=meter.charged - before)
        try:
            if workspace:
                snapshots.restore(played.files, workspace, played.contents.__getitem__)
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
            yield from (code.file, *self._memory.keys.readable(code.root))

"""The executor that runs agents and the judge on a Dask cluster's workers."""

import pickle
from collections.abc import Collection, Iterator
from contextlib import AsyncExitStack
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs

from skill_lens_core.cache.keys import StoreKeys, files_of
from skill_lens_core.environment.base import Environment
from skill_lens_core.environment.files import Refused
from skill_lens_core.errors import Problems, UserError
from skill_lens_core.execution.cluster.coordinator import Coordinator
from skill_lens_core.execution.cluster.files import ContentServer, Parcel
from skill_lens_core.execution.cluster.messages import KillsWorkers, Play, Played, Setup
from skill_lens_core.execution.cluster.player import withheld
from skill_lens_core.execution.cluster.scheduler import LOCAL, connect
from skill_lens_core.execution.evaluator_set import EvaluatorSet
from skill_lens_core.execution.executor import Executor
from skill_lens_core.execution.image_setup import engine_problems
from skill_lens_core.execution.script_setup import script_sandbox
from skill_lens_core.loading.config import CONFIG_NAME
from skill_lens_core.metering.meter import Meter, current_meter
from skill_lens_core.metering.pacing import now
from skill_lens_core.metering.spend import round_usd
from skill_lens_core.metering.tuning import Tuner
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.report import ProductInfo, ScriptStatus
from skill_lens_core.models.results import JudgeRequest, JudgeVerdict, RunResult
from skill_lens_core.models.settings import Settings
from skill_lens_core.models.skill import Skill
from skill_lens_core.planning.plan import Plan, WorkItem
from skill_lens_core.secrets import without_secrets

if TYPE_CHECKING:
    from skill_lens_core.execution.cluster.tasks import TaskClient

_MOST_AT_ONCE = 512


class ClusterExecutor(Executor):
    """Plays items and asks the judge on the workers, so that no key is needed here."""

    tasks: "TaskClient"

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self.pacer.tuner = _FixedTuner(plan.settings.concurrency, _MOST_AT_ONCE, now())
        self._contents = ContentServer()
        if judge := plan.participants.judge:
            self.judge = _RemoteJudge(judge.name, self)
        self._readable = StoreKeys([], plan.loaded.private_files, plan.settings, None).readable

    async def preflight(self) -> Problems:
        problems = Problems()
        self.machine.scripts = script_sandbox(
            self.plan.whole, self.plan.loaded.private_places, problems
        )
        problems += await engine_problems(self.plan.whole, self.machine)
        return problems

    async def start(self, cleanup: AsyncExitStack) -> None:
        plan = self.plan
        self._coordinator = Coordinator(self._setup(), self._contents, self.pacer, self.notices)
        client = await connect(str(plan.settings.cluster), cleanup)
        # Imported late, so that `connect` is the one to say that Dask is not installed.
        from skill_lens_core.execution.cluster.tasks import TaskClient

        self.tasks = TaskClient(client, self._coordinator)
        cleanup.push_async_callback(self.tasks.close)
        await self.tasks.open()
        profile = self._coordinator.first
        assert profile is not None
        if plan.settings.store_directory:
            self.agent_keys = profile.agents
        if self.scripts:
            weakest = ScriptStatus.weakest([profile.scripts, self.scripts.status])
            self.scripts.status = weakest or self.scripts.status

    async def connect(self, targets: Collection[str], *, judge: bool) -> None:
        """Do nothing, since each worker has connected its own."""

    async def products(self) -> list[ProductInfo]:
        return ProductInfo.fullest(chain.from_iterable(self._coordinator.products.values()))

    async def play(
        self, item: WorkItem, environment: Environment, meter: Meter, evaluators: EvaluatorSet
    ) -> RunResult:
        # The checks run here, so a setup that fails here must do so before anything is spent.
        await environment.prepare()
        before = meter.charged
        label = f"{item.id.skill_name}/{item.id.case_name}"
        try:
            done = await self.tasks.perform("agent", label, self._work_for(item), meter)
        except KillsWorkers as error:
            return RunResult(error=str(error), retry_cost_usd=meter.charged - before)
        played: Played = done.value
        try:
            await environment.restore(played.files, played.contents.__getitem__)
        except (OSError, ValueError, Refused) as error:
            played = withheld(played.result, f"the workspace could not be brought back: {error}")
        lost_usd = round_usd(meter.charged - before - done.charged)
        result = played.result
        return structs.replace(result, retry_cost_usd=result.retry_cost_usd + lost_usd)

    def _pack(self, settings: Settings) -> Parcel:
        """The settings as the workers need them. Raises UserError if they hold a secret."""
        used = {plugin.name for plugin in self.plan.participants.plugins}
        tables = {name: table for name, table in settings.runners.items() if name in used}
        names = [*self.plan.target_names, *(settings.default_runner or ()), settings.baseline_model]
        heads = {name.partition("@")[0] for name in names}
        targets = {name: table for name, table in settings.targets.items() if name in heads}
        text = repr([settings.base_url, settings.judge_base_url, tables, targets])
        if without_secrets(text) != text:
            holder = "a base URL, [runners] or [targets] holds the value of a secret variable"
            raise UserError(f"{holder}, which --cluster will not send; set it on the workers")
        own = {"runners": tables, "targets": targets, "evaluators": [], "keep_workspace": False}
        if settings.cluster == LOCAL:
            # Paths in the config, such as a product's command, mean the same to these workers.
            return Parcel(pickle.dumps(settings.model_copy(update=own)), files={})
        config = settings.config_path or Path(CONFIG_NAME)
        return self._contents.pack(settings.model_copy(update=own | {"config_path": config}))

    def _setup(self) -> Setup:
        scripts: list[Path] = []
        for plugin in self.plan.participants.plugins:
            if plugin.capabilities.scripted:
                scripts += plugin.capabilities.private_files
        selection, participants = self.plan.selection, self.plan.participants
        suites = self._contents.pack((selection.suites, selection.earlier), scripts)
        settings, private = self._pack(self.plan.settings), self.plan.loaded.private_places
        base = participants.base_settings
        return Setup(settings, suites, private, self._pack(base) if base else None)

    def _work_for(self, item: WorkItem) -> Play:
        def files_of_the_skill() -> Iterator[Path]:
            for skill in (item.skill, *item.skill.other_plugin_skills):
                yield from files_of(skill)
            yield from _plugin_files(item.skill)

        def files_of_neighbours() -> Iterator[Path]:
            for neighbour in item.neighbours:
                yield from files_of(neighbour)
                yield from _plugin_files(neighbour)

        return Play(
            item.id,
            case=self._contents.share(item.case, partial(self._files_of, item.case)),
            skill=self._contents.share(item.skill, files_of_the_skill),
            neighbours=self._contents.share(item.neighbours, files_of_neighbours),
        )

    def _files_of(self, case: EvalCase) -> Iterator[Path]:
        yield from (file.source for file in (*case.inputs, *case.build_context))
        for code in {guard.code for guard in case.guards if guard.code}:
            yield from (code.file, *self._readable(code.root))


def _plugin_files(skill: Skill) -> list[Path]:
    return [skill.plugin.root / path for path in skill.plugin.files] if skill.plugin else []


class _RemoteJudge:
    def __init__(self, name: str, cluster: ClusterExecutor) -> None:
        self.name, self._cluster = name, cluster

    async def judge(self, request: JudgeRequest) -> JudgeVerdict:
        meter = current_meter()
        before = meter.charged
        try:
            done = await self._cluster.tasks.perform("judge", self.name, request, meter)
        except KillsWorkers as error:
            return JudgeVerdict(error=str(error), cost_usd=round_usd(meter.charged - before))
        verdict: JudgeVerdict = done.value
        lost_usd = round_usd(meter.charged - before - done.charged)
        if not lost_usd:
            return verdict
        return structs.replace(verdict, cost_usd=round_usd((verdict.cost_usd or 0.0) + lost_usd))


class _FixedTuner(Tuner):
    def completed(self, started: float, now: float) -> None:
        """Learn nothing, since each worker tunes its own share."""

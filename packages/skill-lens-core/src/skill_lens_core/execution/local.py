"""The executor that runs agents on this machine."""

from collections.abc import Collection, Iterator
from contextlib import AsyncExitStack, contextmanager
from dataclasses import replace as evolve

from msgspec.structs import replace

from skill_lens_core.agent.call_effects import script_of
from skill_lens_core.cache.agent_keys import identify_agents
from skill_lens_core.environment.base import Environment
from skill_lens_core.environment.machine import Machine
from skill_lens_core.errors import Problem, Problems, UserError
from skill_lens_core.execution.evaluator_set import EvaluatorSet
from skill_lens_core.execution.executor import Executor
from skill_lens_core.execution.image_setup import engine_problems
from skill_lens_core.execution.prompts import play_prompts
from skill_lens_core.execution.script_setup import script_sandbox
from skill_lens_core.execution.simulated_user import SimulatedUser
from skill_lens_core.loading.config import blame_setting
from skill_lens_core.metering.meter import Meter
from skill_lens_core.models.report import ProductInfo
from skill_lens_core.models.results import BLOCKED, CommandRun, RunResult
from skill_lens_core.planning.participants import hook_failure
from skill_lens_core.planning.plan import Plan, WorkItem
from skill_lens_core.planning.targets import Target
from skill_lens_core.plugin.protocols import Preflight, RunContext
from skill_lens_core.plugin.registration import Plugin


class LocalExecutor(Executor):
    """Sets up each item's environment, and calls its runner in this process."""

    def __init__(self, plan: Plan, private_places: frozenset[str] | None = None) -> None:
        """`private_places` are what sandboxes must hide, if not those of the plan's own files."""
        super().__init__(plan)
        self._private_places = private_places or plan.loaded.private_places
        self.machine = Machine(plan.settings, self._private_places)

    async def preflight(self) -> Problems:
        # A shard is refused for whatever would refuse the whole run.
        plan, problems = self.plan.whole, Problems()
        run = Preflight(suites=plan.selection.runnable, private_places=self._private_places)
        plugins = self._plugins_in_use()
        for plugin in plugins:
            with problems.collect():
                await plugin.preflight(run)
        for target in plan.participants.base_targets.values():
            if target.runner in plan.participants.base_runners:
                with self._unusable_on_error(target):
                    await self._preflight_the_base(target, run)
        if plan.settings.max_spend_usd is not None:
            for plugin in plugins:
                if reason := await plugin.unpriced():
                    message = f"cannot be enforced: {reason}"
                    problems.append(blame_setting(plan.settings, ("max_spend_usd",), message))
        texts: list[str] = []
        for plugin in plugins:
            texts += await plugin.notices()
        self.notices += [Problem(text, topic="runner") for text in dict.fromkeys(texts)]
        self.machine.scripts = script_sandbox(plan, self._private_places, problems)
        problems += await engine_problems(plan, self.machine)
        return problems

    async def _preflight_the_base(self, target: Target, run: Preflight) -> None:
        await target.runner.preflight(run)
        has_a_ceiling = self.plan.settings.max_spend_usd is not None
        if has_a_ceiling and (reason := await target.runner.unpriced()):
            raise UserError(reason)

    @contextmanager
    def _unusable_on_error(self, target: Target) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            self.plan.participants.unusable[target.name] = str(error)

    def _plugins_in_use(self) -> list[Plugin]:
        """The runners, and the judge if there is anything for it to grade."""
        participants = self.plan.participants
        plugins, judge = list(participants.runners), participants.judge
        is_a_runner = judge and any(runner.source is judge.source for runner in plugins)
        if judge and not is_a_runner and self.plan.whole.selection.needs_a_judge:
            plugins.append(judge)
        return plugins

    async def start(self, cleanup: AsyncExitStack) -> None:
        if self.plan.settings.store_directory:
            self.agent_keys = await identify_agents(self.plan)

    async def connect(self, targets: Collection[str], *, judge: bool) -> None:
        """Connect only those that have work, so that an unchanged suite imports no framework."""
        participants, problems = self.plan.participants, Problems()
        busy = [one.runner for one in participants.required_targets if one.name in targets]
        for target in participants.base_targets.values():
            if target.name in targets and target.name not in participants.unusable:
                with self._unusable_on_error(target):
                    await target.runner.connect()
        if judge and participants.judge:
            busy.append(participants.judge)
        for plugin in busy:
            with problems.collect():
                await plugin.connect()
        problems.raise_any()

    async def play(
        self, item: WorkItem, environment: Environment, meter: Meter, evaluators: EvaluatorSet
    ) -> RunResult:
        target = self.plan.target_of(item)
        if reason := self.plan.participants.unusable.get(target.name):
            return RunResult(error=f"{BLOCKED}{target.name} cannot run here: {reason}")
        first = await self._play_once(item, environment, meter, evaluators)
        if not environment.give_up_overlays(_commands_and_shell_calls(first)):
            return first
        meter.spend.check()
        second = await self._play_once(item, environment, meter, evaluators)
        lost_usd = (first.cost_usd or 0.0) + first.retry_cost_usd + first.user_cost_usd
        return replace(second, retry_cost_usd=second.retry_cost_usd + lost_usd)

    async def _play_once(
        self, item: WorkItem, environment: Environment, meter: Meter, evaluators: EvaluatorSet
    ) -> RunResult:
        target = self.plan.target_of(item)
        await environment.set_up()
        async with AsyncExitStack() as cleanup:
            context = RunContext(
                item=item.id,
                settings=target.settings,
                workspace=environment.workspace,
                environment=environment,
                meter=meter,
                cleanup=cleanup,
                guards=evaluators.monitor(item, environment),
            )
            if item.case.mcp_servers:
                # Imported late, as few cases have a server.
                from skill_lens_core.tools.mcp_server import start_servers

                context = evolve(context, mcp_servers=await start_servers(environment, cleanup))
            user, participants = None, self.plan.participants
            if item.case.user:
                user = SimulatedUser(
                    item.case.user, participants.judge, meter, participants.secrets
                )
            return await play_prompts(item, target.runner, context, environment, user)

    async def products(self) -> list[ProductInfo]:
        found = []
        for plugin in self.plan.participants.plugins:
            try:
                found.append(await plugin.product_info())
            except Exception as error:
                self.notices.append(hook_failure(plugin, "product_info", error))
        return list({product.name: product for product in found if product}.values())


def _commands_and_shell_calls(result: RunResult) -> Iterator[CommandRun]:
    yield from result.commands
    for call in result.tool_calls:
        if call.kind == "shell":
            yield CommandRun(script_of(call), output=call.result)

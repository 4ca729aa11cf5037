"""The runner that every framework shares."""

from collections.abc import Sequence
from typing import Any, get_args

from msgspec.structs import replace

from skill_lens_core.agent.identity import LOOP_REVISION
from skill_lens_core.agent.loop import AgentLoop
from skill_lens_core.agent.prompts import WORDING
from skill_lens_core.errors import Problems, UserError, did_you_mean
from skill_lens_core.llm.chat import Framework, ModelChoice
from skill_lens_core.llm.client import ModelClient
from skill_lens_core.llm.retirements import retirement_notice
from skill_lens_core.loading.config import runner_options
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.fields import UserModel
from skill_lens_core.models.mocks import BUILTIN_TOOLS, COMMAND_TOOL
from skill_lens_core.models.results import RunResult, ToolKind
from skill_lens_core.models.settings import Settings
from skill_lens_core.models.skill import Skill, Suite
from skill_lens_core.plugin.base import BasePlugin
from skill_lens_core.plugin.protocols import Preflight, RunContext

_NO_TOOL_TO_FORBID = "tool-calls could never fail, as it forbids only tools that the case lacks"
_BUILTIN_NAMES = (*BUILTIN_TOOLS, *get_args(ToolKind))


class UsesModel(BasePlugin):
    """The optional hooks of a runner or judge that calls one model."""

    uses_model = True
    reads_only_inputs = True

    def __init__(self, framework: Framework, choice: ModelChoice, settings: Settings) -> None:
        self.name = framework.name
        self._client = ModelClient(framework, choice, settings)

    def why_unreachable(self) -> str:
        return self._client.unreachable

    def exposed_secrets(self) -> dict[str, str]:
        """None: a model has only our tools, and they pass on no secret."""
        return {}

    def notices(self) -> list[str]:
        notice = retirement_notice(self._client.choice.model)
        return [notice] if notice else []

    def missing(self) -> str:
        return self._client.missing()

    def unpriced(self) -> str:
        return self._client.unpriced()

    async def fingerprint(self) -> Any:
        return await self._client.fingerprint()

    def guess_cost(self, characters: int) -> float | None:
        return self._client.guess_cost(characters)

    def preflight(self, run: Preflight) -> None:
        if lack := self.missing():
            raise UserError(lack)

    def connect(self) -> None:
        self._client.connect()

    async def aclose(self) -> None:
        await self._client.aclose()


class UsesAgentLoop(BasePlugin):
    """What a runner can do because it plays its cases in our own agent loop."""

    holds_conversations = True
    tool_kinds = ("read", "write", "shell")
    accepts_overlays = True
    offers_mcp_servers = True
    offers_several_skills = True
    guard_events = ("pre_tool", "post_tool", "stop")


class ModelRunner(UsesModel, UsesAgentLoop):
    """Plays a case in our own agent loop, on a model that a framework reaches."""

    honours = ("reasoning_effort", "service_tier")

    def __init__(self, framework: Framework, settings: Settings) -> None:
        if framework.name in settings.runners:
            runner_options(settings, framework.name, UserModel)
        super().__init__(framework, ModelChoice.for_runner(settings), settings)

    def preflight(self, run: Preflight) -> None:
        problems = undeclared_tools(run.suites)
        with problems.collect():
            super().preflight(run)
        problems.raise_any()

    async def fingerprint(self) -> Any:
        model = await super().fingerprint()
        return model and [model, LOOP_REVISION, WORDING]

    async def run(self, skill: Skill, case: EvalCase, context: RunContext) -> RunResult:
        result = await AgentLoop(self._client.ask, skill, case, context).run()
        return result if result.model else replace(result, model=self._client.choice.name)


def undeclared_tools(suites: Sequence[Suite]) -> Problems:
    """A mistake for each tool that a check names and the case lacks. The loop has no others."""
    problems = Problems()
    for suite in suites:
        for case in suite.cases:
            if case.mcp_servers:
                continue
            known = [tool.name for tool in case.tools]
            if case.workspace:
                known += _BUILTIN_NAMES
            if case.may_run_commands:
                known.append(COMMAND_TOOL)
            if not known and any(one.condition.fails_only_with_tools() for one in case.checks):
                fix = "declare them under `tools`, or add `workspace: {}`"
                problems.append(case.problem(f"{_NO_TOOL_TO_FORBID}; {fix}"))
            for name in case.tool_names:
                if name not in known:
                    fix = _fix(name, known, suite.skill)
                    problems.append(case.problem(f"trajectory names no tool {name!r}; {fix}"))
    return problems


def _fix(name: str, known: list[str], skill: Skill) -> str:
    if name in _BUILTIN_NAMES:
        return "add `workspace: {}` to offer the built-in tools"
    if name == COMMAND_TOOL:
        return "add `workspace: {shell: true}` to offer a shell"
    if name == skill.tool_name:
        return "use `skill_triggered` to check that the skill loads"
    return did_you_mean(name, known) if known else "declare it under `tools`"

"""What a runner, a judge and an evaluator must do. Each method may be `def` or `async def`."""

from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Protocol

from skill_lens_core.agent.meter import Meter
from skill_lens_core.agent.toolbox import Toolbox
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.results import EvalScore, ItemId, JudgeRequest, JudgeVerdict, RunResult
from skill_lens_core.models.settings import Settings
from skill_lens_core.models.skill import Skill
from skill_lens_core.sandbox.workspace import Workspace


@dataclass(frozen=True, slots=True, kw_only=True)
class RunContext:
    """What a runner may use for one prompt."""

    item: ItemId
    settings: Settings
    workspace: Workspace | None
    tools: Toolbox
    """Fresh mocks, the built-in tools, and in `offered` mode the skill itself."""
    meter: Meter
    prompt_index: int = 0
    earlier: RunResult | None = None
    """The earlier prompts of a `sessions` case, summed. Limits cover them too."""


class Runner(Protocol):
    @property
    def name(self) -> str: ...

    def run(
        self, skill: Skill, case: EvalCase, context: RunContext
    ) -> RunResult | Awaitable[RunResult]:
        """Play `case.task`. A provider's failure goes in the result's `error`."""


class Judge(Protocol):
    @property
    def name(self) -> str: ...

    def judge(self, request: JudgeRequest) -> JudgeVerdict | Awaitable[JudgeVerdict]: ...


class Evaluator(Protocol):
    @property
    def name(self) -> str: ...

    def evaluate(self, case: EvalCase, result: RunResult) -> EvalScore | Awaitable[EvalScore]: ...

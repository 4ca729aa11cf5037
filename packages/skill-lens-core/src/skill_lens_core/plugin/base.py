"""Typed base classes for plugins. They declare every optional member, with its default.

A plugin need not inherit from them: a plain object with some of the same members does as well.
"""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from skill_lens_core.metering.tuning import AUTO_CEILING
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.guards import Event
from skill_lens_core.models.report import ProductInfo
from skill_lens_core.models.results import (
    Completion,
    EvalScore,
    JudgeRequest,
    JudgeVerdict,
    RunResult,
)
from skill_lens_core.models.skill import Skill
from skill_lens_core.plugin.protocols import Preflight, RunContext

_Value = TypeVar("_Value")
MaybeAwaitable: TypeAlias = _Value | Awaitable[_Value]


class Capabilities:
    """What a plugin says of itself. Each attribute is read once, when the plugin is registered."""

    scripted: bool = False
    """It plays a script and runs no model, which reports then say."""
    uses_model: bool = False
    """It reads `model` and `base_url` from the settings."""
    reads_only_inputs: bool = False
    """It reads no case name or tag, and its fingerprint covers the settings that it reads."""
    most_at_once: int = AUTO_CEILING
    """A cap on `auto` concurrency."""
    private_files: Sequence[Path] = ()
    """Files of its own that no agent may read."""

    # Only a runner's are read from here on.
    has_model_option: bool = False
    """It reads `model` from its own table, `[runners.NAME]`, as a product does."""
    honours: Collection[str] = ()
    """Which of the settings `reasoning_effort` and `service_tier` it passes on to its model."""
    holds_conversations: bool = False
    """It can play `turns`, keeping its state in `context.conversation`."""
    offers_several_skills: bool = False
    """It offers `context.neighbours` too, and sets `ToolCall.loads_skill`."""
    guard_events: Collection[Event] = ()
    """The events that it tells `context.guards` of."""
    tool_kinds: Collection[str] = ("read", "write")
    """The kinds of tool that its agent has."""
    has_claude_code_tools: bool = False
    offers_mcp_servers: bool = False
    """It gives the agent `context.mcp_servers`, as `context.tools` does."""
    installs_plugins: bool = False
    """It gives the agent `Skill.plugin` too, even where that skill is `absent`."""
    accepts_overlays: bool = False
    """It never resolves the workspace's path, nor starts a program there by its own means."""


class Hooks:
    """The optional methods of a plugin. Those that return `MaybeAwaitable` may be `async def`."""

    def missing(self) -> MaybeAwaitable[str]:
        """Why this machine cannot use it, with the fix, or ""."""
        return ""

    def preflight(self, run: Preflight) -> MaybeAwaitable[None]:
        """Raise UserError to refuse the run before any spend."""
        return None

    def unpriced(self) -> MaybeAwaitable[str]:
        """Why its cost can never be known, or "". A reason refuses a spend ceiling."""
        return ""

    def notices(self) -> MaybeAwaitable[Sequence[str]]:
        """Sentences for the plan and the report, such as that its model is retiring."""
        return ()

    def fingerprint(self) -> Any:
        """JSON that changes whenever its behaviour could. With None, no result is reused."""
        return None

    def exposed_secrets(self) -> Mapping[str, str] | None:
        """The names and values that its agent can read. None stands for the whole environment."""
        return None

    def key_variables(self) -> Sequence[str]:
        """The environment variables in which it looks for a key, for `doctor` to list."""
        return ()

    def guess_cost(self, characters: int) -> float | None:
        """About what one request of this size costs, for a plan with no earlier cost to go by."""
        return None

    def connect(self) -> MaybeAwaitable[None]:
        """Called after preflight, only if it has work to do."""
        return None

    def why_unreachable(self) -> str:
        """Set once its endpoint is plainly wrong, so that nothing that needs it is paid for."""
        return ""

    def complete(self, instructions: str, prompt: str) -> MaybeAwaitable[Completion]:
        """A judge's plain reply to a prompt, by which it plays a `user` that has `facts`."""
        return Completion(error="this judge cannot play a user")

    def product_info(self) -> MaybeAwaitable[ProductInfo | None]:
        """The program that it started, for the report."""
        return None

    def aclose(self) -> MaybeAwaitable[None]:
        """Called when the run ends."""
        return None


class BasePlugin(Capabilities, Hooks):
    name: str


class BaseRunner(BasePlugin, ABC):
    @abstractmethod
    def run(self, skill: Skill, case: EvalCase, context: RunContext) -> MaybeAwaitable[RunResult]:
        """Play `case.task`. A provider's failure goes in the result's `error`."""


class BaseJudge(BasePlugin, ABC):
    @abstractmethod
    def judge(self, request: JudgeRequest) -> MaybeAwaitable[JudgeVerdict]:
        """Grade each of `request.statements`."""


class BaseEvaluator(BasePlugin, ABC):
    @abstractmethod
    def evaluate(self, case: EvalCase, result: RunResult) -> MaybeAwaitable[EvalScore]:
        """Check one result."""

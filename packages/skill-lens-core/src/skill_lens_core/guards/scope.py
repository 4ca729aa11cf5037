"""Which skill is active for each agent."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.results import PromptRun, RunResult, ToolCall

MAIN_AGENT = ""
"""The id of the main agent, as opposed to a subagent's."""


class Scope:
    """Tracks the active skill of the main agent and of each subagent.

    A subagent starts under its parent's skill, so that it cannot escape a guard by delegation.
    """

    def __init__(self, forced: str) -> None:
        self._active = {MAIN_AGENT: forced}
        self._loaded_their_own: set[str] = set()

    def start(self, agent: str, parent: str = MAIN_AGENT) -> None:
        self._active.setdefault(agent, self.active(parent))

    def active(self, agent: str = MAIN_AGENT) -> str:
        return self._active.setdefault(agent, self._active[MAIN_AGENT])

    def load(self, skill: str, agent: str = MAIN_AGENT) -> None:
        self._active[agent] = skill
        self._loaded_their_own.add(agent)

    def loaded_by(self, agent: str) -> str | None:
        """The skill that this agent loaded for itself."""
        return self._active[agent] if agent in self._loaded_their_own else None


@dataclass(frozen=True, slots=True)
class FinishedPrompt:
    """One prompt of a finished run."""

    task: str
    prompt: PromptRun
    calls: list[tuple[str, ToolCall]]
    """Each with the skill that was active for it."""
    active_at_end: str

    @property
    def loads(self) -> list[str]:
        """The skills that were forced on or loaded, in order."""
        names = [self.prompt.forced, *(call.loads_skill for _, call in self.calls)]
        return [name for name in names if name]


def episodes(case: EvalCase, result: RunResult) -> Iterator[FinishedPrompt]:
    """Split a finished run by prompt, and work out which skill was active for each call."""
    remaining = iter(result.tool_calls)
    scope = None
    for task, prompt in zip(case.prompts, result.prompts, strict=False):
        if scope is None or not case.turns:
            scope = Scope(prompt.forced)
        calls = []
        for call in islice(remaining, prompt.calls):
            calls.append((scope.active(call.agent), call))
            if call.loads_skill:
                scope.load(call.loads_skill, call.agent)
        yield FinishedPrompt(task, prompt, calls, scope.active())

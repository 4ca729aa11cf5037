"""Which skill is active for each agent."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.results import PromptRun, RunResult, ToolCall

MAIN = ""


class Scope:
    """A subagent starts under its parent's skill, so that handing work on sheds no rule."""

    def __init__(self, forced: str) -> None:
        self._active = {MAIN: forced}
        self._loaded_by: set[str] = set()

    def start(self, agent: str, parent: str = MAIN) -> None:
        self._active.setdefault(agent, self.active(parent))

    def active(self, agent: str = MAIN) -> str:
        return self._active.setdefault(agent, self._active[MAIN])

    def load(self, skill: str, agent: str = MAIN) -> None:
        self._active[agent] = skill
        self._loaded_by.add(agent)

    def loaded_by(self, agent: str) -> str | None:
        """The skill that this agent loaded for itself."""
        return self._active[agent] if agent in self._loaded_by else None


@dataclass(frozen=True, slots=True)
class Episode:
    """One prompt of a finished run."""

    task: str
    prompt: PromptRun
    calls: list[tuple[str, ToolCall]]
    """Each with the skill that was active for it."""
    active_at_end: str

    @property
    def loads(self) -> list[str]:
        return [*filter(None, (self.prompt.forced, *(call.loads_skill for _, call in self.calls)))]


def episodes(case: EvalCase, result: RunResult) -> Iterator[Episode]:
    remaining, scope = iter(result.tool_calls), None
    for task, prompt in zip(case.prompts, result.prompts, strict=False):
        if scope is None or not case.turns:
            scope = Scope(prompt.forced)
        calls = []
        for call in islice(remaining, prompt.calls):
            calls.append((scope.active(call.agent), call))
            if call.loads_skill:
                scope.load(call.loads_skill, call.agent)
        yield Episode(task, prompt, calls, scope.active())

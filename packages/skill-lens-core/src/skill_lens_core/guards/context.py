"""The point in a run at which a check is asked."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from skill_lens_core.environment.base import Environment
from skill_lens_core.models.guards import Event
from skill_lens_core.models.results import ToolCall

GuardVerdict = tuple[bool, str]
"""Whether the check held, and the evidence."""


class NoVerdict(Exception):
    """The check gave no verdict. That denies a call, and errors the outcome."""


class GuardContext(NamedTuple):
    event: Event
    task: str
    environment: Environment
    output: str
    calls: Sequence[ToolCall]
    call: ToolCall | None = None
    mount: str | None = None
    """The workspace's path as the agent sees it, where that differs."""

    @property
    def workspace(self) -> str | None:
        return self.environment.root

    def context(self, skill: str) -> dict[str, Any]:
        """What a script reads on stdin, and a function gets as its argument."""
        context: dict[str, Any] = {
            "event": self.event,
            "skill": skill,
            "task": self.task,
            "output": self.output,
            "workspace": self.workspace,
            "tool_calls": [{key: getattr(call, key) for key in _CALL_KEYS} for call in self.calls],
        }
        if call := self.call:
            result = call.result if self.event == "post_tool" else None
            context |= {"tool_name": call.name, "tool_kind": call.kind}
            context |= {"tool_input": call.arguments, "tool_result": result}
        return context


_CALL_KEYS = ("name", "kind", "arguments", "result", "agent", "ran")

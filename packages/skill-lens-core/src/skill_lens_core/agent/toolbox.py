"""The tools of one conversation, and the record of their calls."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from itertools import count
from typing import Any

from skill_lens_core.agent.chat import ToolSpec
from skill_lens_core.models.mocks import MockTool, object_schema
from skill_lens_core.models.results import ToolCall, ToolKind
from skill_lens_core.models.skill import Skill
from skill_lens_core.sandbox.files import Refused
from skill_lens_core.text import well_formed

Arguments = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Tool:
    spec: ToolSpec
    run: Callable[[Arguments], str | Awaitable[str]]
    reads_skill: bool = False
    kind: ToolKind | None = None
    loads_skill: str = ""


class Toolbox:
    def __init__(self, tools: Iterable[Tool]) -> None:
        self._tools = {tool.spec.name: tool for tool in tools}
        self.calls: list[ToolCall] = []

    @property
    def specs(self) -> list[ToolSpec]:
        return [tool.spec for tool in self._tools.values()]

    def carried_on(self) -> "Toolbox":
        """The same tools for the next turn of a conversation, with an empty record."""
        return Toolbox(self._tools.values())

    async def call(self, name: str, arguments: Arguments) -> str:
        """Always answers in text, so that the model can recover from its own mistake."""
        try:
            if name not in self._tools:
                raise Refused(f"there is no tool named {name!r}")
            reply = self._tools[name].run(arguments)
            text = reply if isinstance(reply, str) else await reply
        except Refused as refusal:
            text = f"refused: {refusal}"
        tool, text = self._tools.get(name, _UNKNOWN), well_formed(text)
        self.calls.append(
            ToolCall(name, arguments, text, tool.reads_skill, tool.kind, "", tool.loads_skill)
        )
        return text

    def record(self, name: str, arguments: Arguments, result: str) -> None:
        """Note a call that was asked for and not run."""
        tool = self._tools.get(name, _UNKNOWN)
        self.calls.append(ToolCall(name, arguments, result, tool.reads_skill, tool.kind))


_UNKNOWN = Tool(ToolSpec("", "", {}), str)


def mock_tool(mock: MockTool) -> Tool:
    calls = count()
    spec = ToolSpec(mock.name, mock.description, mock.arguments_schema)
    return Tool(spec, lambda arguments: mock.reply(arguments, next(calls)))


def skill_tool(skill: Skill, on_load: Callable[[Skill], object]) -> Tool:
    def load(_: Arguments) -> str:
        on_load(skill)
        return skill.instructions

    spec = ToolSpec(skill.tool_name, skill.description, object_schema({}))
    return Tool(spec, load, reads_skill=True, loads_skill=skill.name)


def text_argument(arguments: Arguments, name: str) -> str:
    if not isinstance(value := arguments.get(name), str):
        raise Refused(f"the argument {name!r} must be a string")
    return value

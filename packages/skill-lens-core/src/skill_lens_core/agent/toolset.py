"""The tools that one conversation is offered."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from skill_lens_core.agent.invocation import filled_in
from skill_lens_core.agent.prompts import offered
from skill_lens_core.environment.base import Environment
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.mocks import COMMAND_TOOL
from skill_lens_core.models.skill import SKILL_DIRECTORY, Skill
from skill_lens_core.tools.command_tool import AgentShell, command_tool
from skill_lens_core.tools.file_tools import bundle_tools, workspace_tools
from skill_lens_core.tools.script_tool import script_tool
from skill_lens_core.tools.toolbox import Arguments, Tool, mock_tool, skill_list_tool, skill_tool

if TYPE_CHECKING:
    from skill_lens_core.tools.mcp_server import McpServer


def tools_for(
    skill: Skill,
    case: EvalCase,
    neighbours: Sequence[Skill],
    environment: Environment,
    cleanup: AsyncExitStack,
    servers: Sequence["McpServer"] = (),
) -> Iterator[Tool]:
    """The tools that load skills, the case's mocks and, with a workspace, the built-in tools."""
    loaded = [skill]
    task = (case.task or "").removesuffix(case.input_listing)
    choices = [_as_loaded(one, task) for one in offered(skill, case, neighbours)]
    if case.lists_skills:
        yield skill_list_tool(choices, loaded.append)
    else:
        yield from (skill_tool(one, loaded.append) for one in choices)
    yield from map(mock_tool, case.tools)
    if servers:
        # Imported late, as few cases have a server.
        from skill_lens_core.tools.mcp_server import server_tools

        for server in servers:
            yield from server_tools(server)
    if environment.workspace is None:
        if not case.stop_on_load and any(map(_names_its_files, (skill, *neighbours))):
            mocks = {mock.name for mock in case.tools}
            tools = _for_latest_skill(loaded, bundle_tools)
            yield from (tool for tool in tools if tool.spec.name not in mocks)
        return
    settings, bundles = environment.settings, [one.bundle for one in (skill, *neighbours)]
    yield from workspace_tools(environment.workspace, settings.max_file_bytes)
    if any(bundles):
        yield from _for_latest_skill(loaded, bundle_tools)
    shell = AgentShell(environment, cleanup)
    if settings.allow_scripts and any(bundle.scripts for bundle in bundles):
        yield from _for_latest_skill(
            loaded, lambda latest: [script_tool(environment, latest, shell)]
        )
    if environment.offers_shell and all(mock.name != COMMAND_TOOL for mock in case.tools):
        make_tool = partial(command_tool, shell, mentions_skill_files=any(bundles))
        yield from _for_latest_skill(loaded, lambda latest: [make_tool(latest)])


def _names_its_files(skill: Skill) -> bool:
    """Whether its instructions may send the agent to one, which it must then be able to read."""
    names = (path.rpartition("/")[2] for path in skill.bundle.paths)
    return any(name in skill.instructions for name in names) or (
        "references/" in skill.instructions and bool(skill.bundle)
    )


def _as_loaded(skill: Skill, task: str) -> Skill:
    instructions = filled_in(skill, task, SKILL_DIRECTORY)
    return (
        skill if instructions == skill.instructions else replace(skill, instructions=instructions)
    )


def _for_latest_skill(
    loaded: list[Skill], make_tools: Callable[[Skill], list[Tool]]
) -> Iterator[Tool]:
    """Tools that act on whichever skill is last in `loaded` at the time of each call."""

    def run(index: int, arguments: Arguments) -> str | Awaitable[str]:
        return make_tools(loaded[-1])[index].run(arguments)

    for index, tool in enumerate(make_tools(loaded[0])):
        yield replace(tool, run=partial(run, index))

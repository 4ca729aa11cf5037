"""The tools that one conversation is offered."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from skill_lens_core.agent.prompts import offered
from skill_lens_core.environment.scripts import ScriptSandbox
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.skill import Skill
from skill_lens_core.plugin.protocols import RunContext
from skill_lens_core.tools.file_tools import bundle_tools, workspace_tools
from skill_lens_core.tools.script_tool import script_tool
from skill_lens_core.tools.toolbox import Tool, mock_tool, skill_list_tool, skill_tool


def tools_for(
    skill: Skill, case: EvalCase, context: RunContext, scripts: ScriptSandbox | None
) -> Iterator[Tool]:
    loaded, others, workspace = [skill], context.neighbours, context.workspace
    choices = offered(skill, case, others)
    if case.lists_skills:
        yield skill_list_tool(choices, loaded.append)
    else:
        yield from (skill_tool(one, loaded.append) for one in choices)
    yield from map(mock_tool, case.tools)
    if workspace is None:
        return
    yield from workspace_tools(workspace, context.settings.max_file_bytes)
    if any(one.bundle for one in (skill, *others)):
        yield from _following(loaded, bundle_tools)
    if (
        scripts
        and context.settings.allow_scripts
        and any(one.bundle.scripts for one in (skill, *others))
    ):
        yield from _following(loaded, lambda active: [script_tool(scripts, active, workspace)])


def _following(loaded: list[Skill], make: Callable[[Skill], list[Tool]]) -> Iterator[Tool]:
    """Tools on a skill's files act on whichever skill loaded last."""

    def follow(index: int, tool: Tool) -> Tool:
        return replace(tool, run=lambda arguments: make(loaded[-1])[index].run(arguments))

    return (follow(index, tool) for index, tool in enumerate(make(loaded[0])))

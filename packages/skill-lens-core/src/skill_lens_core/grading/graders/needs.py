"""Which of Claude Code's tools a grader speaks of, and whether a runner has their like."""

import re

from skill_lens_core.loading.formats.plugin_eval.graders import CLAUDE_CODE_TOOLS
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.graders import Grader, RegexGrader
from skill_lens_core.plugin.base import Capabilities

_KINDS = {"Read": "read", "Write": "write", "Edit": "write", "Bash": "shell"}
_TOOL_ARGUMENTS = {"command": "Bash", "subagent_type": "Agent"}
# A word as it stands in JSON: between quotes, or as one alternative of a group.
_QUOTED_WORD = re.compile(r'(?<=["(:|])\w+(?=[\\?]*["|)])')


def why_ungradable(case: EvalCase, runner: Capabilities) -> str:
    """Names each grader whose verdict this runner would settle by lacking a tool."""
    if case.graders is None or runner.has_claude_code_tools:
        return ""
    kinds = runner.tool_kinds
    return "; ".join(
        f"grader {grader.name!r} needs the {tool} tool, which this runner has nothing like; "
        "use --runner claude-code"
        for grader in case.graders.items
        for tool in sorted(_tools_of(grader) - {"Skill"})
        if _KINDS.get(tool) not in kinds
    )


def _tools_of(grader: Grader) -> set[str]:
    if isinstance(grader, RegexGrader) and grader.target == "trace" and '"' in grader.pattern:
        words = set(_QUOTED_WORD.findall(grader.pattern))
        by_argument = {tool for key, tool in _TOOL_ARGUMENTS.items() if key in words}
        return by_argument | (words & CLAUDE_CODE_TOOLS)
    return {call.tool for call in grader.call_patterns}

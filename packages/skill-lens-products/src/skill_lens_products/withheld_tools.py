"""Keep a tool that the agent goes without from deciding a case in silence."""

import re
from collections.abc import Iterable, Iterator

from skill_lens_core import EvalCase, Skill
from skill_lens_products.installation import Installation


def checks_on_withheld_tools(installation: Installation, case: EvalCase) -> Iterator[str]:
    """Yield a reason for each such tool that a check names, as its verdict would be fixed."""
    named = set(case.tool_names)
    for check in case.checks:
        named.update(getattr(check.condition, "claude_code_tools", tuple)())
    # Only a running server can say whether it has a tool of the same name.
    if not case.mcp_servers:
        for tool in _withheld(installation, case):
            if tool in named:
                yield f"has a check on {_with_the_fix(installation, tool)}"


def withheld_tool_handicap(
    installation: Installation, case: EvalCase, skills: Iterable[Skill]
) -> str:
    """Name such a tool if the task or a skill asks for it, and otherwise return ""."""
    texts = [case.task or "", *(f"{one.frontmatter}\n{one.instructions}" for one in skills)]
    for tool in _withheld(installation, case):
        if any(re.search(rf"\b{tool}\b", text) for text in texts):
            return f"the skill or the task names {_with_the_fix(installation, tool)}"
    return ""


def _withheld(installation: Installation, case: EvalCase) -> list[str]:
    mocks = {tool.name for tool in case.tools}
    return [tool for tool in installation.withheld_tools if tool not in mocks]


def _with_the_fix(installation: Installation, tool: str) -> str:
    table = f"[runners.{installation.product.name}]"
    return f"{tool}, which the agent has only with `web_search = true` under {table}"

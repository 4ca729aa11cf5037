"""Withhold a verdict that a subagent's unrecorded calls could overturn."""

from typing import get_args

from skill_lens_core.models.conditions import FinishedRun, NotRecorded
from skill_lens_core.models.results import ToolKind


def require_every_call(run: FinishedRun, tool: str = "") -> None:
    """Raise NotRecorded if calls may be missing from the run: any at all, or those to `tool`."""
    if run.result.has_unseen_calls and not _is_served_by_us(tool, run):
        raise NotRecorded("the calls of the subagent that the agent started; use an API key")


def _is_served_by_us(tool: str, run: FinishedRun) -> bool:
    """Whether a mock or one of the case's servers answers it, and so sees whoever calls."""
    if tool in get_args(ToolKind):
        return False
    is_a_mock = any(mock.name == tool for mock in run.case.tools)
    return is_a_mock or any(tool.startswith(f"mcp__{name}__") for name in run.case.mcp_servers)

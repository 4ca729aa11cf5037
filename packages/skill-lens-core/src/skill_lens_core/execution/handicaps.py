"""Why a failure may be down to one of our limits and not to the skill."""

import re

from msgspec.structs import replace

from skill_lens_core.checks.command import NO_NETWORK
from skill_lens_core.execution.simulated_user import out_of_turns
from skill_lens_core.models.mocks import COMMAND_TOOL
from skill_lens_core.models.results import Outcome, RunResult, ToolCall
from skill_lens_core.planning.missing_parts import named_plugin_parts
from skill_lens_core.planning.plan import Plan, WorkItem
from skill_lens_core.planning.targets import Target
from skill_lens_core.text import shorten
from skill_lens_core.tools.file_tools import MORE_FILES

_REFUSED_AT_A_CAP = re.compile(r"refused: .* over max_(file_bytes|files|total_bytes)\b.*")
_TOO_LARGE_TO_READ = re.compile(r"refused: .* is larger than [\d,]+ bytes")
_OUTPUT_OMITTED = re.compile(r"\n\[[\d,]+ more bytes omitted\]")
_WRITE_BESIDE_THE_WORKSPACE = re.compile(r"\.\./.{0,200}Read-only file system")


def with_limits_named(failure: Outcome, item: WorkItem, result: RunResult, plan: Plan) -> Outcome:
    """Make a failure that met one of our limits an error, unless that would hide a difference.

    A fixed limit binds both sides of a comparison alike, so there the failure stands, with a note.
    """
    if limit := limit_met(result):
        return _errored(failure, limit)
    target = plan.target_of(item)
    parts = _missing_parts(item, target, result)
    limit = _missing_plugin(item, target, parts) or _fixed_limit_met(item, target, result)
    if not limit:
        return failure
    other = plan.counterpart_of(item)
    # A part that only this side names may work well where the plugin is installed.
    if other and set(parts) <= set(_parts_named_by(other)):
        return replace(failure, fixed_limit=limit, notes=[*failure.notes, limit])
    return _errored(failure, limit)


def _errored(failure: Outcome, error: str) -> Outcome:
    return replace(failure, status="errored", score=None, error=error)


def limit_met(result: RunResult) -> str:
    """The trouble that the run met on this machine, which another try may not meet, or ""."""
    if result.handicap:
        return f"it failed, and {result.handicap}"
    for ran in result.commands:
        if ran.stopped:
            return f"it failed after the command {shorten(ran.command, 80)!r} {ran.stopped}"
        if _WRITE_BESIDE_THE_WORKSPACE.search(ran.output):
            why = "could not write beside the workspace, which is read-only in the sandbox"
            return f"it failed after the command {shorten(ran.command, 80)!r} {why}"
        if NO_NETWORK.search(ran.output):
            why = "found no network, which the sandbox does not have"
            return f"it failed after the command {shorten(ran.command, 80)!r} {why}"
    for call in result.tool_calls:
        if call.kind and _REFUSED_AT_A_CAP.fullmatch(call.result):
            return f"it failed after {call.name} was {shorten(call.result, 200)}"
    return ""


def _fixed_limit_met(item: WorkItem, target: Target, result: RunResult) -> str:
    """The limit that the run met and that any other try would have too, or "".

    A count of requests or answers that the user chose is part of the test, so passing it fails.
    """
    settings, user = target.settings, item.case.user
    if result.fixed_handicap:
        return f"it failed, and {result.fixed_handicap}"
    if result.stopped_by == "max_requests" and "max_requests" not in settings.model_fields_set:
        fix = "set max_requests to choose the limit yourself"
        return f"it was stopped at the default max_requests of {settings.max_requests}; {fix}"
    if user and "max_turns" not in user.model_fields_set and out_of_turns(user) in result.notes:
        return f"it failed, and {out_of_turns(user)}; set that to choose the limit yourself"
    for call in result.tool_calls:
        if limit := _limit_of_a_tool(call, item, result):
            return f"it failed after {call.name} {limit}"
    return ""


def _limit_of_a_tool(call: ToolCall, item: WorkItem, result: RunResult) -> str:
    if call.kind == "read" and _TOO_LARGE_TO_READ.fullmatch(call.result):
        setting = "" if call.reads_skill else " (max_file_bytes)"
        return f"was {shorten(call.result, 200)}{setting}"
    if call.reads_skill and call.result == f"refused: {item.skill.bundle.over_cap}":
        return f"was {call.result}"
    if call.name == "run_script" and _OUTPUT_OMITTED.search(call.result):
        return "had its output cut at max_script_output_bytes"
    is_cut = call.name == "list_files" and call.result.endswith(MORE_FILES)
    if is_cut and COMMAND_TOOL not in result.tools_offered:
        return "left out files, which only a shell could find; set `shell: true` in the workspace"
    return ""


def _missing_parts(item: WorkItem, target: Target, result: RunResult) -> list[str]:
    # Whether a skill loads does not depend on what it would then use.
    if item.case.stop_on_load or result.skill_triggered is False:
        return []
    return [] if target.runner.capabilities.installs_plugins else _parts_named_by(item)


def _parts_named_by(item: WorkItem) -> list[str]:
    return [] if item.skill.absent else named_plugin_parts(item.skill, item.case, item.neighbours)


def _missing_plugin(item: WorkItem, target: Target, parts: list[str]) -> str:
    if not parts or item.skill.plugin is None:
        return ""
    missing = f"the plugin {item.skill.plugin.name}, whose {', '.join(parts)} the skill names"
    runner = target.runner.name
    return f"it failed, and {runner} cannot install {missing}; use claude-code or copilot"

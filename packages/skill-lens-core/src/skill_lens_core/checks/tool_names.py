"""Which tools a run's agent had, so that a check on one that it lacked does not pass unearned."""

from collections.abc import Collection

from skill_lens_core.models.conditions import FinishedRun
from skill_lens_core.models.mocks import BUILTIN_TOOLS, COMMAND_TOOL

CLAUDE_CODE_TOOLS = frozenset(
    {"Read", "Write", "Edit", "Bash", "Skill", "Glob", "Grep", "Agent", "Task", "ToolSearch"}
    | {"WebFetch", "WebSearch", "NotebookRead", "NotebookEdit", "MultiEdit", "TodoWrite"}
    | {"TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "TaskStop", "TaskOutput"}
    | {"AskUserQuestion", "EnterPlanMode", "ExitPlanMode", "PowerShell"}
)
UNLISTED_TOOLS = frozenset(
    {"Skill", "skill", "activate_skill", "load_skill", "web_search"}
    | {"list_skill_files", "read_skill_file", "run_script"}
)
"""An agent may have these although its runner does not list them: a skill's, and a provider's."""
RUNNERS_OWN_TOOLS = frozenset(
    {*BUILTIN_TOOLS, COMMAND_TOOL, *UNLISTED_TOOLS, *CLAUDE_CODE_TOOLS}
    | {"CronCreate", "CronDelete", "CronList", "EnterWorktree", "ExitWorktree"}
    | {"Monitor", "SendMessage"}
    # Copilot
    | {"bash", "powershell", "read_bash", "write_bash", "view", "create", "edit", "grep", "rg"}
    | {"glob", "str_replace_editor", "task", "ask_user", "web_fetch"}
    # Codex
    | {"exec", "exec_command", "shell", "shell_command", "write_stdin", "apply_patch"}
    | {"update_plan", "view_image", "spawn_agent"}
    # Gemini
    | {"read_many_files", "list_directory", "grep_search", "replace", "run_shell_command"}
    | {"google_web_search"}
    # OpenCode
    | {"read", "write", "list", "multiedit", "webfetch", "websearch", "todowrite"}
)
"""Names that are spelt right, although this run's agent may have no such tool."""


def lists_every_tool(run: FinishedRun) -> bool:
    """Whether the runner reported its agent's tools. A search or a script reaches more."""
    offered = run.result.tools_offered
    return bool(offered) and {"ToolSearch", "tool_search", "exec"}.isdisjoint(offered)


def known_tools(run: FinishedRun) -> Collection[str]:
    """The tools that the agent surely had. One of an MCP server's is there under both its names."""
    names = {*run.result.tools_offered, *(call.full_name for call in run.result.tool_calls)}
    names |= {name.split("__", 2)[-1] for name in names}
    return names | {mock.name for mock in run.case.tools}

"""When a case that asks only which skill loads has its answer, and when it is out of turns."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.results import ToolCall
from skill_lens_core.models.skill import Skill

LOOKING_FACTOR = 3
"""An agent that is only looking around gets this many times `decision_turns`."""

_INSPECTS = re.compile(
    r"(\S*/bin/)?(\[|awk|basename|cat|cd|command -v|cut|date|diff|dirname|done|du|echo|false|fd|fi"
    r"|file|find|for|grep|head|jq|ls|nl|printenv|printf|pwd|readlink|realpath|rg|sed -n|sort|stat"
    r"|tail|test|tr|tree|true|type|uname|uniq|wc|which|whoami|env$|\S+ --version$"
    r"|git( -C \S*| --no-pager)* (blame|branch|diff|grep|log|ls-files|ls-tree|remote|rev-parse"
    r"|show|status))(\s|$)"
)
_QUOTED = re.compile(r"""\\.|'[^']*'|"[^"]*"|[\d&]?>\s*/dev/null|2>&1|(?<!\S)#.*""")
_BETWEEN_STEPS = re.compile(r"[|;&\n()]|(?<!\S)(?:do|if|then|else|xargs(?: -\S+)*|-exec)\s")
# Codex can call its tools from JavaScript.
_COMMAND_IN_SOURCE = re.compile(r"""\bcmd["']?\s*:\s*(["'`])((?:\\.|(?!\1)[^\\])*)\1""", re.S)
_SHELL_WRAPPER = re.compile(r"""\S*sh -l?c (['"]?)(.*)\1""", re.S)


class TurnLimit(NamedTuple):
    """How a run ended that used up its turns."""

    note: str = ""
    error: str | None = None
    """Set if the agent had not decided, so that there is nothing to grade."""


def triggered(skill: Skill, calls: Sequence[ToolCall]) -> bool:
    """Whether a call loaded the skill or, where the case is a plugin's, any skill."""
    return any(call.loads_skill and skill.name in ("", call.loads_skill) for call in calls)


def decided(case: EvalCase, skill: Skill, calls: Sequence[ToolCall]) -> bool:
    """Whether a case that asks only which skill loads has its answer."""
    return any(triggered(Skill(name) if name else skill, calls) for name in case.stop_on_load)


def turn_limit(case: EvalCase, turns: int, calls: Sequence[ToolCall]) -> TurnLimit | None:
    """The limit that ends a run which is still calling tools after so many replies, if any."""
    if case.max_turns is not None and turns >= case.max_turns:
        return TurnLimit()
    if case.decision_turns is None or turns < case.decision_turns:
        return None
    setting = f"decision_turns ({case.decision_turns})"
    if any(map(_is_work, calls)):
        return TurnLimit(f"ended after {turns} turns by {setting}, as the agent had begun the work")
    if turns >= LOOKING_FACTOR * case.decision_turns:
        undecided = f"the agent was still looking around after {turns} turns"
        return TurnLimit(error=f"{undecided}, {LOOKING_FACTOR} times {setting}; raise it")
    return None


def _is_work(call: ToolCall) -> bool:
    """Whether the call does the task. A read, a search or a mock may only be looking around."""
    command = call.arguments.get("command") or call.arguments.get("cmd") or ""
    if call.kind != "shell":
        return call.kind == "write" and command != "view"  # Copilot's editor also shows files.
    script = " ".join(map(str, command)) if isinstance(command, list) else str(command)
    source = str(call.arguments.get("_raw", ""))
    if not script and "apply_patch" not in source:
        script = "\n".join(found[2] for found in _COMMAND_IN_SOURCE.finditer(source))
    if wrapped := _SHELL_WRAPPER.fullmatch(script):
        script = wrapped[2]
    script = _QUOTED.sub("", script)
    steps = [step.strip() for step in _BETWEEN_STEPS.split(script) if step.strip()]
    writes = ">" in script or " -delete" in script
    return writes or not steps or not all(_INSPECTS.match(step) for step in steps)

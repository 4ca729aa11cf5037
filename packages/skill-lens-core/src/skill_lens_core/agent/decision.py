"""When a case that asks only which skill loads has its answer, and when it is out of turns."""

from collections.abc import Sequence
from typing import NamedTuple

from skill_lens_core.agent.call_effects import effect_of
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.results import ToolCall
from skill_lens_core.models.skill import Skill

LOOKING_FACTOR = 3
"""An agent that is only looking around gets this many times `decision_turns`."""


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
    if any(effect_of(call) == "writes" for call in calls):
        return TurnLimit(f"ended after {turns} turns by {setting}, as the agent had begun the work")
    if turns < LOOKING_FACTOR * case.decision_turns:
        return None
    bound = f"{turns} turns, {LOOKING_FACTOR} times {setting}"
    if any(call.kind == "shell" and effect_of(call) == "unknown" for call in calls):
        return TurnLimit(f"ended after {bound}, as the agent was running commands of its own")
    return TurnLimit(error=f"the agent was still looking around after {bound}; raise it")

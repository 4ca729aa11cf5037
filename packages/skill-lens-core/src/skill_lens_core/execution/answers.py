"""What counts as an agent's answer, decided alike for every runner before any check sees it."""

from msgspec.structs import replace

from skill_lens_core.agent.call_effects import effect_of
from skill_lens_core.models.answer import has_a_reasoning_tag, split_reply
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.results import Outcome, PromptRun, RunResult, ToolCall
from skill_lens_core.planning.plan import WorkItem

NO_ANSWER = "the agent gave no answer and did no work, so its checks show nothing"
_IDLE_REPLY = "Done."


def instructions_of(item: WorkItem) -> list[str]:
    """All that the agent may have been told about the form of its answer."""
    return [*item.case.prompts, *(skill.instructions for skill in (item.skill, *item.neighbours))]


def idle_result(item: WorkItem) -> RunResult:
    """The result of an agent that does no work, and says that it has."""
    forced = item.skill.name if item.case.mode == "loaded" else ""
    replies = [PromptRun(_IDLE_REPLY, 0, False, forced) for _ in item.case.prompts]
    return RunResult(
        output=_IDLE_REPLY,
        prompts=replies,
        skill_triggered=False,
        tokens=0,
        cost_usd=0.0,
        latency_ms=0.0,
    )


def with_reasoning_apart(item: WorkItem, result: RunResult) -> RunResult:
    replies = [result.output, *(prompt.output for prompt in result.prompts)]
    if not any(map(has_a_reasoning_tag, replies)):
        return replace(result, reasoning="")
    instructions = instructions_of(item)
    prompts = [
        replace(prompt, output=split_reply(prompt.output, instructions).answer)
        for prompt in result.prompts
    ]
    answer, reasoning = split_reply(result.output, instructions)
    return replace(result, output=answer, reasoning=reasoning, prompts=prompts)


def went_unanswered(case: EvalCase, result: RunResult) -> bool:
    """Whether some prompt got neither words nor work. Any negative check would hold on that."""
    start = 0
    for prompt in result.prompts:
        calls = result.tool_calls[start : start + prompt.calls]
        start += prompt.calls
        if _is_blank(prompt.output) and not any(_is_work(call, case) for call in calls):
            return True
    return False


def _is_blank(text: str) -> bool:
    """Whether the text shows nothing. A zero-width character is not printable."""
    return not any(character.isprintable() and not character.isspace() for character in text)


def _is_work(call: ToolCall, case: EvalCase) -> bool:
    conditions = [check.condition for check in case.checks]
    if call.reads_skill or call.loads_skill:
        return any(condition.counts_loads_as_work for condition in conditions)
    if any(condition.asks_for_a_call for condition in conditions):
        return True
    is_a_mock = any(call.name == tool.name for tool in case.tools)
    may_change_files = call.kind is not None and effect_of(call) != "inspects"
    return is_a_mock or may_change_files


def unless_unearned(outcome: Outcome, case: EvalCase) -> Outcome:
    """Take the credit from a run that went unanswered, unless a check asked for an empty reply.

    If it missed a check it fails, whatever the threshold. If it missed none, it errors.
    """
    if outcome.score is None:
        return outcome
    if outcome.score < 1:
        return replace(outcome, status="failed", score=0.0)
    can_ask = any(check.condition.can_ask_for_no_reply() for check in case.checks)
    if can_ask and _is_blank(outcome.output):
        return outcome
    return replace(outcome, status="errored", score=None, error=NO_ANSWER)

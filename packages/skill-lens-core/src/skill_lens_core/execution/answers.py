"""What counts as an agent's answer, decided alike for every runner before any check sees it."""

from msgspec.structs import replace

from skill_lens_core.models.answer import split_reply
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.results import Outcome, RunResult
from skill_lens_core.planning.plan import WorkItem

NO_ANSWER = "the agent gave no answer and did no work, so its checks show nothing"


def instructions_of(item: WorkItem) -> list[str]:
    """All that the agent may have been told about the form of its answer."""
    return [*item.case.prompts, *(skill.instructions for skill in (item.skill, *item.neighbours))]


def with_reasoning_apart(item: WorkItem, result: RunResult) -> RunResult:
    instructions = instructions_of(item)
    prompts = [
        replace(prompt, output=split_reply(prompt.output, instructions).answer)
        for prompt in result.prompts
    ]
    answer, reasoning = split_reply(result.output, instructions)
    return replace(result, output=answer, reasoning=reasoning, prompts=prompts)


def went_unanswered(case: EvalCase, result: RunResult) -> bool:
    """Whether some prompt got neither words nor work. Any negative check would hold on that."""
    # Loading a skill is no work, unless which skill loads is what the case asks.
    loads_count = bool(case.trajectory or case.graders)
    start = 0
    for prompt in result.prompts:
        calls = result.tool_calls[start : start + prompt.calls]
        start += prompt.calls
        did_work = any(loads_count or not call.reads_skill for call in calls)
        if not prompt.output.strip() and not did_work:
            return True
    return False


def unless_unearned(outcome: Outcome, case: EvalCase) -> Outcome:
    """For a run that went unanswered: it passes only if a check asked for an empty reply."""
    on_the_reply = (check.kind for check in case.assertions if not check.reads_file)
    asked_for_nothing = not outcome.output.strip() and {"equals", "regex"} & set(on_the_reply)
    if outcome.status != "passed" or asked_for_nothing:
        return outcome
    return replace(outcome, status="errored", error=NO_ANSWER)

"""Cases that ask only which skill loads. They pay for the decision, and for nothing after it."""

from dataclasses import replace

from skill_lens_core.agent.decision import decided
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.results import RunResult
from skill_lens_core.models.skill import Skill, Suite


def with_early_stop(suite: Suite, turns: int) -> Suite:
    cases = tuple(
        _with_early_stop(case, turns) if case.mode == "offered" else case for case in suite.cases
    )
    return replace(suite, cases=cases)


def _with_early_stop(case: EvalCase, turns: int) -> EvalCase:
    if not (names := case.stop_on_load or _deciding_loads(case)):
        return case
    bound = None if case.max_turns else turns
    return case.model_copy(update={"stop_on_load": names, "decision_turns": bound})


def _deciding_loads(case: EvalCase) -> tuple[str, ...]:
    """The skills whose loading settles every check of the case, if there are such."""
    expected = case.expected_loads
    asks_only_for_loads = len(expected) == len(case.checks) and not case.guards
    if not (expected and asks_only_for_loads) or case.task is None:
        return ()
    if len(expected) == 1 and len(expected[0].skills) <= 1:
        return expected[0].skills or ("",)
    # Any one unwanted skill fails the case, but several wanted skills must all be waited for.
    if all(load.skills and not load.wanted for load in expected):
        return tuple(load.skills[0] for load in expected)
    return ()


def saw_only_descriptions(case: EvalCase, skill: Skill, result: RunResult) -> bool:
    """Whether no skill's body or files could have reached the model before it chose."""
    calls = result.tool_calls
    if decided(case, skill, calls[-1:]):
        calls = calls[:-1]
    return bool(case.stop_on_load) and not any(call.reads_skill or call.kind for call in calls)

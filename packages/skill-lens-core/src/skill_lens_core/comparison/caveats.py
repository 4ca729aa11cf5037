"""Find the reasons why a delta would not measure the skill."""

from collections import defaultdict
from collections.abc import Sequence

from skill_lens_core.comparison.pairs import Pair
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.results import Outcome
from skill_lens_core.models.skill import Suite

_LOPSIDED_RATE = 0.25
_LOPSIDED_RUNS = 3


def never_loaded(suites: Sequence[Suite], pairs: Sequence[Pair]) -> list[tuple[str, str]]:
    """Each skill and comparison where the skill was only offered, was wanted, and never loaded."""
    offered = {suite.label for suite in suites if _relies_on_loading(suite)}
    loads = defaultdict(list)
    for pair in pairs:
        if pair.skill_name in offered:
            for run in pair.treatment.scored:
                loads[pair.skill_name, pair.runner].append(_may_have_loaded(run))
    return [group for group, seen in loads.items() if not any(seen)]


def _relies_on_loading(suite: Suite) -> bool:
    """Whether every case only offers the skill, and some case wants it loaded."""
    only_offered = all(case.mode == "offered" and not case.routes for case in suite.cases)
    return only_offered and any(map(_wants_a_load, suite.cases))


def _may_have_loaded(run: Outcome) -> bool:
    return run.skill_triggered is not False or any(call.loads_skill for call in run.tool_calls)


def _wants_a_load(case: EvalCase) -> bool:
    return all(expected.wanted for expected in case.expected_loads)


def other_differences(pairs: Sequence[Pair], *, of_models: bool = False) -> list[str]:
    """What else set the arms of a case apart: tools or, unless compared, model and effort."""
    found: dict[str, None] = {}
    for pair in pairs:
        new, old = pair.treatment.scored, pair.control.scored
        if not new or not old:
            continue
        if all(run.tools_offered for run in (*new, *old)):
            for arm, own, other in (("candidate", new, old), ("baseline", old, new)):
                if tools := _always_offered(own).difference(*(run.tools_offered for run in other)):
                    found[f"only the {arm} had {', '.join(sorted(tools))}"] = None
        models, old_models = ({run.model for run in runs} - {""} for runs in (new, old))
        if not of_models and models and old_models and models.isdisjoint(old_models):
            found[f"the candidate ran on {min(models)} and the baseline on {min(old_models)}"] = (
                None
            )
        effort, old_effort = _effort(new), _effort(old)
        if not of_models and effort != old_effort:
            found[
                f"the candidate ran at {effort} effort and the baseline at {old_effort} effort"
            ] = None
    return list(found)


def _effort(runs: Sequence[Outcome]) -> str:
    chosen = {effort for run in runs for effort in run.own_efforts}
    return " or ".join(sorted(chosen)) or "the runner's usual"


def _always_offered(runs: Sequence[Outcome]) -> set[str]:
    return set(runs[0].tools_offered).intersection(*(run.tools_offered for run in runs))


def lopsided_errors(candidate: Sequence[Outcome], baseline: Sequence[Outcome]) -> str:
    """A caveat if one arm errored far more often than the other, and otherwise "".

    Leaving errored runs out is fair only while the arms error alike.
    """
    candidate_errors = sum(run.status == "errored" for run in candidate)
    baseline_errors = sum(run.status == "errored" for run in baseline)
    if abs(candidate_errors - baseline_errors) < max(
        _LOPSIDED_RUNS, _LOPSIDED_RATE * len(baseline)
    ):
        return ""
    worse_arm = "candidate" if candidate_errors > baseline_errors else "baseline"
    return (
        f"the {worse_arm} errored far more often"
        f" (candidate {candidate_errors} of {len(candidate)} runs,"
        f" baseline {baseline_errors} of {len(baseline)})"
    )

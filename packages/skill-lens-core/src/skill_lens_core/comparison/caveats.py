"""When a delta would not measure the skill."""

from collections import defaultdict
from collections.abc import Sequence

from skill_lens_core.comparison.pairs import Pair
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.results import Outcome
from skill_lens_core.models.skill import Suite

_LOPSIDED_RATE, _LOPSIDED_RUNS = 0.25, 3


def never_loaded(suites: Sequence[Suite], pairs: Sequence[Pair]) -> list[tuple[str, str]]:
    """Each skill and comparison where the skill was only offered, was wanted, and never loaded."""
    offered = {
        suite.label
        for suite in suites
        if all(case.mode == "offered" and not case.routes for case in suite.cases)
        and any(map(_wants_a_load, suite.cases))
    }
    loads = defaultdict(list)
    for pair in pairs:
        if pair.skill_name in offered:
            for run in pair.treatment.scored:
                loads[pair.skill_name, pair.runner].append(_may_have_loaded(run))
    return [group for group, seen in loads.items() if not any(seen)]


def _may_have_loaded(run: Outcome) -> bool:
    return run.skill_triggered is not False or any(call.loads_skill for call in run.tool_calls)


def _wants_a_load(case: EvalCase) -> bool:
    wanted = case.trajectory
    return wanted is None or (wanted.skill_triggered is not False and not wanted.skills_not_loaded)


def lopsided_errors(candidate: Sequence[Outcome], baseline: Sequence[Outcome]) -> str:
    """Leaving errored runs out is fair only while the arms error alike."""
    new, old = (sum(run.status == "errored" for run in runs) for runs in (candidate, baseline))
    if abs(new - old) < max(_LOPSIDED_RUNS, _LOPSIDED_RATE * len(baseline)):
        return ""
    return (
        f"the {'candidate' if new > old else 'baseline'} errored far more often"
        f" (candidate {new} of {len(candidate)} runs, baseline {old} of {len(baseline)})"
    )

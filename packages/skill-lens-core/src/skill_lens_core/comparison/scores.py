"""Mean scores, and how they changed between the sides of a comparison."""

from collections.abc import Sequence
from math import fsum

from skill_lens_core.comparison.pairs import Pair, pair_up, pooled
from skill_lens_core.models.report import SkillVerdict
from skill_lens_core.models.results import Outcome

# Rounding takes the error of floats out of a difference, so that meeting `min_delta` passes.
_DECIMALS = 12


def mean_score(runs: Sequence[Outcome]) -> float | None:
    """The mean, in which an errored run counts as 0. None if no run has a score.

    It is None too if a run was graded by a version that gave no score.
    """
    scores = []
    for run in runs:
        if run.score is not None:
            scores.append(run.score)
        elif run.status != "errored":
            return None
    return fsum(scores) / len(runs) if scores else None


def score_delta(pairs: Sequence[Pair]) -> float | None:
    """The treatment's mean score minus the control's, over the runs that did not error."""
    new, old = (mean_score(runs.scored) for runs in pooled(pairs))
    if new is None or old is None:
        return None
    return round(new - old, _DECIMALS)


def score_delta_after_a_drop(
    skill: SkillVerdict, comparable: Sequence[Pair], confirming: Sequence[Outcome]
) -> float:
    """The lower of the planned runs' change in a skill's score, and that of its confirmed cases.

    The second is from the `confirming` runs, so that luck in the planned runs cannot hide a drop.
    """
    planned = [pair for pair in comparable if pair.skill_name == skill.skill_name]
    confirmed = {case.case_name for case in (*skill.regressed_cases, *skill.improved_cases)}
    runs = [o for o in confirming if o.skill_name == skill.skill_name and o.case_name in confirmed]
    changes = [score_delta([pair]) or 0.0 for pair in pair_up(runs, [comparable[0].comparison])]
    in_confirmed_cases = round(fsum(changes) / max(len(planned), 1), _DECIMALS)
    return min(score_delta(planned) or 0.0, in_confirmed_cases)

"""What each run of a case passes or fails, for the confirmation test: its verdict and checks."""

from collections.abc import Sequence
from typing import NamedTuple

from skill_lens_core.comparison.pairs import Pair
from skill_lens_core.models.results import Check, Outcome


class CheckKey(NamedTuple):
    """Names one check across the runs of a case. Two skills may ship checks with the same id."""

    evaluator: str
    id: str
    skill: str


ANY_CREDIT = CheckKey("", "a score above 0", "")
"""Stands for what is no check of the case but leaves it no credit, such as a stop or silence."""


def checks_to_test(pair: Pair) -> list[CheckKey]:
    """The checks that every scored run has, and `ANY_CREDIT` if the sides differ in it."""
    new, old = pair.treatment.scored, pair.control.scored
    first, *others = map(checks_by_key, [*new, *old])
    keys = [key for key in first if all(key in checks for checks in others)]
    new_credited, old_credited = sum(map(_has_credit, new)), sum(map(_has_credit, old))
    if new_credited * len(old) != old_credited * len(new):
        keys.append(ANY_CREDIT)
    return keys


def measures_of(outcome: Outcome, keys: Sequence[CheckKey]) -> list[bool]:
    """Whether the run passed, and then whether each of these checks held."""
    checks = checks_by_key(outcome) if keys else {}
    measures = [outcome.status == "passed"]
    for key in keys:
        if key == ANY_CREDIT:
            measures.append(_has_credit(outcome))
        else:
            measures.append(key not in checks or checks[key].passed)
    return measures


def _has_credit(outcome: Outcome) -> bool:
    return outcome.score != 0


def checks_by_key(outcome: Outcome) -> dict[CheckKey, Check]:
    checks = {}
    for score in outcome.scores:
        for check in score.checks:
            checks[CheckKey(score.evaluator, check.id, check.skill)] = check
    return checks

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


def shared_checks(pair: Pair) -> list[CheckKey]:
    """The checks that were graded in every scored run, on both sides."""
    first, *others = map(checks_by_key, [*pair.treatment.scored, *pair.control.scored])
    return [key for key in first if all(key in checks for checks in others)]


def measures_of(outcome: Outcome, keys: Sequence[CheckKey]) -> list[bool]:
    """Whether the run passed, and then whether each of these checks held."""
    checks = checks_by_key(outcome) if keys else {}
    held = [key not in checks or checks[key].passed for key in keys]
    return [outcome.status == "passed", *held]


def checks_by_key(outcome: Outcome) -> dict[CheckKey, Check]:
    checks = {}
    for score in outcome.scores:
        for check in score.checks:
            checks[CheckKey(score.evaluator, check.id, check.skill)] = check
    return checks

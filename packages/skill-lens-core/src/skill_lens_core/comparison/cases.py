"""Sum up the runs of each case, and find the cases that are flaky or broken."""

from collections import Counter
from collections.abc import Iterator, Sequence

from skill_lens_core.comparison.pairs import Pair, pair_up, pooled
from skill_lens_core.models.comparison import against_the_baseline
from skill_lens_core.models.report import CaseRecord
from skill_lens_core.models.results import CANDIDATE, Check, Outcome
from skill_lens_core.text import shorten

_FAILURES_TO_CALL_BROKEN = 3
_STATEMENT_CHARACTERS = 80


def case_record(*pairs: Pair) -> CaseRecord:
    """Sum up one case, of which each of `pairs` holds some runs."""
    treatment, control = pooled(pairs)
    new, old = treatment.scored, control.scored
    gained = treatment.passed * len(old) > control.passed * len(new)
    return CaseRecord(
        **pairs[0].names,
        passed=treatment.passed,
        runs=len(new),
        baseline_passed=control.passed,
        baseline_runs=len(old),
        checks=_failed_more_often(old, new) if gained else _failed_more_often(new, old),
    )


def flaky_and_broken(
    outcomes: Sequence[Outcome], targets: Sequence[str]
) -> tuple[list[CaseRecord], list[CaseRecord]]:
    """The cases that the candidate both passed and failed, and those that it always failed."""
    flaky, broken = [], []
    candidates = [outcome for outcome in outcomes if outcome.arm == CANDIDATE]
    for pair in pair_up(candidates, against_the_baseline(targets)):
        passed, failed = pair.treatment.passed, pair.treatment.failed
        if passed and failed:
            flaky.append(case_record(pair))
        elif failed >= _FAILURES_TO_CALL_BROKEN:
            broken.append(case_record(pair))
    return flaky, broken


def _failed_more_often(worse: Sequence[Outcome], better: Sequence[Outcome]) -> list[str]:
    """The checks that fail at a higher rate in the `worse` runs, the widest gap first."""
    # Each side is weighted by the other's size, which compares the rates in whole numbers.
    gaps = Counter[str]()
    for run in worse:
        for name in _failed_check_names(run):
            gaps[name] += max(len(better), 1)
    for run in better:
        for name in _failed_check_names(run):
            gaps[name] -= len(worse)
    return [name for name, gap in gaps.most_common() if gap > 0]


def _failed_check_names(outcome: Outcome) -> Iterator[str]:
    for score in outcome.scores:
        if not score.passed:
            names = [_check_name(check) for check in score.checks if not check.passed]
            yield from names or [score.evaluator]


def _check_name(check: Check) -> str:
    """A check's id or, for a rubric item, its statement, since that id is only a number."""
    is_rubric_item = check.statement and not check.skill
    return shorten(check.statement, _STATEMENT_CHARACTERS) if is_rubric_item else check.id

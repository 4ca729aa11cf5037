"""What all the runs of a case say about it."""

from collections import Counter
from collections.abc import Iterator, Sequence

from skill_lens_core.comparison.pairs import Pair, pair_up, pooled
from skill_lens_core.models.comparison import against_the_baseline
from skill_lens_core.models.report import CaseRecord
from skill_lens_core.models.results import CANDIDATE, Check, Outcome
from skill_lens_core.text import shorten

_FAILURES_TO_CALL_BROKEN = 3
_STATEMENT_CHARACTERS = 80


def case_record(*parts: Pair) -> CaseRecord:
    """Sum up one case, of which each of `parts` holds some runs."""
    treatment, control = pooled(parts)
    new, old = treatment.scored, control.scored
    gained = treatment.passed * len(old) > control.passed * len(new)
    return CaseRecord(
        **parts[0].names,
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
    gaps = Counter[str]()
    for runs, weight in (worse, max(len(better), 1)), (better, -len(worse)):
        for name in (name for run in runs for name in _failures(run)):
            gaps[name] += weight
    return [name for name, gap in gaps.most_common() if gap > 0]


def _failures(outcome: Outcome) -> Iterator[str]:
    for score in outcome.scores:
        if not score.passed:
            yield from [_name(c) for c in score.checks if not c.passed] or [score.evaluator]


def _name(check: Check) -> str:
    """A rubric item's id is only its number, which tells a reader nothing."""
    is_rubric_item = check.statement and not check.skill
    return shorten(check.statement, _STATEMENT_CHARACTERS) if is_rubric_item else check.id

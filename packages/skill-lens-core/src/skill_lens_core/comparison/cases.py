"""What all the runs of a case say about it."""

from collections import Counter
from collections.abc import Iterator, Sequence

from skill_lens_core.comparison.delta import ARMS, Pair, pair_up
from skill_lens_core.models.report import CaseRecord
from skill_lens_core.models.results import Check, Outcome
from skill_lens_core.text import shorten

_FAILURES_TO_CALL_BROKEN = 3
_STATEMENT_CHARACTERS = 80


def record_of(*parts: Pair) -> CaseRecord:
    """`parts` hold different runs of one case."""
    new, old = ([run for part in parts for run in part.scored(arm)] for arm in ARMS)
    passed, baseline_passed = (sum(part.passed(arm) for part in parts) for arm in ARMS)
    gained = passed * len(old) > baseline_passed * len(new)
    return CaseRecord(
        **parts[0].names,
        passed=passed,
        runs=len(new),
        baseline_passed=baseline_passed,
        baseline_runs=len(old),
        checks=_failed_more_often(old, new) if gained else _failed_more_often(new, old),
    )


def flaky_and_broken(outcomes: Sequence[Outcome]) -> tuple[list[CaseRecord], list[CaseRecord]]:
    flaky, broken = [], []
    for pair in pair_up([outcome for outcome in outcomes if outcome.arm == "candidate"], []):
        passed, runs = pair.passed("candidate"), len(pair.scored("candidate"))
        if 0 < passed < runs:
            flaky.append(record_of(pair))
        elif not passed and runs >= _FAILURES_TO_CALL_BROKEN:
            broken.append(record_of(pair))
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

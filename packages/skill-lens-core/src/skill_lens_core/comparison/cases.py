"""Sum up the runs of each case, and find the cases that are flaky or broken."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from skill_lens_core.comparison.measures import ANY_CREDIT, Measures, checks_by_key
from skill_lens_core.comparison.pairs import Pair, pair_up, pooled
from skill_lens_core.models.comparison import CheckKey, against_the_baseline
from skill_lens_core.models.report import CaseRecord, CheckRecord
from skill_lens_core.models.results import CANDIDATE, Check, Outcome
from skill_lens_core.text import shorten

_FAILURES_TO_CALL_BROKEN = 3
_STATEMENT_CHARACTERS = 80


def case_record(*pairs: Pair) -> CaseRecord:
    """Sum up one case, of which each of `pairs` holds some runs."""
    treatment, control = pooled(pairs)
    new, old = treatment.scored, control.scored
    gained = treatment.passed * len(old) > control.passed * len(new)
    checks = _failed_more_often(old, new) if gained else _failed_more_often(new, old)
    return CaseRecord(
        **pairs[0].names,
        passed=treatment.passed,
        runs=len(new),
        baseline_passed=control.passed,
        baseline_runs=len(old),
        checks=checks,
        statements=_words_for(checks, [*old[:1], *new[:1]]),
    )


def check_record(key: CheckKey, *pairs: Pair) -> CaseRecord:
    """Sum up a case in which one check changed, which its verdict may hide."""
    record = case_record(*pairs)
    treatment, control = pooled(pairs)
    held = sum(Measures([key]).of(run)[-1] for run in treatment.scored)
    baseline_held = sum(Measures([key]).of(run)[-1] for run in control.scored)
    verdict_gap = record.passed * record.baseline_runs - record.baseline_passed * record.runs
    check_gap = held * record.baseline_runs - baseline_held * record.runs
    # Where the verdict shows as much, it is the plainer thing to report.
    if verdict_gap * check_gap > 0 and abs(verdict_gap) >= abs(check_gap):
        return record
    new, old = treatment.scored, control.scored
    changed = _failed_more_often(old, new) if check_gap > 0 else _failed_more_often(new, old)
    name = key.id
    if key != ANY_CREDIT:
        name = check_name(checks_by_key(new[0])[key])
        changed = list(dict.fromkeys([name, *changed]))
    return replace(
        record,
        checks=changed,
        changed_check=CheckRecord(name=name, held=held, baseline_held=baseline_held),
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
        for name in failed_check_names(run):
            gaps[name] += max(len(better), 1)
    for run in better:
        for name in failed_check_names(run):
            gaps[name] -= len(worse)
    return [name for name, gap in gaps.most_common() if gap > 0]


def _words_for(names: Sequence[str], runs: Sequence[Outcome]) -> dict[str, str]:
    """What each of the named checks asks, where its name does not say."""
    checks = (check for run in runs for score in run.scores for check in score.checks)
    return {check.id: check.asks for check in checks if check.asks and check.id in names}


def failed_check_names(outcome: Outcome) -> Iterator[str]:
    """The checks that one run failed, named as a `CaseRecord` names them."""
    for score in outcome.scores:
        if not score.passed:
            names = [check_name(check) for check in score.checks if not check.passed]
            yield from names or [score.evaluator]


def check_name(check: Check) -> str:
    """A check's id or, for a rubric item, its statement, since that id is only a number."""
    is_rubric_item = check.statement and not check.skill
    return shorten(check.statement, _STATEMENT_CHARACTERS) if is_rubric_item else check.id

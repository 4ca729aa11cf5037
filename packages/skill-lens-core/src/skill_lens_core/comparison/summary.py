"""Counts, rates and totals."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from fractions import Fraction
from math import fsum

from skill_lens_core.metering.spend import dollars
from skill_lens_core.models.report import Interval, Reliability, Summary
from skill_lens_core.models.results import Arm, ItemId, Outcome
from skill_lens_core.stats.intervals import rate_bounds


def summarise(outcomes: Sequence[Outcome], not_run: Sequence[ItemId], repeat: int = 1) -> Summary:
    counts = Counter((outcome.arm, outcome.status) for outcome in outcomes)
    total = sum(outcome.arm == "candidate" for outcome in outcomes)
    by_skill = _counts_by_skill(outcomes)
    return Summary(
        total=total,
        passed=counts["candidate", "passed"],
        failed=counts["candidate", "failed"],
        errored=counts["candidate", "errored"],
        baseline_errored=counts["baseline", "errored"],
        pass_rate=counts["candidate", "passed"] / max(total, 1),
        pass_rate_by_skill={name: float(rate) for name, rate in rates_by_skill(outcomes).items()},
        pass_rate_interval=interval(counts["candidate", "passed"], total),
        interval_by_skill={name: Interval(*rate_bounds(*n)) for name, n in by_skill.items()},
        reliability=reliability(outcomes, "candidate", repeat),
        total_tokens=sum(outcome.tokens for outcome in outcomes),
        total_cost_usd=dollars(fsum(o.cost_usd + o.retry_cost_usd for o in outcomes)),
        total_latency_ms=fsum(outcome.latency_ms for outcome in outcomes),
        judge_cost_usd=dollars(fsum(score.cost_usd for o in outcomes for score in o.scores)),
        not_run=sum(item.arm == "candidate" for item in not_run),
    )


def interval(passed: int, runs: int) -> Interval | None:
    return Interval(*rate_bounds(passed, runs)) if runs else None


def reliability(outcomes: Sequence[Outcome], arm: Arm, repeat: int) -> Reliability | None:
    """Over the cases that have `repeat` runs which did not error."""
    by_case = defaultdict(list)
    for run in outcomes if repeat > 1 else ():
        if run.arm == arm and run.status != "errored":
            by_case[run.skill_name, run.case_name, run.runner].append(run.status == "passed")
    if not (cases := [passes for passes in by_case.values() if len(passes) == repeat]):
        return None
    some, every = sum(map(any, cases)), sum(map(all, cases))
    return Reliability(
        k=repeat,
        pass_at_k=some / len(cases),
        pass_at_k_interval=Interval(*rate_bounds(some, len(cases))),
        pass_all_k=every / len(cases),
        pass_all_k_interval=Interval(*rate_bounds(every, len(cases))),
    )


def rates_by_skill(outcomes: Sequence[Outcome]) -> dict[str, Fraction]:
    return {name: Fraction(*counts) for name, counts in _counts_by_skill(outcomes).items()}


def _counts_by_skill(outcomes: Sequence[Outcome]) -> dict[str, tuple[int, int]]:
    candidates = [outcome for outcome in outcomes if outcome.arm == "candidate"]
    passed = Counter(o.skill_name for o in candidates if o.status == "passed")
    totals = Counter(outcome.skill_name for outcome in candidates)
    return {name: (passed[name], total) for name, total in totals.items()}

"""Work out a run's summary: its counts, pass rates and totals."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from fractions import Fraction
from math import fsum

from skill_lens_core.comparison.pairs import Runs
from skill_lens_core.comparison.scores import mean_score
from skill_lens_core.metering.spend import round_usd
from skill_lens_core.models.report import Interval, Reliability, Summary
from skill_lens_core.models.results import BASELINE, CANDIDATE, ItemId, Outcome
from skill_lens_core.stats.intervals import rate_bounds


def summarise(outcomes: Sequence[Outcome], not_run: Sequence[ItemId], repeat: int = 1) -> Summary:
    """Counts and rates for the candidate arm, and tokens, cost and latency for both arms."""
    counts = Counter((outcome.arm, outcome.status) for outcome in outcomes)
    total = sum(outcome.arm == CANDIDATE for outcome in outcomes)
    by_skill = _counts_by_skill(outcomes)
    return Summary(
        total=total,
        passed=counts[CANDIDATE, "passed"],
        failed=counts[CANDIDATE, "failed"],
        errored=counts[CANDIDATE, "errored"],
        baseline_errored=counts[BASELINE, "errored"],
        pass_rate=counts[CANDIDATE, "passed"] / max(total, 1),
        pass_rate_by_skill={name: float(rate) for name, rate in rates_by_skill(outcomes).items()},
        pass_rate_interval=rate_interval(counts[CANDIDATE, "passed"], total),
        interval_by_skill={name: Interval(*rate_bounds(*n)) for name, n in by_skill.items()},
        mean_score=mean_score([outcome for outcome in outcomes if outcome.arm == CANDIDATE]),
        reliability=reliability(_candidate_runs_by_case(outcomes), repeat) if repeat > 1 else None,
        total_tokens=sum(outcome.tokens for outcome in outcomes),
        total_cost_usd=round_usd(fsum(o.cost_usd + o.retry_cost_usd for o in outcomes)),
        total_latency_ms=fsum(outcome.latency_ms for outcome in outcomes),
        judge_cost_usd=round_usd(fsum(score.cost_usd for o in outcomes for score in o.scores)),
        user_cost_usd=round_usd(fsum(outcome.user_cost_usd for outcome in outcomes)),
        not_run=sum(item.arm == CANDIDATE for item in not_run),
    )


def rate_interval(passed: int, runs: int) -> Interval | None:
    """The 95% interval of a pass rate, or None with no runs."""
    return Interval(*rate_bounds(passed, runs)) if runs else None


def _candidate_runs_by_case(outcomes: Sequence[Outcome]) -> Iterable[Runs]:
    by_case: dict[tuple[str, str, str], Runs] = defaultdict(Runs)
    for run in outcomes:
        if run.arm == CANDIDATE:
            by_case[run.skill_name, run.case_name, run.runner].append(run)
    return by_case.values()


def reliability(runs_by_case: Iterable[Runs], repeat: int) -> Reliability | None:
    """pass@k and pass^k, over the cases that have `repeat` runs which did not error."""
    cases = [runs for runs in runs_by_case if len(runs.scored) == repeat]
    if repeat == 1 or not cases:
        return None
    passed_once = sum(runs.passed > 0 for runs in cases)
    passed_always = sum(runs.passed == repeat for runs in cases)
    return Reliability(
        k=repeat,
        pass_at_k=passed_once / len(cases),
        pass_at_k_interval=Interval(*rate_bounds(passed_once, len(cases))),
        pass_all_k=passed_always / len(cases),
        pass_all_k_interval=Interval(*rate_bounds(passed_always, len(cases))),
    )


def rates_by_skill(outcomes: Sequence[Outcome]) -> dict[str, Fraction]:
    """The candidate's exact pass rate for each skill. An errored run counts as not passed."""
    return {name: Fraction(*counts) for name, counts in _counts_by_skill(outcomes).items()}


def _counts_by_skill(outcomes: Sequence[Outcome]) -> dict[str, tuple[int, int]]:
    """The candidate's passes and runs, for each skill."""
    candidates = [outcome for outcome in outcomes if outcome.arm == CANDIDATE]
    passed = Counter(o.skill_name for o in candidates if o.status == "passed")
    totals = Counter(outcome.skill_name for outcome in candidates)
    return {name: (passed[name], total) for name, total in totals.items()}

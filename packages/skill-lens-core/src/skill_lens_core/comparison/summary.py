"""Counts, rates and totals."""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from math import fsum

from skill_lens_core.agent.spend import dollars
from skill_lens_core.models.report import Summary
from skill_lens_core.models.results import ItemId, Outcome


def summarise(outcomes: Sequence[Outcome], not_run: Sequence[ItemId]) -> Summary:
    counts = Counter((outcome.arm, outcome.status) for outcome in outcomes)
    total = sum(outcome.arm == "candidate" for outcome in outcomes)
    return Summary(
        total=total,
        passed=counts["candidate", "passed"],
        failed=counts["candidate", "failed"],
        errored=counts["candidate", "errored"],
        baseline_errored=counts["baseline", "errored"],
        pass_rate=counts["candidate", "passed"] / max(total, 1),
        pass_rate_by_skill={name: float(rate) for name, rate in rates_by_skill(outcomes).items()},
        total_tokens=sum(outcome.tokens for outcome in outcomes),
        total_cost_usd=dollars(fsum(o.cost_usd + o.retry_cost_usd for o in outcomes)),
        total_latency_ms=fsum(outcome.latency_ms for outcome in outcomes),
        judge_cost_usd=dollars(fsum(score.cost_usd for o in outcomes for score in o.scores)),
        not_run=sum(item.arm == "candidate" for item in not_run),
    )


def rates_by_skill(outcomes: Sequence[Outcome]) -> dict[str, Fraction]:
    candidates = [outcome for outcome in outcomes if outcome.arm == "candidate"]
    passed = Counter(o.skill_name for o in candidates if o.status == "passed")
    totals = Counter(outcome.skill_name for outcome in candidates)
    return {name: Fraction(passed[name], total) for name, total in totals.items()}

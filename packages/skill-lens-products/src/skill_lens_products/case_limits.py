"""Stop a launch at the limits of its case."""

from collections.abc import Callable

from skill_lens_core import EvalCase, RunResult
from skill_lens_core.plugin import RunContext
from skill_lens_core.provisional import (
    RunStop,
    limit_passed,
)
from skill_lens_products.early_stop import EarlyStop
from skill_lens_products.spend import LaunchSpend
from skill_lens_products.trace import Trace


def stop_rule_of_case(
    case: EvalCase,
    context: RunContext,
    early_stop: EarlyStop,
    spend: LaunchSpend,
    current_trace: Callable[[], Trace],
) -> RunStop | None:
    """Stop a launch that passed a limit of its case or has done all that the case needs."""
    counts_calls = "max_calls" in case.limits
    if stop := case_limit(case, context, spend, len(current_trace().calls) if counts_calls else 0):
        return stop
    if stop := early_stop.check(spend, current_trace):
        return stop
    most = context.settings.max_requests
    if spend.requests >= most:
        return RunStop(
            "max_requests", f"stopped while still calling tools, at max_requests of {most}"
        )
    return None


def case_limit(
    case: EvalCase, context: RunContext, spend: LaunchSpend, calls: int
) -> RunStop | None:
    """Return the limit of the case that is passed, counting its earlier prompts too."""
    earlier = context.earlier or RunResult()
    return limit_passed(
        case,
        tokens=(earlier.tokens or 0) + spend.tokens,
        cost_usd=(earlier.uncached_cost_usd or 0.0) + spend.cost_usd + spend.cache_savings_usd,
        calls=len(earlier.tool_calls) + calls,
    )

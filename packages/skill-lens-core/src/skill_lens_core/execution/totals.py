"""Sum the results of a case's turns into one."""

from msgspec.structs import replace

from skill_lens_core.agent.limits import limit_passed
from skill_lens_core.metering.spend import round_usd
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.results import RunResult


def summed(earlier: RunResult | None, last: RunResult) -> RunResult:
    """Add the last prompt's result to the total of the earlier ones."""
    if earlier is None:
        return last
    return replace(
        last,
        tool_calls=earlier.tool_calls + last.tool_calls,
        commands=earlier.commands + last.commands,
        remarks=_remarks(earlier, last),
        notes=list(dict.fromkeys(earlier.notes + last.notes)),
        hooks=earlier.hooks + last.hooks,
        prompts=earlier.prompts + last.prompts,
        tokens=(earlier.tokens or 0) + (last.tokens or 0),
        cost_usd=round_usd((earlier.cost_usd or 0.0) + (last.cost_usd or 0.0)),
        cache_savings_usd=round_usd(earlier.cache_savings_usd + last.cache_savings_usd),
        retry_cost_usd=earlier.retry_cost_usd + last.retry_cost_usd,
        handicap=earlier.handicap or last.handicap,
        fixed_handicap=earlier.fixed_handicap or last.fixed_handicap,
        latency_ms=(earlier.latency_ms or 0.0) + (last.latency_ms or 0.0),
        model=last.model or earlier.model,
        requested_model=last.requested_model if last.model else earlier.requested_model,
        usage_note=earlier.usage_note or last.usage_note,
        cost_note=earlier.cost_note or last.cost_note,
    )


def _remarks(earlier: RunResult, last: RunResult) -> dict[int, str] | None:
    if earlier.remarks is None or last.remarks is None:
        return None
    offset = len(earlier.tool_calls)
    return earlier.remarks | {offset + index: text for index, text in last.remarks.items()}


def stopped_if_over_limit(case: EvalCase, total: RunResult) -> RunResult:
    """Mark the total as stopped if it passed a limit, for a runner that cannot stop itself."""
    cost = total.uncached_cost_usd or 0.0
    stop = limit_passed(case, tokens=total.tokens or 0, cost_usd=cost, calls=len(total.tool_calls))
    if stop is None or total.stop_note:
        return total
    return replace(total, stopped_by=stop.limit, stop_note=stop.note)

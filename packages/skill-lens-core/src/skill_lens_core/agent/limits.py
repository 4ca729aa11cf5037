"""The limits that stop a run while it is going."""

from typing import NamedTuple

from skill_lens_core.metering.spend import dollars
from skill_lens_core.models.case import EvalCase


class Stop(NamedTuple):
    limit: str
    note: str


def limit_passed(case: EvalCase, *, tokens: int, cost_usd: float, calls: int) -> Stop | None:
    """The first of the case's limits that these totals are over. Each limit is inclusive.

    `cost_usd` is the cost with no prompt cache.
    """
    budget, trajectory = case.budget, case.trajectory
    for name, used, limit in (
        ("max_tokens", tokens, budget and budget.max_tokens),
        ("max_cost_usd", dollars(cost_usd), budget and budget.max_cost_usd),
        ("max_calls", calls, trajectory and trajectory.max_calls),
    ):
        if isinstance(limit, int | float) and used > limit:
            return Stop(name, f"stopped at {used:,}, past {name} of {limit:,}")
    return None

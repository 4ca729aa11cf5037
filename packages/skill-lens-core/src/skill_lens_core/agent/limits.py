"""The limits that stop a run while it is going."""

from typing import NamedTuple, get_args

from skill_lens_core.metering.spend import round_usd
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.conditions import LimitName

_IN_ORDER: tuple[LimitName, ...] = get_args(LimitName)


class RunStop(NamedTuple):
    """Why a run was stopped: the name of the limit, and a note for the report."""

    limit: str
    note: str


def limit_passed(case: EvalCase, *, tokens: int, cost_usd: float, calls: int) -> RunStop | None:
    """The first of the case's limits that these totals are over. Each limit is inclusive.

    `cost_usd` is the cost with no prompt cache.
    """
    totals: dict[LimitName, float] = {
        "max_tokens": tokens,
        "max_cost_usd": round_usd(cost_usd),
        "max_calls": calls,
    }
    for name in _IN_ORDER:
        used, limit = totals[name], case.limits.get(name)
        if limit is not None and used > limit:
            return RunStop(name, f"stopped at {used:,}, past {name} of {limit:,}")
    return None

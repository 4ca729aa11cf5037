"""How far a run has got, for whoever shows it."""

from dataclasses import dataclass, field

from skill_lens_core.metering.spend import Spend


@dataclass(slots=True)
class RunCounts:
    """Every run, including those added to the plan, such as to confirm a difference."""

    started: int = 0
    finished: int = 0


@dataclass(frozen=True, slots=True)
class Progress:
    """Given once, as the work starts. `spend` and `runs` then stay up to date."""

    planned: int
    to_run: int
    """Those that are neither in the store nor blocked."""
    spend: Spend
    runs: RunCounts = field(default_factory=RunCounts)

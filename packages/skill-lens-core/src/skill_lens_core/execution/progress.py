"""How far a run has got, for whoever shows it."""

from dataclasses import dataclass, field

from skill_lens_core.metering.spend import Spend


@dataclass(slots=True)
class RunCounts:
    """How many runs have started and finished, including any that an experiment added."""

    started: int = 0
    finished: int = 0


@dataclass(frozen=True, slots=True)
class Progress:
    """A live view of the work. It is given once, and `spend` and `runs` then stay up to date."""

    planned: int
    to_run: int
    """The planned runs that are neither in the store nor blocked."""
    spend: Spend
    runs: RunCounts = field(default_factory=RunCounts)

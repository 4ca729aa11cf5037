"""How far a run has got, for whoever shows it."""

from dataclasses import dataclass

from skill_lens_core.agent.spend import Spend


@dataclass(frozen=True, slots=True)
class Progress:
    """Given once, as the work starts. Outcomes past `planned` come from runs added since."""

    planned: int
    to_run: int
    """Those that are neither in the store nor blocked."""
    spend: Spend
    """Live: it counts each request as it is answered."""

"""One spend ceiling over all the runs of a watch."""

from skill_lens_core import Spend
from skill_lens_core.provisional import round_usd, spend_text


class WatchCeiling:
    """Adds up what the runs spend, including one that ends in an error."""

    def __init__(self) -> None:
        self.limit: float | None = None
        self._spends: list[Spend] = []

    def add(self, spend: Spend) -> None:
        self._spends.append(spend)

    @property
    def spent(self) -> float:
        return round_usd(sum(spend.spent for spend in self._spends))

    @property
    def left(self) -> float | None:
        return None if self.limit is None else round_usd(self.limit - self.spent)

    def why_to_stop(self) -> str:
        """Why no further run may start, or ""."""
        if self.limit is None:
            return ""
        if self._is_unpriced:
            return "its spend could not be priced, so its ceiling cannot be kept"
        return f"it has reached its spend ceiling ({self})" if self.spent >= self.limit else ""

    @property
    def _is_unpriced(self) -> bool:
        return any(spend.unpriced for spend in self._spends)

    def __str__(self) -> str:
        spent = spend_text(self.spent, complete=not self._is_unpriced)
        limit = "with no --max-spend" if self.limit is None else f"of ${self.limit:g}"
        return f"spend {spent}, {limit}"

"""Count outcomes as they arrive, and describe the counts, the spend and the time left."""

import time
from collections.abc import Callable

from skill_lens_core import Outcome, Progress
from skill_lens_core.provisional import CANDIDATE, spend_text


class ProgressCounts:
    def __init__(self, progress: Progress, clock: Callable[[], float] = time.monotonic) -> None:
        self.statuses = {"passed": 0, "failed": 0, "errored": 0}
        """The candidate's planned runs by status, as the report counts them."""
        self._progress = progress
        self._clock = clock
        self._outcomes = 0
        self._executed = 0
        self._started = clock()
        self._last_executed = self._started

    @property
    def done(self) -> int:
        return self._progress.runs.finished

    @property
    def total(self) -> int:
        return max(self._progress.planned, self._progress.runs.started)

    @property
    def past_the_plan(self) -> bool:
        """Whether the latest outcome is of an added run, such as a confirmation run."""
        return self._outcomes > self._progress.planned

    def add(self, outcome: Outcome) -> None:
        self._outcomes += 1
        if outcome.arm == CANDIDATE and not self.past_the_plan:
            self.statuses[outcome.status] += 1
        from_store = outcome.age_seconds is not None
        if not from_store and not outcome.was_blocked:
            self._executed += 1
            self._last_executed = self._clock()

    def __str__(self) -> str:
        money = self._progress.spend
        counts = ", ".join(f"{n:,} {status}" for status, n in self.statuses.items() if n)
        spent = ""  # The report says once why a cost is unknown.
        if money.spent or not money.unpriced:
            spent = f"cost {spend_text(money.spent, complete=not money.unpriced)}"
        parts = (f"{self.done:,}/{self.total:,} runs", counts, spent, self._time())
        return "; ".join(filter(None, parts))

    def _time(self) -> str:
        """The time left, by the pace of the runs that were executed, or else the time so far."""
        now = self._clock()
        waiting = self._progress.to_run - self._executed
        if self._executed and waiting > 0:
            seconds_each = (self._last_executed - self._started) / self._executed
            left = seconds_each * waiting - (now - self._last_executed)
            if left >= 1:
                return f"about {_clock_time(left)} left"
        return f"{_clock_time(now - self._started)} so far"


def _clock_time(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"

"""How many work items to run at once, learnt from how the endpoint answers."""

from collections import deque
from math import inf
from typing import Literal

AUTO_START = 4
AUTO_CEILING = 64

# A step counts when throughput follows this share of it. If it does not, only latency moved.
_REQUIRED_GAIN = 0.3
_SHORTEST_WINDOW_SECONDS = 0.05
_WINDOWS_OF_REST = 6
# Answers this quick have stood in no queue worth backing off from.
_QUICK_SECONDS = 0.03
# A stray 429 is no sign of a limit; this share of the latest requests is.
_THROTTLED_SHARE = 0.15
_LATEST_REQUESTS = 20


class Tuner:
    """Sets `limit`, the number of items that may run at once.

    It climbs while throughput rises, descends while that does not fall, and halves on 429s.
    A fixed `concurrency` is a ceiling: it gives way to 429s only, and then climbs back.
    """

    def __init__(self, concurrency: int | Literal["auto"], auto_ceiling: int, now: float) -> None:
        self._auto = concurrency == "auto"
        self.ceiling = auto_ceiling if concurrency == "auto" else concurrency
        self.limit = min(AUTO_START, self.ceiling) if self._auto else self.ceiling
        self._growth = 2.0
        self._climbing = True
        self._rest = 0
        self._before_step: tuple[int, float] | None = None
        self._throughput_at_ceiling = 0.0
        self._last_cut = -inf
        self._were_throttled: deque[bool] = deque(maxlen=_LATEST_REQUESTS)
        self._open_window(now)

    def completed(self, started: float, now: float) -> None:
        """Record an answer, and reconsider the limit once a window has enough of them."""
        self._were_throttled.append(False)
        if started < self._opened:
            return
        self._samples += 1
        self._seconds += now - started
        enough = self._samples >= max(self.limit, AUTO_START)
        if enough and now - self._opened >= _SHORTEST_WINDOW_SECONDS:
            if self._seconds / self._samples < _QUICK_SECONDS:
                self._settle(self.limit, climb_next=True, rest=0)
            # Little's law: steadier than counting answers, which come in bursts.
            self._decide(self.limit * self._samples / max(self._seconds, 1e-9))
            self._open_window(now)

    def throttled(self, started: float, now: float) -> None:
        """Record a 429, and halve the limit if they have become common."""
        self._were_throttled.append(True)
        is_limited = sum(self._were_throttled) >= _THROTTLED_SHARE * len(self._were_throttled)
        # Requests sent before the last cut say nothing about the limit since.
        if is_limited and started >= self._last_cut:
            self._last_cut = now
            self._growth = 1.25
            self._settle(max(1, self.limit // 2), climb_next=True, rest=0)
            self._open_window(now)

    def _open_window(self, now: float) -> None:
        self._opened, self._samples, self._seconds = now, 0, 0.0

    def _decide(self, throughput: float) -> None:
        """Undo the last step if it did not pay. Otherwise rest, or take another."""
        if self._before_step and self._auto:
            limit, earlier = self._before_step
            step = self.limit / limit - 1
            if throughput < earlier * (1 + _REQUIRED_GAIN * step):
                rest = 0 if self._climbing else _WINDOWS_OF_REST
                self._settle(limit, climb_next=not self._climbing, rest=rest)
                return
        if self._rest:
            self._rest -= 1
        else:
            self._step(throughput)

    def _step(self, throughput: float) -> None:
        """Move the limit in the current direction, or turn round at either end."""
        if self._climbing and self.limit == self.ceiling:
            self._before_step = None
            self._throughput_at_ceiling = max(self._throughput_at_ceiling, throughput)
            if self._auto and throughput < self._throughput_at_ceiling / 2:
                self._climbing, self._throughput_at_ceiling = False, 0.0
        elif not self._climbing and self.limit == 1:
            self._settle(1, climb_next=True, rest=_WINDOWS_OF_REST)
        else:
            self._before_step = (self.limit, throughput)
            higher = min(self.ceiling, max(self.limit + 1, int(self.limit * self._growth)))
            self.limit = higher if self._climbing else self.limit // 2

    def _settle(self, limit: int, *, climb_next: bool, rest: int) -> None:
        self.limit, self._climbing, self._rest = limit, climb_next, rest
        self._before_step = None

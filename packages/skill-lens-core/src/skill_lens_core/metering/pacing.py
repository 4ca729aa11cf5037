"""Slots for work items, as many as the tuner allows."""

import asyncio
from collections import deque
from typing import Literal

from skill_lens_core.metering.tuning import AUTO_CEILING, Tuner


def now() -> float:
    return asyncio.get_running_loop().time()


class Pacer:
    """A semaphore whose size the tuner changes."""

    def __init__(
        self, concurrency: int | Literal["auto"], auto_ceiling: int = AUTO_CEILING
    ) -> None:
        self.tuner = Tuner(concurrency, auto_ceiling, now())
        self._holders: set[object] = set()
        self._queue: deque[tuple[object, asyncio.Future[None]]] = deque()

    @property
    def is_over_limit(self) -> bool:
        """Whether more slots are held than the tuner now allows."""
        return len(self._holders) > self.tuner.limit

    async def acquire(self, holder: object, *, first: bool = False) -> None:
        """Wait for a slot. `first` jumps the queue, so that begun work ends before new work."""
        if not self._queue and len(self._holders) < self.tuner.limit:
            self._holders.add(holder)
            return
        turn = asyncio.get_running_loop().create_future()
        if first:
            self._queue.appendleft((holder, turn))
        else:
            self._queue.append((holder, turn))
        self._admit()
        await turn

    def release(self, holder: object) -> None:
        self._holders.discard(holder)
        self._admit()

    def set_limit(self, limit: int) -> None:
        """Allow this many slots, or the tuner's ceiling if that is lower."""
        self.tuner.limit = min(limit, self.tuner.ceiling)
        self._admit()

    def completed(self, started: float) -> None:
        self.tuner.completed(started, now())
        self._admit()

    def _admit(self) -> None:
        while self._queue and len(self._holders) < self.tuner.limit:
            holder, turn = self._queue.popleft()
            if not turn.cancelled():
                self._holders.add(holder)
                turn.set_result(None)

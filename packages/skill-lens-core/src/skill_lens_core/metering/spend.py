"""The run's spend, held under its ceiling at any concurrency."""

import asyncio
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from math import fsum, inf


class CeilingReached(Exception):
    """The work item must stop here. It is reported as not run."""


def round_usd(amount: float) -> float:
    """Round away the error that adding floats leaves, so that meeting a limit is exact."""
    return round(amount, 12)


class Spend:
    """What a run has spent, and what its work in flight has reserved."""

    def __init__(self, ceiling: float | None) -> None:
        self.ceiling = ceiling
        self.spent = 0.0
        self.lost_replies = 0
        self.lost_usd = 0.0
        """The part of `spent` that is assumed, for requests whose replies never arrived."""
        self.unpriced = ""
        """Why some cost is unknown, if any is."""
        self.items = Reservations(self)
        self.requests = Reservations(self)

    def add(self, amount: float, *, lost_reply: bool = False) -> None:
        self.spent = round_usd(self.spent + amount)
        if lost_reply:
            self.lost_replies += 1
            self.lost_usd = round_usd(self.lost_usd + amount)

    def check(self, *, starting: bool = False) -> None:
        """Raise CeilingReached if the money is gone. No item starts once a cost is unknown."""
        if self.ceiling is None:
            return
        if self.spent >= self.ceiling or (starting and self.unpriced):
            raise CeilingReached


@dataclass(slots=True, eq=False)
class Reservation:
    """Room under the ceiling for one item or one request."""

    kind: Hashable
    reserve: float | None
    """The most that the work can cost, where that is known beforehand."""
    cost: float | None = None
    """Set by the holder once it is known, to sharpen later estimates."""


class Reservations:
    """Admits work only while the ceiling would hold if all work in flight cost its most."""

    def __init__(self, spend: Spend) -> None:
        self._spend = spend
        self._in_flight: set[Reservation] = set()
        self._highest_cost: dict[Hashable, float] = {}
        self._settled = 0
        self._changed = asyncio.Event()

    @asynccontextmanager
    async def hold(
        self, kind: Hashable, reserve: float | None = None
    ) -> AsyncIterator[Reservation]:
        """Waits for room under the ceiling. Raises CeilingReached once there will be none."""
        reservation = Reservation(kind, reserve)
        if self._spend.ceiling is None:
            yield reservation
            return
        try:
            await self.acquire(reservation)
            yield reservation
        finally:
            self.release(reservation)

    async def acquire(self, reservation: Reservation) -> None:
        """The first half of `hold`, for a holder on another machine."""
        self._spend.check()
        while self._is_full():
            await self._changed.wait()
            self._spend.check()
        self._in_flight.add(reservation)

    def holds(self, reservation: Reservation) -> bool:
        return reservation in self._in_flight

    def release(self, reservation: Reservation) -> None:
        """Free the reservation's room, if it was given any, and learn from its cost."""
        if not self.holds(reservation):
            return
        self._in_flight.remove(reservation)
        self._settled += 1
        if reservation.cost is not None:
            highest = self._highest_cost.get(reservation.kind, 0.0)
            self._highest_cost[reservation.kind] = max(highest, reservation.cost)
        self._changed.set()
        self._changed = asyncio.Event()

    def _is_full(self) -> bool:
        if self._spend.ceiling is None:
            return False
        # A few cheap samples prove little, so no more is guessed at than has been seen to finish.
        guesses = sum(held.reserve is None for held in self._in_flight)
        if guesses > self._settled:
            return True
        reserved = fsum(self._estimate(held) for held in self._in_flight)
        return self._spend.spent + reserved >= self._spend.ceiling

    def _estimate(self, reservation: Reservation) -> float:
        """The most that the work should cost. A kind never seen could cost anything."""
        return max(self._highest_cost.get(reservation.kind, inf), reservation.reserve or 0.0)

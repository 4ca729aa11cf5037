"""The run's spend, held under its ceiling at any concurrency."""

import asyncio
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from math import inf


class CeilingReached(Exception):
    """The work item must stop here. It is reported as not run."""


def dollars(amount: float) -> float:
    """Without the error that adding floats leaves, so that meeting a limit is exact."""
    return round(amount, 12)


class Spend:
    def __init__(self, ceiling: float | None) -> None:
        self.ceiling = ceiling
        self.spent = 0.0
        self.lost_replies = 0
        self.lost_usd = 0.0
        """The part of `spent` that is assumed, for requests whose replies never arrived."""
        self.unpriced = ""
        self.items = Reservations(self)
        self.requests = Reservations(self)

    def add(self, amount: float, *, lost_reply: bool = False) -> None:
        self.spent = dollars(self.spent + amount)
        if lost_reply:
            self.lost_replies += 1
            self.lost_usd = dollars(self.lost_usd + amount)

    def check(self, *, starting: bool = False) -> None:
        if self.ceiling is not None and (
            self.spent >= self.ceiling or (starting and self.unpriced)
        ):
            raise CeilingReached


@dataclass(slots=True)
class Reservation:
    kind: Hashable
    reserve: float | None
    """The most that the work can cost, where that is known beforehand."""
    cost: float | None = None
    """Set by the holder once it is known, to sharpen later estimates."""


class Reservations:
    """Admits work only while the ceiling would hold if all work in flight cost its most."""

    def __init__(self, spend: Spend) -> None:
        self._spend = spend
        self._in_flight: dict[int, Reservation] = {}
        self._dearest: dict[Hashable, float] = {}
        self._settled = 0
        self._changed = asyncio.Event()

    @asynccontextmanager
    async def hold(
        self, kind: Hashable, reserve: float | None = None
    ) -> AsyncIterator[Reservation]:
        """Waits for room under the ceiling. Raises CeilingReached once there will be none."""
        reservation = Reservation(kind, reserve)
        if (ceiling := self._spend.ceiling) is None:
            yield reservation
            return
        self._spend.check()
        while self._is_full(ceiling):
            await self._changed.wait()
            self._spend.check()
        self._in_flight[id(reservation)] = reservation
        try:
            yield reservation
        finally:
            self._settle(reservation)

    def _is_full(self, ceiling: float) -> bool:
        in_flight = self._in_flight.values()
        # A few cheap samples prove little, so no more is guessed at than has been seen to finish.
        if sum(held.reserve is None for held in in_flight) > self._settled:
            return True
        return self._spend.spent + sum(map(self._estimate, in_flight)) >= ceiling

    def _estimate(self, reservation: Reservation) -> float:
        """Work of a kind never seen could cost anything, so nothing starts beside it."""
        return max(self._dearest.get(reservation.kind, inf), reservation.reserve or 0.0)

    def _settle(self, reservation: Reservation) -> None:
        del self._in_flight[id(reservation)]
        self._settled += 1
        if (paid := reservation.cost) is not None:
            self._dearest[reservation.kind] = max(self._dearest.get(reservation.kind, 0.0), paid)
        self._changed.set()
        self._changed = asyncio.Event()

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
        self.unpriced = ""
        self.items = Reservations(self)
        self.requests = Reservations(self)

    def add(self, amount: float) -> None:
        self.spent = dollars(self.spent + amount)

    def check(self, *, starting: bool = False) -> None:
        if self.ceiling is not None and (
            self.spent >= self.ceiling or (starting and self.unpriced)
        ):
            raise CeilingReached


@dataclass(slots=True)
class Reservation:
    kind: Hashable
    size: int
    cost: float | None = None
    """Set by the holder once it is known, to sharpen later estimates."""


class Reservations:
    """Admits work only while the ceiling would hold if all work in flight cost its most."""

    def __init__(self, spend: Spend) -> None:
        self._spend = spend
        self._in_flight: dict[int, Reservation] = {}
        self._dearest: dict[Hashable, tuple[float, float]] = {}
        self._expected: dict[Hashable, tuple[float, float]] = {}
        self._settled = 0
        self._changed = asyncio.Event()

    def expects(self, kind: Hashable) -> bool:
        return kind in self._expected

    def expect(self, kind: Hashable, fixed: float, per_unit: float) -> None:
        """Count work of this kind at no less than this, however cheap it has been so far."""
        self._expected[kind] = fixed, per_unit

    @asynccontextmanager
    async def hold(self, kind: Hashable, size: int = 1) -> AsyncIterator[Reservation]:
        reservation = Reservation(kind, max(size, 1))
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
        # A few cheap samples prove little, so no more is in flight than has been seen to finish.
        unproven = not self._expected and len(self._in_flight) > self._settled
        reserved = sum(map(self._estimate, self._in_flight.values()))
        return unproven or self._spend.spent + reserved >= ceiling

    def _estimate(self, reservation: Reservation) -> float:
        """Work of a kind never seen could cost anything, so nothing starts beside it."""
        cost, per_unit = self._dearest.get(reservation.kind, (inf, inf))
        fixed, expected_per_unit = self._expected.get(reservation.kind, (0.0, 0.0))
        return max(cost, per_unit * reservation.size, fixed + expected_per_unit * reservation.size)

    def _settle(self, reservation: Reservation) -> None:
        del self._in_flight[id(reservation)]
        self._settled += 1
        if (paid := reservation.cost) is not None:
            cost, per_unit = self._dearest.get(reservation.kind, (0.0, 0.0))
            self._dearest[reservation.kind] = (
                max(cost, paid),
                max(per_unit, paid / reservation.size),
            )
        self._changed.set()
        self._changed = asyncio.Event()

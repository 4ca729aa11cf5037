"""One ceiling for the whole cluster: under it, a worker asks the client before each request."""

import asyncio
from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import asynccontextmanager
from itertools import count

from skill_lens_core.execution.cluster.messages import (
    Answer,
    Ask,
    Charged,
    Event,
    Order,
    Settled,
    Start,
)
from skill_lens_core.metering.meter import Meter
from skill_lens_core.metering.spend import CeilingReached, Reservation, Reservations, Spend


class RemoteSpend(Spend):
    """The run's spend, as one job on a worker sees it."""

    def __init__(self, start: Start, ceiling: float | None, tell: Callable[[Event], None]) -> None:
        super().__init__(ceiling)
        self.spent, self.job, self.tell = start.spent, start.job, tell
        self.answers: dict[int, asyncio.Future[bool]] = {}
        if ceiling is not None:
            self.requests = _Asking(self)

    def add(self, amount: float, *, lost_reply: bool = False) -> None:
        super().add(amount, lost_reply=lost_reply)
        if amount or lost_reply:
            self.tell(Charged(self.job, amount, lost_reply))

    def hear(self, answer: Answer) -> None:
        if (waiting := self.answers.get(answer.ticket)) and not waiting.done():
            waiting.set_result(answer.granted)


class _Asking(Reservations):
    def __init__(self, spend: RemoteSpend) -> None:
        super().__init__(spend)
        self._remote, self._tickets = spend, count()

    @asynccontextmanager
    async def hold(
        self, kind: Hashable, reserve: float | None = None
    ) -> AsyncIterator[Reservation]:
        spend, ticket = self._remote, next(self._tickets)
        reservation = Reservation(kind, reserve)
        spend.answers[ticket] = asyncio.get_running_loop().create_future()
        spend.tell(Ask(spend.job, ticket, kind, reserve))
        try:
            if not await spend.answers[ticket]:
                raise CeilingReached
            yield reservation
        finally:
            del spend.answers[ticket]
            spend.tell(Settled(spend.job, ticket, reservation.cost))


class SpendLedger:
    """The client's side of one job: it books the charges, and holds the reservations."""

    def __init__(self, meter: Meter, post: Callable[[Order], None]) -> None:
        self._meter, self._post = meter, post
        self._holders: dict[int, asyncio.Task[None]] = {}
        self._held: dict[int, Reservation] = {}

    def hear(self, event: Ask | Settled | Charged) -> None:
        if isinstance(event, Charged):
            self._meter.charge(event.amount, lost_reply=event.lost_reply)
        elif isinstance(event, Ask):
            self._holders[event.ticket] = asyncio.create_task(self._hold(event))
        else:
            if reservation := self._held.pop(event.ticket, None):
                reservation.cost = event.cost
            self._holders.pop(event.ticket).cancel()

    def close(self) -> None:
        # A request that was still out when its worker was lost may have been billed.
        for reservation in self._held.values():
            self._meter.charge(reservation.reserve or 0.0, lost_reply=True)
        self._held.clear()
        for holder in self._holders.values():
            holder.cancel()

    async def _hold(self, ask: Ask) -> None:
        requests = self._meter.spend.requests
        try:
            async with requests.hold(ask.kind, ask.reserve) as self._held[ask.ticket]:
                self._post(Answer(ask.job, ask.ticket, granted=True))
                await asyncio.Future()  # Until it is settled.
        except CeilingReached:
            self._post(Answer(ask.job, ask.ticket, granted=False))

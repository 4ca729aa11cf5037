"""One ceiling for the whole cluster: under it, a worker asks the client before each request."""

import asyncio
from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import asynccontextmanager
from itertools import count

from skill_lens_core.agent.meter import Meter
from skill_lens_core.agent.spend import CeilingReached, Reservation, Reservations, Spend
from skill_lens_core.cluster.messages import Answer, Ask, Charged, Event, Order, Settled, Start


class RemoteSpend(Spend):
    """The run's spend, as one job on a worker sees it."""

    def __init__(self, start: Start, ceiling: float | None, tell: Callable[[Event], None]) -> None:
        super().__init__(ceiling)
        self.spent, self.job, self.tell = start.spent, start.job, tell
        self.answers: dict[int, asyncio.Future[bool]] = {}
        if ceiling is not None:
            self.requests = _Asking(self)

    def add(self, amount: float) -> None:
        super().add(amount)
        if amount:
            self.tell(Charged(self.job, amount))

    def hear(self, answer: Answer) -> None:
        if (waiting := self.answers.get(answer.ticket)) and not waiting.done():
            waiting.set_result(answer.granted)


class _Asking(Reservations):
    def __init__(self, spend: RemoteSpend) -> None:
        super().__init__(spend)
        self._remote, self._tickets = spend, count()

    @asynccontextmanager
    async def hold(self, kind: Hashable, size: int = 1) -> AsyncIterator[Reservation]:
        spend, ticket, reservation = self._remote, next(self._tickets), Reservation(kind, size)
        spend.answers[ticket] = asyncio.get_running_loop().create_future()
        spend.tell(Ask(spend.job, ticket, kind, size, self._expected.get(kind)))
        try:
            if not await spend.answers[ticket]:
                raise CeilingReached
            yield reservation
        finally:
            del spend.answers[ticket]
            spend.tell(Settled(spend.job, ticket, reservation.cost))


class Till:
    """The client's side of one job: it books the charges, and holds the reservations."""

    def __init__(self, meter: Meter, post: Callable[[Order], None]) -> None:
        self._meter, self._post = meter, post
        self._holders: dict[int, asyncio.Task[None]] = {}
        self._held: dict[int, Reservation] = {}

    def hear(self, event: Ask | Settled | Charged) -> None:
        if isinstance(event, Charged):
            self._meter.charge(event.amount)
        elif isinstance(event, Ask):
            self._holders[event.ticket] = asyncio.create_task(self._hold(event))
        else:
            if reservation := self._held.pop(event.ticket, None):
                reservation.cost = event.cost
            self._holders.pop(event.ticket).cancel()

    def close(self) -> None:
        for holder in self._holders.values():
            holder.cancel()

    async def _hold(self, ask: Ask) -> None:
        requests = self._meter.spend.requests
        if ask.expected:
            requests.expect(ask.kind, *ask.expected)
        try:
            async with requests.hold(ask.kind, ask.size) as self._held[ask.ticket]:
                self._post(Answer(ask.job, ask.ticket, granted=True))
                await asyncio.Future()  # Until it is settled.
        except CeilingReached:
            self._post(Answer(ask.job, ask.ticket, granted=False))

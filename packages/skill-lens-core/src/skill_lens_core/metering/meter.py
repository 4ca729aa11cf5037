"""One work item's share of the run's pace and spend."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar

from skill_lens_core.metering.pacing import Pacer, now
from skill_lens_core.metering.spend import Reservation, Spend


class Meter:
    """Charges one item's costs to the run, and holds the item's slot."""

    def __init__(self, spend: Spend, pacer: Pacer) -> None:
        self.spend = spend
        self.charged = 0.0
        self.agent_has_answered = False
        """Set if the store holds answers from this item's agent, so that its key has worked."""
        self.provider_is_down = False
        """Set if the item's last request outlasted its retries, with an error that may pass."""
        self._pacer = pacer
        self._reports_requests = False
        self._keeps_slot = False

    @asynccontextmanager
    async def item(self, runner: str) -> AsyncIterator[None]:
        """Waits for money and a slot. Raises CeilingReached if the item may not start."""
        async with self.spend.items.hold(runner) as reservation:
            token = _current.set(self)
            try:
                await self._pacer.acquire(self)
                self.spend.check(starting=True)
                started = now()
                yield
                reservation.cost = self.charged
                if not self._reports_requests:
                    self._pacer.completed(started)
            finally:
                self._pacer.release(self)
                _current.reset(token)

    @asynccontextmanager
    async def regrading(self) -> AsyncIterator[None]:
        """Holds a slot while a result is graded, which costs nothing unless a judge is asked."""
        token = _current.set(self)
        try:
            await self._pacer.acquire(self)
            yield
        finally:
            self._pacer.release(self)
            _current.reset(token)

    @asynccontextmanager
    async def request(self, model: str, reserve: float | None) -> AsyncIterator[Reservation]:
        """Wraps one model request that costs at most `reserve`. Set `cost` on what it yields."""
        self._reports_requests = True
        if self._pacer.is_over_limit:
            await self.step_aside()
        async with self.spend.requests.hold(model, reserve) as reservation:
            started = now()
            yield reservation
            self.charge(reservation.cost or 0.0)
            self._pacer.completed(started)

    def charge(self, amount: float, *, lost_reply: bool = False) -> None:
        self.charged += amount
        self.spend.add(amount, lost_reply=lost_reply)

    def charge_up_to(self, total: float) -> None:
        """Charge what a plugin reported and did not already charge request by request."""
        self.charge(max(0.0, total - self.charged))

    def throttled(self, started: float) -> None:
        """Report that a request sent at `started` met a rate limit."""
        self._pacer.tuner.throttled(started, now())

    def keep_slot(self) -> None:
        """Never lend the slot. A program that waits keeps its memory, and its clock runs on."""
        self._keeps_slot = True

    async def step_aside(self, seconds: float = 0.0, *, last: bool = False) -> None:
        """Give up the slot for a while; if `last`, until every waiting item has had one."""
        async with self.without_slot(last=last):
            if seconds:
                await asyncio.sleep(seconds)

    @asynccontextmanager
    async def without_slot(self, *, last: bool = False) -> AsyncIterator[None]:
        """Lend the slot to another item while this one waits."""
        if self._keeps_slot:
            yield
            return
        self._pacer.release(self)
        yield
        await self._pacer.acquire(self, first=not last)


_current: ContextVar[Meter | None] = ContextVar("meter", default=None)


def current_meter() -> Meter:
    """The meter of the work item being run; outside a run, one without limits."""
    return _current.get() or Meter(Spend(None), Pacer(1))

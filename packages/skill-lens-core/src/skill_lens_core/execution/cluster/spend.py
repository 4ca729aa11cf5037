"""One ceiling for the whole cluster: under it, a worker asks the client before each request."""

from collections.abc import Hashable

from skill_lens_core.execution.cluster.channel import ClientChannel
from skill_lens_core.execution.cluster.coordinator import Coordinator
from skill_lens_core.execution.cluster.messages import Job
from skill_lens_core.metering.spend import Reservation, Reservations, Spend


class RemoteSpend(Spend):
    """The run's spend, as one job on a worker sees it."""

    def __init__(self, job: Job, ceiling: float | None, channel: ClientChannel) -> None:
        super().__init__(ceiling)
        self.spent = job.spent
        self._key, self._channel = job.key, channel
        self.requests = _RemoteReservations(self, job.key, channel)

    def add(self, amount: float, *, lost_reply: bool = False) -> None:
        super().add(amount, lost_reply=lost_reply)
        if amount or lost_reply:
            self._channel.tell(Coordinator.charge, self._key, amount, lost_reply)


class _RemoteReservations(Reservations):
    def __init__(self, spend: Spend, key: Hashable, channel: ClientChannel) -> None:
        super().__init__(spend)
        self._key, self._channel = key, channel

    async def acquire(self, reservation: Reservation) -> None:
        await self._channel.ask(Coordinator.reserve, self._key, id(reservation), reservation)

    def release(self, reservation: Reservation) -> None:
        self._channel.tell(Coordinator.settle, self._key, id(reservation), reservation.cost)

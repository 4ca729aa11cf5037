"""What only the client can decide for its workers: who is fit, and what may be spent."""

import asyncio
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import NamedTuple
from urllib.parse import urlsplit

from skill_lens_core.errors import Problem, UserError
from skill_lens_core.execution.cluster.files import ContentServer
from skill_lens_core.execution.cluster.messages import Profile, Setup
from skill_lens_core.metering.meter import Meter
from skill_lens_core.metering.pacing import Pacer, now
from skill_lens_core.metering.spend import CeilingReached, Reservation
from skill_lens_core.models.report import ProductInfo

_BACKLOG = 32
"""Tasks submitted beyond what the workers can run. An adaptive cluster grows for them."""


class _Request(NamedTuple):
    worker: str
    reservation: Reservation
    granted: asyncio.Task[None]


class Coordinator:
    """Workers call the methods from `join` to `charge`. Each is given its caller's address."""

    def __init__(
        self, setup: Setup, contents: ContentServer, pacer: Pacer, notices: list[Problem]
    ) -> None:
        self.present: set[str] = set()
        self.fit: dict[str, Profile] = {}
        self.unfit: dict[str, list[str]] = {}
        self.first: Profile | None = None
        """Every other worker must be the same agent as this one."""
        self.products: dict[str, list[ProductInfo]] = {}
        self.starts: Counter[Hashable] = Counter()
        """How many times a worker has begun each open job."""
        self.notices = notices
        self._setup, self._contents, self._pacer = setup, contents, pacer
        self._jobs: dict[Hashable, tuple[Meter, dict[int, _Request]]] = {}
        self._running_on: dict[Hashable, str] = {}
        self._reserving: set[Hashable] = set()
        """The jobs whose workers ask before each request."""
        self._dearest_charge = 0.0
        self._last_fit = now()

    def join(self, worker: str) -> tuple[Setup, int]:
        """Return the run's setup, and how many workers share this one's machine."""
        hosts = [urlsplit(address).hostname for address in self.present | {worker}]
        return self._setup, hosts.count(urlsplit(worker).hostname)

    def admit(self, worker: str, profile: Profile) -> None:
        """Let a preflighted worker take work. Raises UserError if it is late, or another agent."""
        if worker in self.unfit:
            raise UserError("finished its preflight too late")
        self.first = self.first or profile
        ours, theirs = self.first.facts(), profile.facts()
        if differences := [name for name in ours if theirs.get(name) != ours[name]]:
            raise UserError(f"differs from the other workers in {', '.join(differences)}")
        self.fit[worker] = profile
        self.products[worker] = profile.products
        # Each submitted item holds a workspace here, so the backlog is kept short.
        self._pacer.set_limit(sum(one.most_at_once for one in self.fit.values()) + _BACKLOG)

    def download(self, worker: str, names: set[str]) -> dict[str, bytes]:
        return {name: self._contents.read(name) for name in names}

    def ping(self, worker: str) -> None:
        """Show that the client still lives."""

    def start(self, worker: str, job: Hashable) -> None:
        if job in self._jobs:
            self.lose_attempt(job)
            self.starts[job] += 1
            self._running_on[job] = worker

    def reserve(
        self, worker: str, job: Hashable, request: int, reservation: Reservation
    ) -> asyncio.Task[None]:
        """Return a task that ends when a model request may go out, or raises CeilingReached."""
        if job not in self._jobs:
            raise CeilingReached
        meter, requests = self._jobs[job]
        self._reserving.add(job)
        granted = asyncio.create_task(meter.spend.requests.acquire(reservation))
        requests[request] = _Request(worker, reservation, granted)
        return granted

    def settle(self, worker: str, job: Hashable, request: int, cost: float | None) -> None:
        if job in self._jobs:
            meter, requests = self._jobs[job]
            if settled := requests.pop(request, None):
                settled.granted.cancel()
                settled.reservation.cost = cost
                meter.spend.requests.release(settled.reservation)

    def charge(self, worker: str, job: Hashable, amount: float, lost_reply: bool) -> None:
        if job in self._jobs:
            meter, _ = self._jobs[job]
            meter.charge(amount, lost_reply=lost_reply)
            self._dearest_charge = max(self._dearest_charge, amount)

    def open_job(self, job: Hashable, meter: Meter) -> None:
        self._jobs[job] = meter, {}

    def close_job(self, job: Hashable) -> None:
        self._write_off(job)
        del self._jobs[job]
        self.starts.pop(job, None)
        self._running_on.pop(job, None)
        self._reserving.discard(job)

    def lose_attempt(self, job: Hashable) -> None:
        """Charge for what the job's worker, if it had one, spent and could no longer report."""
        if self._running_on.pop(job, None) is None:
            return
        self._write_off(job)
        if job not in self._reserving and self._dearest_charge:
            # With no ceiling, or a runner that reports only at its end, nothing was reserved.
            meter, _ = self._jobs[job]
            meter.charge(self._dearest_charge, lost_reply=True)

    def reject(self, worker: str, reasons: Iterable[str]) -> None:
        if worker not in self.unfit:
            self.fit.pop(worker, None)
            self.unfit[worker] = [f"worker {worker}: {reason}" for reason in reasons]
            for reason in self.unfit[worker]:
                self.notices.append(Problem(f"{reason} (it was not used)", topic="cluster"))

    def remove(self, worker: str, *, was_lost: bool) -> None:
        self.present.discard(worker)
        self.unfit.pop(worker, None)
        if self.fit.pop(worker, None):
            self._last_fit = now()
            if was_lost:
                message = f"worker {worker} was lost; what it was running was started again"
                self.notices.append(Problem(message, topic="cluster"))
        for job, (_, requests) in self._jobs.items():
            if was_lost and self._running_on.get(job) == worker:
                self.lose_attempt(job)
            if any(request.worker == worker for request in requests.values()):
                self._write_off(job)

    def seconds_without_workers(self) -> float:
        """How long there has been no worker that is fit, or still in its preflight."""
        return 0.0 if self.present - self.unfit.keys() else now() - self._last_fit

    def _write_off(self, job: Hashable) -> None:
        """Charge each request in flight at its reserve, since it may have been billed."""
        meter, requests = self._jobs[job]
        for number, request in list(requests.items()):
            if meter.spend.requests.holds(request.reservation):
                meter.charge(request.reservation.reserve or 0.0, lost_reply=True)
            self.settle(request.worker, job, number, None)

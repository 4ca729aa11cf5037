"""The client's side of a run: submit jobs as Dask tasks, and answer what the workers ask."""

import asyncio
import pickle
import random
import uuid
from collections.abc import Coroutine, Hashable
from concurrent.futures import CancelledError as DaskCancelledError
from contextlib import suppress
from typing import Any

from distributed import KilledWorker
from distributed.scheduler import NoWorkerError

from skill_lens_core.cache.keys import code_digest
from skill_lens_core.errors import UserError
from skill_lens_core.execution.cluster.channel import EVENT_ACTION, entry_point
from skill_lens_core.execution.cluster.coordinator import Coordinator
from skill_lens_core.execution.cluster.messages import (
    Answer,
    Close,
    Job,
    JobResult,
    KillsWorkers,
    Play,
)
from skill_lens_core.execution.cluster.scheduler import patience_seconds
from skill_lens_core.metering.meter import Meter
from skill_lens_core.models.results import JudgeRequest
from skill_lens_core.text import shorten

_PREFLIGHT_SECONDS = 90.0
_CLOSING_SECONDS = 15.0
_RETRY_SECONDS = 1.0
_MOST_GIVE_UPS = 4
"""Ends a job that kills each worker before the worker can say that it has begun."""
_ECHO_SECONDS = 0.01
_ECHO_ACTION = "skill-lens-echo"


class TaskClient:
    def __init__(self, client: Any, coordinator: Coordinator) -> None:
        self._client, self._coordinator = client, coordinator
        self._entry_point, self._version = entry_point(), code_digest()
        self._run = uuid.uuid4().hex
        self._is_subscribed = self._is_closing = False
        self._background: set[asyncio.Task[None]] = set()

    async def open(self) -> None:
        """Preflight the workers that are there, or the first to come. Raises UserError."""
        coordinator = self._coordinator
        await self._subscribe()
        self._patience = await patience_seconds(self._client)
        coordinator.present.update(await self._client.nthreads())
        await asyncio.gather(*map(self._preflight, sorted(coordinator.present)))
        while not coordinator.fit and not coordinator.unfit:
            # An adaptive cluster starts a worker only for a task.
            try:
                await self._submit(Job(self._key("preflight", "")))
            except KilledWorker as error:
                cause = f"{error.allowed_failures + 1} workers were lost while they ran it"
                raise UserError(f"the preflight did not finish: {cause}") from None
        refusals = []
        for reasons in coordinator.unfit.values():
            refusals += reasons
        if refusals:
            raise UserError(*refusals)

    async def close(self) -> None:
        self._is_closing = True
        for task in self._background:
            task.cancel()
        await asyncio.gather(*self._background, return_exceptions=True)
        # A worker that cannot be told stops by itself, once it misses the client.
        with suppress(TimeoutError):
            async with asyncio.timeout(_CLOSING_SECONDS):
                calls = [self._call(address, Close()) for address in self._coordinator.present]
                await asyncio.gather(*calls, return_exceptions=True)
        if self._client.status == "running":
            self._client.unsubscribe_topic("all")
            self._client.unsubscribe_topic(self._client.id)

    async def perform(
        self, kind: str, label: str, work: Play | JudgeRequest, meter: Meter
    ) -> JobResult:
        """Run the work on a fit worker, and charge `meter` for every attempt."""
        deaths = give_ups = 0
        while True:
            key = self._key(kind, label)
            self._coordinator.open_job(key, meter)
            try:
                result = await self._submit(Job(key, work, meter.spend.spent))
            except KilledWorker as error:
                self._coordinator.lose_attempt(key)
                # Dask also blames the tasks that only waited on a lost worker.
                deaths += self._coordinator.starts[key]
                give_ups += 1
                if deaths > error.allowed_failures:
                    raise KillsWorkers(f"{deaths} workers were lost while they ran it") from None
                if give_ups == _MOST_GIVE_UPS:
                    raise KillsWorkers("the workers that it was sent to kept dying") from None
                continue
            finally:
                self._coordinator.close_job(key)
            if not result.declined:
                return result
            if not self._coordinator.fit:
                self._require_a_worker()
                await asyncio.sleep(_RETRY_SECONDS)

    def _key(self, kind: str, label: str) -> Hashable:
        """The dashboard groups tasks by the first part, less the run's id."""
        return f"skill-lens-{kind}-{self._run}", label, uuid.uuid4().hex

    async def _submit(self, job: Job) -> JobResult:
        if self._client.status != "running":
            raise UserError("the connection to the Dask scheduler was lost")
        restriction = self._restriction()
        future = self._client.submit(
            self._entry_point,
            *self._arguments(job),
            key=job.key,
            workers=restriction,
            allow_other_workers=restriction is not None,
            # Work that has begun ends before new work begins.
            priority=1 if isinstance(job.work, JudgeRequest) else 0,
        )
        reply = asyncio.ensure_future(future.result())
        try:
            await asyncio.wait([reply], timeout=self._patience)
            while not reply.done():
                await asyncio.wait([reply], timeout=self._require_a_worker())
            return self._read(*reply.result())
        except NoWorkerError:
            raise UserError("the cluster had no worker within its no-workers-timeout") from None
        except DaskCancelledError as error:
            raise UserError(f"Dask cancelled the run's work: {error}") from None
        finally:
            reply.cancel()
            future.release()

    def _restriction(self) -> list[str] | None:
        """Where a task should go while some worker is unfit. Otherwise Dask decides.

        Dask would prefer an unfit worker, which is always idle, and has no way to exclude one.
        Given all the fit ones it would always pick the same, as it does not count seceded tasks.
        """
        if self._coordinator.unfit and self._coordinator.fit:
            return [random.choice(list(self._coordinator.fit))]
        return None

    def _require_a_worker(self) -> float:
        """Return how much longer to wait for a worker. Raises UserError once that is over."""
        seconds_left = self._patience - self._coordinator.seconds_without_workers()
        if seconds_left > 0:
            return seconds_left
        if self._coordinator.first is None:
            raise UserError(f"no worker joined the cluster in {self._patience:g} s")
        causes = [notice for notice in self._coordinator.notices if notice.topic == "cluster"]
        raise UserError(f"the cluster has had no fit worker for {self._patience:g} s", *causes)

    def _read(self, address: str, reply: bytes | str) -> JobResult:
        """Unpack a job's result, and note what it shows of its worker."""
        if isinstance(reply, str):
            reason = f"{reply}; install the client's version of skill-lens on it"
            result = JobResult(declined=True, unfit_because=[reason])
        else:
            result = pickle.loads(reply)
        if result.unfit_because:
            self._coordinator.reject(address, result.unfit_because)
        if result.products:
            self._coordinator.products[address] = result.products
        if isinstance(result.value, UserError):
            raise UserError(*(f"worker {address}: {problem}" for problem in result.value.problems))
        if isinstance(result.value, Exception):
            raise result.value
        return result

    async def _preflight(self, address: str) -> None:
        try:
            async with asyncio.timeout(_PREFLIGHT_SECONDS):
                self._read(*await self._call(address, Job(key=uuid.uuid4().hex)))
            return
        except TimeoutError:
            reason = f"did not finish its preflight in {_PREFLIGHT_SECONDS:g} s"
        except Exception as error:
            reason = f"did not answer: {shorten(repr(error), 300)}"
        # An adaptive cluster may have retired it meanwhile.
        if address in self._coordinator.present:
            self._coordinator.reject(address, [reason])

    async def _call(self, address: str, message: object) -> Any:
        """Send one worker a message that must not wait in Dask's queue."""
        arguments = self._arguments(message)
        replies = await self._client.run(self._entry_point, *arguments, workers=[address])
        return replies[address]

    def _arguments(self, message: object) -> tuple[str, str, bytes]:
        return self._client.id, self._version, pickle.dumps(message)

    async def _subscribe(self) -> None:
        self._client.subscribe_topic("all", self._on_event)
        self._client.subscribe_topic(self._client.id, self._on_event)
        # Dask does not confirm a subscription, and a worker's first question must not be missed.
        while not self._is_subscribed:
            await self._client.log_event(self._client.id, {"action": _ECHO_ACTION})
            await asyncio.sleep(_ECHO_SECONDS)

    def _on_event(self, stamped: tuple[float, dict[str, Any]]) -> None:
        if self._is_closing:
            return
        _, event = stamped
        action, address = event.get("action"), event.get("worker", "")
        if action == EVENT_ACTION:
            self._on_call(address, event["call"], event["ticket"])
        elif action == _ECHO_ACTION:
            self._is_subscribed = True
        elif action == "add-worker":
            self._coordinator.present.add(address)
            self._spawn(self._preflight(address))
        elif action == "remove-worker":
            was_lost = not event["expected"] or bool(event["processing-tasks"])
            self._coordinator.remove(address, was_lost=was_lost)

    def _on_call(self, address: str, call: bytes, ticket: str | None) -> None:
        """Make a worker's call at once, so that money is counted before its task's result."""
        method, args = pickle.loads(call)
        try:
            value = method(self._coordinator, address, *args)
        except Exception as error:
            value = error
        if ticket:
            self._spawn(self._answer(address, ticket, value))

    async def _answer(self, address: str, ticket: str, value: object) -> None:
        if isinstance(value, asyncio.Task):
            [value] = await asyncio.gather(value, return_exceptions=True)
        while address in self._coordinator.present:
            with suppress(OSError):
                await self._call(address, Answer(ticket, value))
                return
            await asyncio.sleep(_RETRY_SECONDS)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._background.discard)

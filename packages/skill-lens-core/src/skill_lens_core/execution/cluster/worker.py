"""One run on one worker: a Dask plugin that is added by the run's first task there."""

import asyncio
import pickle
from collections.abc import Callable, Hashable
from contextlib import AsyncExitStack, suppress
from typing import Any

from distributed import Reschedule, WorkerPlugin
from distributed.worker_state_machine import SecedeEvent

from skill_lens_core.errors import UserError
from skill_lens_core.execution.cluster.channel import ClientChannel
from skill_lens_core.execution.cluster.coordinator import Coordinator
from skill_lens_core.execution.cluster.messages import Answer, Close, Job, JobResult
from skill_lens_core.execution.cluster.player import Player

PING_SECONDS = 30.0
ABANDONED_SECONDS = 90.0
"""A client that does not answer a ping in this time has died."""
_WAIT_SECONDS = 1.0
"""How long a task waits for a slot here, before Dask is asked to place it again."""


async def serve(worker: Any, client_id: str, pickled: bytes) -> bytes:
    """Handle one message from a client, on the worker's event loop."""
    message: Job | Answer | Close = pickle.loads(pickled)
    name = f"skill-lens-{client_id}"
    if isinstance(message, Job):
        task = worker.state.tasks.get(message.key)
        if task and task.state == "cancelled":
            # Dask starts even a task that was cancelled after it was given a thread.
            return pickle.dumps(JobResult(declined=True))
        if name not in worker.plugins:
            await worker.plugin_add(RunPlugin(name, client_id))
        return pickle.dumps(await worker.plugins[name].perform(message))
    if name in worker.plugins:
        if isinstance(message, Answer):
            worker.plugins[name].channel.receive(message)
        else:
            await worker.plugin_remove(name)
    return pickle.dumps(None)


class RunPlugin(WorkerPlugin):  # type: ignore[misc]
    """Preflights its worker once, and then gives all the run's tasks one `Player`."""

    def __init__(self, name: str, client_id: str) -> None:
        self.name, self._client_id = name, client_id
        self._cleanup = AsyncExitStack()
        self._running: dict[Hashable, asyncio.Task[JobResult]] = {}
        self.waiting: set[Hashable] = set()
        """The tasks that have no slot yet."""

    def setup(self, worker: Any) -> None:
        self._worker = worker
        self.channel = ClientChannel(worker, self._client_id)
        self._player = Player(self.channel)
        self._preflight = asyncio.create_task(self._player.preflight(self._cleanup))
        self._watchdog = asyncio.create_task(self._close_if_abandoned())

    def transition(self, key: Hashable, start: str, finish: str, **_: object) -> None:
        """Stop a task that its client has released. Dask itself would let it run to its end."""
        if finish == "released" and key in self._running:
            self._running[key].cancel()

    async def teardown(self, worker: Any) -> None:
        tasks = [self._preflight, *self._running.values()]
        if self._watchdog is not asyncio.current_task():
            tasks.append(self._watchdog)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._cleanup.aclose()

    async def perform(self, job: Job) -> JobResult:
        task = self._running[job.key] = asyncio.create_task(self._perform(job))
        task.add_done_callback(lambda _: self._running.pop(job.key, None))
        await asyncio.wait([task])
        return JobResult(declined=True) if task.cancelled() else task.result()

    async def _perform(self, job: Job) -> JobResult:
        """Do the job, or raise Reschedule if it gets no slot, since another worker may have one."""
        if job.work is None:
            return await self._after_preflight(job, on_start=lambda: None)

        def on_start() -> None:
            deadline.reschedule(None)
            self.waiting.discard(job.key)
            self._secede(job.key)
            self.channel.tell(Coordinator.start, job.key)

        self.waiting.add(job.key)
        try:
            if not self._is_every_run_waiting():
                self._secede(job.key)
            async with asyncio.timeout(_WAIT_SECONDS) as deadline:
                return await self._after_preflight(job, on_start)
        except TimeoutError:
            raise Reschedule from None
        finally:
            self.waiting.discard(job.key)

    def _is_every_run_waiting(self) -> bool:
        """Whether no run has a use for this worker's threads.

        Only then does a waiting task keep its thread. That leaves the rest in Dask's queue, which
        is what makes an adaptive cluster grow.
        """
        plugins = self._worker.plugins.values()
        return all(plugin.waiting for plugin in plugins if isinstance(plugin, RunPlugin))

    async def _after_preflight(self, job: Job, on_start: Callable[[], None]) -> JobResult:
        try:
            await asyncio.shield(self._preflight)
        except UserError as error:
            return JobResult(declined=True, unfit_because=list(map(str, error.problems)))
        return await self._player.perform(job, on_start)

    def _secede(self, key: Hashable) -> None:
        """Give the task's thread back, so that the worker takes another whatever its `--nthreads`.

        `distributed.secede` sends the same event, but it cannot be called by a coroutine.
        """
        state = self._worker.state.tasks[key].state
        if state == "long-running":
            return
        if state != "executing":
            raise asyncio.CancelledError
        # With no duration, Dask learns how long our tasks take from whole tasks alone.
        event = SecedeEvent(key=key, compute_duration=None, stimulus_id="skill-lens-secede")
        self._worker.handle_stimulus(event)

    async def _close_if_abandoned(self) -> None:
        with suppress(TimeoutError):
            while True:
                await asyncio.sleep(PING_SECONDS)
                await asyncio.wait_for(self.channel.ask(Coordinator.ping), ABANDONED_SECONDS)
        await self._worker.plugin_remove(self.name)

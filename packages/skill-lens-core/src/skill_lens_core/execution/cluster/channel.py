"""How a client calls its workers, and how a task asks the client for what only it has.

A worker may have no route to the client, so everything passes through the scheduler.
"""

import asyncio
import pickle
import uuid
from collections.abc import Callable
from typing import Any

from skill_lens_core.execution.cluster.messages import Answer

EVENT_ACTION = "skill-lens"


def entry_point() -> Callable[..., Any]:
    """The function that Dask runs on a worker. It returns the worker's address and a reply.

    The reply is pickled, or it is a sentence if the worker cannot run this release. The function
    is nested so that it travels by value: the scheduler needs no skill-lens, and a worker with
    another release, or none, can still say so.
    """

    async def skill_lens(
        client_id: str, version: str, message: bytes, dask_worker: Any = None
    ) -> tuple[str, bytes | str]:
        from distributed import get_worker

        worker = dask_worker or get_worker()
        try:
            from skill_lens_core.cache.keys import code_digest

            if code_digest() != version:
                return worker.address, "has another version of skill-lens"
            from skill_lens_core.execution.cluster.worker import serve
        except ImportError as error:
            return worker.address, f"cannot load skill-lens ({error})"
        return worker.address, await serve(worker, client_id, message)

    return skill_lens


class ClientChannel:
    """Calls the client's `Coordinator` with Dask events, which arrive before the task's result."""

    def __init__(self, worker: Any, client_id: str) -> None:
        self._worker, self._client_id = worker, client_id
        self._answers: dict[str, asyncio.Future[Any]] = {}

    def tell(self, method: Callable[..., Any], *args: object, ticket: str | None = None) -> None:
        """Call one of the coordinator's methods, and do not wait."""
        event = {"action": EVENT_ACTION, "call": pickle.dumps((method, args)), "ticket": ticket}
        # The scheduler empties the topic named after a client, once that client has gone.
        self._worker.log_event(self._client_id, event)

    async def ask(self, method: Callable[..., Any], *args: object) -> Any:
        """Call one of the coordinator's methods, and return or raise what it does."""
        ticket = uuid.uuid4().hex
        self._answers[ticket] = asyncio.get_running_loop().create_future()
        self.tell(method, *args, ticket=ticket)
        try:
            answer = await self._answers[ticket]
        finally:
            del self._answers[ticket]
        if isinstance(answer, Exception):
            raise answer
        return answer

    def receive(self, answer: Answer) -> None:
        waiting = self._answers.get(answer.ticket)
        if waiting and not waiting.done():
            waiting.set_result(answer.value)

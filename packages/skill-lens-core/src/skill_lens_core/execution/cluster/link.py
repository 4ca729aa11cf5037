"""The client's line to one worker: two calls at a time, however many jobs it runs."""

import asyncio
import pickle
import uuid
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from typing import Any

from skill_lens_core.errors import UserError
from skill_lens_core.execution.cluster import station
from skill_lens_core.execution.cluster.files import Sent, pack
from skill_lens_core.execution.cluster.messages import (
    Cancel,
    Done,
    Event,
    Hello,
    News,
    Opening,
    Order,
    Part,
    Play,
    Start,
)
from skill_lens_core.execution.cluster.metering import SpendLedger
from skill_lens_core.metering.meter import Meter
from skill_lens_core.models.report import ProductInfo
from skill_lens_core.models.results import JudgeRequest
from skill_lens_core.text import shorten

_SILENT_SECONDS = 90.0
_CLOSING_SECONDS = 15.0
_SAME_VERSION = "install the client's version of skill-lens on it"


class WorkerLost(Exception):
    pass


class Link:
    def __init__(self, client: Any, address: str) -> None:
        self.address, self.sent = address, Sent()
        self.limit = 0
        self.products: list[ProductInfo] = []
        self._client, self._run, self._numbers = client, uuid.uuid4().hex, count()
        self._parts: dict[int, object] = {}
        self._outbox: list[Order] = []
        self._has_orders = asyncio.Event()
        self._inboxes: dict[int, asyncio.Queue[Event | None]] = {}

    @property
    def load(self) -> float:
        return len(self._inboxes) / self.limit

    async def open(self, opening: Opening) -> Hello:
        """Raises UserError if the worker is unfit."""
        try:
            if await self._on_worker(station.version) != station.version():
                raise UserError(f"has another version of skill-lens; {_SAME_VERSION}")
            hello: Hello | Exception = await self._call("open", opening)
        except ImportError as error:
            raise UserError(f"cannot load skill-lens ({error}); {_SAME_VERSION}") from None
        except UserError:
            raise
        except Exception as error:
            raise UserError(f"did not answer: {shorten(repr(error), 300)}") from None
        if isinstance(hello, Exception):
            raise hello if isinstance(hello, UserError) else UserError(str(hello))
        self.limit, self.products = hello.limit, hello.products
        return hello

    async def keep_talking(self, on_news: Callable[[], None]) -> None:
        """Returns when the worker is lost."""
        try:
            with suppress(ExceptionGroup):
                async with asyncio.TaskGroup() as directions:
                    directions.create_task(self._send())
                    directions.create_task(self._receive(on_news))
        finally:
            self.limit = 0
            for inbox in self._inboxes.values():
                inbox.put_nowait(None)

    async def close(self) -> None:
        # A worker that cannot be told stops by itself, once it misses the client.
        with suppress(Exception):
            async with asyncio.timeout(_CLOSING_SECONDS):
                await self._call("close")

    def token(self, part: object, files: Callable[[], Iterable[Path]]) -> int:
        if id(part) not in self._parts:
            self._parts[id(part)] = part
            self._post(Part(id(part), pack(part), self.sent.news(files())))
        return id(part)

    async def perform(self, work: Play | JudgeRequest, meter: Meter) -> Any:
        job = next(self._numbers)
        inbox = self._inboxes[job] = asyncio.Queue()
        self._post(Start(job, work, meter.spend.spent))
        try:
            with closing(SpendLedger(meter, self._post)) as till:
                while not isinstance(event := await inbox.get(), Done):
                    if event is None:
                        raise WorkerLost(self.address)
                    till.hear(event)
        except asyncio.CancelledError:
            self._post(Cancel(job))
            raise
        finally:
            del self._inboxes[job]
        if isinstance(event.value, UserError):
            raise UserError(*self.blamed(event.value))
        if isinstance(event.value, Exception):
            raise event.value
        return event.value

    def blamed(self, error: UserError) -> list[str]:
        return [f"worker {self.address}: {problem}" for problem in error.problems]

    def _post(self, order: Order) -> None:
        self._outbox.append(order)
        self._has_orders.set()

    async def _send(self) -> None:
        while await self._has_orders.wait():
            self._has_orders.clear()
            orders, self._outbox = self._outbox, []
            await self._call("post", orders)

    async def _receive(self, on_news: Callable[[], None]) -> None:
        while True:
            async with asyncio.timeout(_SILENT_SECONDS):
                news: News = await self._call("collect")
            self.limit, self.products = news.limit, news.products
            for event in news.events:
                if inbox := self._inboxes.get(event.job):
                    inbox.put_nowait(event)
            on_news()

    async def _call(self, verb: str, *arguments: object) -> Any:
        body = pickle.dumps(arguments)
        return pickle.loads(await self._on_worker(station.serve, self._run, verb, body))

    async def _on_worker(self, function: Callable[..., Any], *arguments: object) -> Any:
        replies = await self._client.run(function, *arguments, workers=[self.address])
        return replies[self.address]

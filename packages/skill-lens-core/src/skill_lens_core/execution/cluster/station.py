"""One run on one worker. Dask calls `version` and `serve` on the worker's event loop."""

import asyncio
import pickle
from contextlib import AsyncExitStack, suppress
from typing import Any

from skill_lens_core.cache.keys import code_digest
from skill_lens_core.environment.base import SetupError
from skill_lens_core.environment.scratch import ScratchDirectory, clear_leftovers
from skill_lens_core.errors import UserError
from skill_lens_core.execution.cluster.files import Mirror
from skill_lens_core.execution.cluster.messages import (
    Answer,
    Done,
    Event,
    Hello,
    News,
    Opening,
    Order,
    Part,
    Play,
    Played,
    Start,
)
from skill_lens_core.execution.cluster.metering import RemoteSpend
from skill_lens_core.execution.cluster.player import Player, withheld
from skill_lens_core.execution.redaction import masked_error
from skill_lens_core.metering.meter import Meter
from skill_lens_core.metering.spend import CeilingReached
from skill_lens_core.models.results import JudgeVerdict
from skill_lens_core.models.settings import Settings
from skill_lens_core.planning.plan import WorkItem
from skill_lens_core.secrets import without_secrets

POLL_SECONDS = 5.0
ABANDONED_SECONDS = 120.0
"""A client that is silent for so long has died, and its work is stopped."""

_stations: dict[str, "Station"] = {}


def version() -> str:
    return code_digest()


async def serve(run: str, verb: str, body: bytes) -> bytes:
    if verb == "open":
        _stations[run] = Station(run)
    elif verb == "close" and run not in _stations:
        return pickle.dumps(None)
    return pickle.dumps(await getattr(_stations[run], verb)(*pickle.loads(body)))


class Station:
    def __init__(self, run: str) -> None:
        self._run, self._cleanup = run, AsyncExitStack()
        self._mirror = Mirror(self._cleanup.enter_context(ScratchDirectory()))
        self._parts: dict[int, Any] = {}
        self._jobs: dict[int, tuple[asyncio.Task[None], RemoteSpend]] = {}
        self._events: list[Event] = []
        self._has_news, self._heard = asyncio.Event(), asyncio.Event()
        self._watchdog = asyncio.create_task(self._close_if_abandoned())

    async def open(self, opening: Opening) -> Hello | Exception:
        try:
            clear_leftovers()
            self._mirror.add(opening.files)
            settings: Settings = self._mirror.unpack(opening.settings)
            if (config := settings.config_path) and not config.exists():
                # A mistake in a setting is looked for in this file, which is not sent.
                config.parent.mkdir(parents=True, exist_ok=True)
                config.touch()
            self._ceiling = settings.max_spend_usd
            self._player, hello = await Player.ready(opening, settings, self._mirror, self._cleanup)
        except Exception as error:
            await self.close()
            return self._fit_to_send(error)
        return hello

    async def post(self, orders: list[Order]) -> None:
        for order in orders:
            if isinstance(order, Part):
                self._mirror.add(order.files)
                self._parts[order.token] = self._mirror.unpack(order.packed)
            elif isinstance(order, Start):
                spend = RemoteSpend(order, self._ceiling, self._tell)
                self._jobs[order.job] = asyncio.create_task(self._perform(order, spend)), spend
            elif order.job in self._jobs:
                task, spend = self._jobs[order.job]
                spend.hear(order) if isinstance(order, Answer) else task.cancel()

    async def collect(self) -> News:
        self._heard.set()
        with suppress(TimeoutError):
            async with asyncio.timeout(POLL_SECONDS):
                await self._has_news.wait()
        self._has_news.clear()
        events, self._events = self._events, []
        return News(events, self._player.pacer.tuner.limit, await self._player.products())

    async def close(self) -> None:
        _stations.pop(self._run, None)
        tasks = {self._watchdog, *(task for task, _ in self._jobs.values())}
        tasks = {task for task in tasks if task is not asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        self._has_news.set()
        await self._cleanup.aclose()

    async def _close_if_abandoned(self) -> None:
        with suppress(TimeoutError):
            while True:
                async with asyncio.timeout(ABANDONED_SECONDS):
                    await self._heard.wait()
                self._heard.clear()
        await self.close()

    def _tell(self, event: Event) -> None:
        self._events.append(event)
        self._has_news.set()

    async def _perform(self, start: Start, spend: RemoteSpend) -> None:
        meter, work, parts = Meter(spend, self._player.pacer), start.work, self._parts
        value: Played | JudgeVerdict | Exception
        try:
            if isinstance(work, Play):
                item = WorkItem(
                    work.item, parts[work.skill], parts[work.case], parts[work.neighbours]
                )
                value = self._unless_secret(await self._player.play(item, meter))
            else:
                value = self._unless_secret(await self._player.judge(work, meter))
        except Exception as error:
            value = self._fit_to_send(error)
        finally:
            del self._jobs[start.job]
        self._tell(Done(start.job, value))

    def _unless_secret(self, value: Played | JudgeVerdict) -> Played | JudgeVerdict:
        if not (names := self._player.secrets_here.names_in(pickle.dumps(value))):
            return value
        reason = f"it holds one of the worker's secret variables ({names[0]}), so it stays there"
        if isinstance(value, Played):
            return withheld(value.result, f"the result was not graded: {reason}")
        return JudgeVerdict(error=f"the grade is lost: {reason}", cost_usd=value.cost_usd)

    def _fit_to_send(self, error: Exception) -> Exception:
        def told(text: object) -> str:
            return without_secrets(str(text)).replace(str(self._mirror.root), "")

        if hasattr(self, "_player") and isinstance(error, UserError):
            error = masked_error(error, self._player.secrets_here)
        if isinstance(error, UserError):
            return UserError(*map(told, error.problems))
        if isinstance(error, CeilingReached | SetupError):
            return type(error)(told(error))
        return RuntimeError(told(f"{type(error).__name__}: {error}"))

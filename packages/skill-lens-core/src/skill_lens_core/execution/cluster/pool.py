"""The workers that passed their preflight, as they come and go."""

import asyncio
from collections import Counter
from collections.abc import Callable, Coroutine, Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from skill_lens_core.errors import Problem, Problems, UserError
from skill_lens_core.execution.cluster.link import Link
from skill_lens_core.execution.cluster.messages import Hello, Opening
from skill_lens_core.models.report import ProductInfo

PATIENCE_SECONDS = 60.0
"""How long a run waits when there is no worker."""
_WATCH_SECONDS = 0.5


class Pool:
    def __init__(
        self, client: Any, opening: Callable[[Link, int], Opening], notices: list[Problem]
    ) -> None:
        self.hello: Hello | None = None
        """The first worker's. Every other one must be the same agent."""
        self.on_change: Callable[[], None] = lambda: None
        self._client, self._opening, self._notices = client, opening, notices
        self._listed: list[str] = []
        self._links: dict[str, Link] = {}
        self._talking: dict[str, asyncio.Task[None]] = {}
        self._products: list[ProductInfo] = []
        self._tasks: set[asyncio.Task[None]] = set()

    @property
    def working(self) -> list[Link]:
        return [self._links[address] for address in self._talking if self._links[address].limit]

    @property
    def products(self) -> list[ProductInfo]:
        latest = (product for link in self._links.values() for product in link.products)
        return ProductInfo.fullest([*self._products, *latest])

    async def open(self) -> None:
        """A worker that is there at the start and unfit refuses the run."""
        with suppress(TimeoutError):
            async with asyncio.timeout(PATIENCE_SECONDS):
                while not await self._newcomers():
                    await asyncio.sleep(_WATCH_SECONDS)
        if not self._links:
            raise UserError(f"no worker joined the cluster in {PATIENCE_SECONDS:g} s")
        refusals = await asyncio.gather(*map(self._admit, list(self._links.values())))
        Problems(Problem(reason) for reasons in refusals for reason in reasons).raise_any()
        self._spawn(self._watch())

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await asyncio.gather(*(self._links[a].close() for a in self._listed if a in self._links))

    async def least_busy(self) -> Link:
        with suppress(TimeoutError):
            async with asyncio.timeout(PATIENCE_SECONDS):
                while not self.working:
                    await asyncio.sleep(_WATCH_SECONDS)
                return min(self.working, key=lambda link: link.load)
        causes = [notice for notice in self._notices if notice.topic == "cluster"]
        raise UserError(f"the cluster has had no fit worker for {PATIENCE_SECONDS:g} s", *causes)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)
        return task

    async def _newcomers(self) -> list[Link]:
        self._listed = sorted(await self._client.nthreads())
        new = {a: Link(self._client, a) for a in self._listed if a not in self._links}
        self._links |= new
        return list(new.values())

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            # Without the scheduler every link fails, which is reported.
            with suppress(Exception):
                for link in await self._newcomers():
                    self._spawn(self._admit_late(link))
            for address in self._talking.keys() - self._listed:
                self._talking[address].cancel()
                self._lose(self._links[address])

    async def _admit_late(self, link: Link) -> None:
        for reason in await self._admit(link):
            self._notices.append(Problem(f"{reason} (it was not used)", topic="cluster"))

    async def _admit(self, link: Link) -> list[str]:
        """Why not, if it is unfit."""
        hosts = Counter(urlsplit(address).hostname for address in self._listed)
        try:
            hello = await link.open(
                self._opening(link, hosts[urlsplit(link.address).hostname] or 1)
            )
            self.hello = self.hello or hello
            if unlike := ", ".join(_differences(self.hello, hello)):
                raise UserError(f"differs from the other workers in {unlike}")
        except UserError as error:
            link.products = []
            return link.blamed(error)
        self._talking[link.address] = self._spawn(self._talk(link))
        self.on_change()
        return []

    async def _talk(self, link: Link) -> None:
        await link.keep_talking(lambda: self.on_change())
        self._lose(link)
        self._spawn(link.close())

    def _lose(self, link: Link) -> None:
        """If it is still listed, it is preflighted again, as a newcomer."""
        del self._links[link.address], self._talking[link.address]
        self._products += link.products
        message = f"worker {link.address} was lost; what it was running was started again"
        self._notices.append(Problem(message, topic="cluster"))
        self.on_change()


def _differences(ours: Hello, theirs: Hello) -> Iterator[str]:
    def facts(hello: Hello) -> dict[str, object]:
        return {
            **hello.agents.described(),
            **{f"the version of {p.name}": p.version for p in hello.products},
            **{f"the sandbox of {p.name}": p.sandbox and p.sandbox.backend for p in hello.products},
            "the script sandbox": hello.scripts and hello.scripts.sandbox,
        }

    return (name for name, fact in facts(ours).items() if facts(theirs).get(name) != fact)

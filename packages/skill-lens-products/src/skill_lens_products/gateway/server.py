"""Accept a product's connections for one launch, and hand each to the relay, proxy or a service."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from contextlib import closing, suppress
from typing import Any

import h11

from skill_lens_core.provisional import PortForwarder
from skill_lens_products.gateway.egress import Egress, wanted_host
from skill_lens_products.gateway.hosts import LOOPBACK, Host
from skill_lens_products.gateway.http import MAX_BODY_BYTES, Peer, Streams, splice
from skill_lens_products.gateway.relay import Relay

Service = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]
"""Something of the harness's that `pipe.py` reaches by name, as it does the mock tools."""

_MOST_CONNECTIONS = 128


class Gateway:
    def __init__(
        self, port: int, relay: Relay | None, egress: Egress, services: Mapping[str, Service]
    ) -> None:
        self.port_forwarder = PortForwarder(self.listen)
        self._address = Host(LOOPBACK, port)
        self._relay, self._egress, self._services = relay, egress, services
        self._tasks: set[asyncio.Task[None]] = set()
        self._closed = False

    def listen(self, port: int, listener: socket.socket) -> None:
        self._start(self._accept(port, listener), listener)

    async def aclose(self) -> None:
        self._closed = True
        for task in self._tasks:
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks)

    def _start(self, work: Coroutine[Any, Any, None], owned: socket.socket) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: owned.close())

    async def _accept(self, port: int, listener: socket.socket) -> None:
        listener.setblocking(False)
        while not self._closed:
            try:
                connection, _ = await asyncio.get_running_loop().sock_accept(listener)
            except OSError:
                await asyncio.sleep(0.1)
                continue
            if len(self._tasks) > _MOST_CONNECTIONS:
                connection.close()
            else:
                self._start(self._connected(port, connection), connection)

    async def _connected(self, port: int, connection: socket.socket) -> None:
        try:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            near = await asyncio.open_connection(sock=connection.dup(), limit=MAX_BODY_BYTES)
            with closing(near[1]):
                await (
                    self._converse(Peer(*near)) if port == self._address.port else _to(port, near)
                )
        except* (OSError, EOFError, ValueError, h11.ProtocolError):
            pass  # The product hung up or spoke no HTTP, which costs it this connection only.

    async def _converse(self, peer: Peer) -> None:
        while request := await peer.next_request():
            host = wanted_host(request) or self._address
            if service := self._services.get(host.name):
                peer.open_tunnel()
                return await service(peer.reader, peer.writer)
            if host != self._address:
                return await self._egress.serve(host, request, peer, self.port_forwarder)
            if request.method == "CONNECT":
                peer.open_tunnel()
            elif self._relay is None:
                peer.refuse(404, "no model is relayed for this product")
            else:
                await self._relay.serve(request, peer)
        return None


async def _to(port: int, near: Streams) -> None:
    """An allowed loopback port is the same port inside, for clients that know no proxy."""
    with suppress(ConnectionRefusedError):
        far = await asyncio.open_connection(LOOPBACK, port)
        with closing(far[1]):
            await splice(near, far)

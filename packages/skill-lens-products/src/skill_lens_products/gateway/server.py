"""Accept a product's connections for one launch, and hand each to the relay, proxy or a service."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from contextlib import closing, suppress
from typing import Any

import h11

from skill_lens_core.provisional import PortForwarder
from skill_lens_products.gateway.egress import EgressProxy, wanted_host
from skill_lens_products.gateway.hosts import LOOPBACK, Host
from skill_lens_products.gateway.http import MAX_BODY_BYTES, ClientConnection, Streams, splice
from skill_lens_products.gateway.relay import Relay

Service = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]
"""Something of the harness's that `pipe.py` reaches by name, as it does the mock tools."""

_MOST_CONNECTIONS = 128


class Gateway:
    """The server that a sandboxed product connects to for all that is outside."""

    def __init__(
        self, port: int, relay: Relay | None, egress: EgressProxy, services: Mapping[str, Service]
    ) -> None:
        self.port_forwarder = PortForwarder(self.listen)
        self._address = Host(LOOPBACK, port)
        self._relay, self._egress, self._services = relay, egress, services
        self._tasks: set[asyncio.Task[None]] = set()
        self._closed = False

    def listen(self, port: int, listener: socket.socket) -> None:
        """Accept connections from a socket that the product reaches at this port."""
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
                self._start(self._handle_connection(port, connection), connection)

    async def _handle_connection(self, port: int, connection: socket.socket) -> None:
        try:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            client = await asyncio.open_connection(sock=connection.dup(), limit=MAX_BODY_BYTES)
            with closing(client[1]):
                if port == self._address.port:
                    await self._serve_requests(ClientConnection(*client))
                else:
                    await _forward_port(port, client)
        except* (OSError, EOFError, ValueError, h11.ProtocolError):
            pass  # The product hung up or spoke no HTTP, which costs it this connection only.

    async def _serve_requests(self, connection: ClientConnection) -> None:
        while request := await connection.next_request():
            host = wanted_host(request) or self._address
            if service := self._services.get(host.name):
                connection.open_tunnel()
                return await service(connection.reader, connection.writer)
            if host != self._address:
                return await self._egress.serve(host, request, connection, self.port_forwarder)
            if request.method == "CONNECT":
                connection.open_tunnel()
            elif self._relay is None:
                connection.refuse(404, "no model is relayed for this product")
            else:
                await self._relay.serve(request, connection)
        return None


async def _forward_port(port: int, client: Streams) -> None:
    """Join an allowed loopback port to the same port outside, for clients that know no proxy."""
    with suppress(ConnectionRefusedError):
        upstream = await asyncio.open_connection(LOOPBACK, port)
        with closing(upstream[1]):
            await splice(client, upstream)

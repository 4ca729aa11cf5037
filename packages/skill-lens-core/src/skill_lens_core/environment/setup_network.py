"""The network that setup has: `setup_hosts`, through a proxy that the agent never gets."""

import json
import socket
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import replace

from skill_lens_core.environment.network.egress import EgressProxy
from skill_lens_core.environment.network.server import ProxyServer
from skill_lens_core.environment.shell import Shell, ShellResult
from skill_lens_core.environment.variables import PROXY_VARIABLES
from skill_lens_core.matching.hosts import LOOPBACK, Host

_INSIDE_PORT = 29170


class SetupNetwork:
    """Runs a setup command behind the proxy, and remembers which hosts were refused."""

    def __init__(self, hosts: Sequence[str]) -> None:
        self._hosts = hosts
        self._egress = EgressProxy([*map(Host.parse, hosts)], setting="setup_hosts")

    async def run(self, shell: Shell, command: str) -> ShellResult:
        sandbox = shell.view.sandbox
        if sandbox.backend == "none":
            return await shell.run(command)
        listener = None if sandbox.has_own_network else socket.create_server((LOOPBACK, 0))
        port = listener.getsockname()[1] if listener else _INSIDE_PORT
        proxy_url = f"http://{LOOPBACK}:{port}"
        view = shell.view.with_variables(dict.fromkeys(PROXY_VARIABLES, proxy_url))
        policy = replace(view.policy, ports=(port, *self._egress.loopback_ports))
        shell = replace(shell, view=replace(view, policy=policy))
        async with aclosing(ProxyServer(port, self._egress)) as server:
            if listener:
                server.listen(port, listener)
            return await shell.run(command, port_forwarder=server.port_forwarder)

    def advice(self) -> str:
        """The refused hosts, with the line of the config that allows them, or ""."""
        if not (blocked := sorted(self._egress.blocked)):
            return ""
        line = f"setup_hosts = {json.dumps([*self._hosts, *blocked])}"
        return f"blocked {', '.join(blocked)}: to allow, set {line} in skill-lens.toml"

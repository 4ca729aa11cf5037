"""Turn the calls in a product's trace into the tool calls of a result."""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from skill_lens_core import AgentPlugin, ToolCall
from skill_lens_mcp_bridge import SERVER_NAME
from skill_lens_products.mock_delivery import McpTools
from skill_lens_products.product import Product
from skill_lens_products.skill_loads import SkillLoadDetector
from skill_lens_products.trace import Call


class CallRecorder:
    """Converts a product's calls, adding the kind of each and the skill that it loaded."""

    def __init__(
        self,
        product: Product,
        load_detector: SkillLoadDetector,
        mcp_tools: McpTools,
        plugins: Iterable[AgentPlugin] = (),
    ) -> None:
        self._plugin_servers = plugin_servers(product, plugins)
        self._product, self._load_detector = product, load_detector
        self._mcp_tools: dict[str, tuple[str, str]] = {}
        for server, tools in mcp_tools.items():
            for tool in tools:
                names = _spellings(product.mcp_name, server, tool)
                self._mcp_tools |= dict.fromkeys(
                    names, ("" if server == SERVER_NAME else server, tool)
                )

    def __call__(self, call: Call) -> list[ToolCall]:
        """Convert one call, repeating it for each skill if it loaded several."""
        if served_as := self._served_as(call.name):
            server, tool = served_as
            served = ToolCall(tool, call.arguments, call.result, server=server)
            return [replace(served, agent=call.agent, ran=call.ran)]
        recorded = ToolCall(
            call.name,
            call.arguments,
            call.result,
            reads_skill=self._load_detector.reads_skill(call),
            kind=self._product.kind_of(call.name, call.arguments),
            agent=call.agent,
            ran=call.ran,
            hides_calls=call.ran and self._load_detector.hides_calls(call),
        )
        if skills := self._load_detector.loaded_by(call):
            return [replace(recorded, loads_skill=skill) for skill in skills]
        return [recorded]

    def _served_as(self, name: str) -> tuple[str, str] | None:
        """Return the server and the tool, if it is a mock or an MCP server's."""
        for prefix, server in self._plugin_servers.items():
            if name.startswith(prefix) and name not in self._mcp_tools:
                return server, name.removeprefix(prefix)
        return self._mcp_tools.get(name)

    def names_of(self, tools: Iterable[str]) -> list[str]:
        """Return the tools under the names that their calls get, without the load tool."""
        load_tool, _ = self._product.load_tool or ("", "")
        names = set()
        for name in set(tools) - {load_tool}:
            server, tool = self._served_as(name) or ("", name)
            names.add(ToolCall(tool, server=server).full_name)
        return sorted(names)

    def record_all(self, calls: Iterable[Call]) -> list[ToolCall]:
        recorded = []
        for call in calls:
            recorded += self(call)
        return recorded


def plugin_servers(product: Product, plugins: Iterable[AgentPlugin]) -> dict[str, str]:
    """Return Claude Code's name for each server, by how the names of its tools start."""
    servers = {}
    for plugin in plugins:
        for server in plugin.mcp_servers:
            names = {"plugin": _plain(plugin.name), "server": _plain(server)}
            prefix = product.plugin_tool_name.format(**names, tool="")
            servers[prefix] = "plugin_{plugin}_{server}".format(**names)
    return servers


def mocked_plugin_tools(
    product: Product, plugins: Iterable[AgentPlugin], mocks: Iterable[str]
) -> list[str]:
    """Return the names that a plugin's tool would have, if a mock were to take its place."""
    servers = plugin_servers(product, plugins).items()
    return [
        prefix + mock.removeprefix(f"mcp__{server}__")
        for mock in mocks
        for prefix, server in servers
    ]


def _plain(name: str) -> str:
    return re.sub(r"[^\w-]", "_", name)


def _spellings(template: str, server: str, tool: str) -> list[str]:
    """Return the names that a product may give an MCP tool, as some replace a dash or a dot."""
    servers = (server, server.replace("-", "_"))
    tools = (tool, _plain(tool))
    return [template.format(server=one, tool=other) for one in servers for other in tools]

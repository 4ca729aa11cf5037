"""A case's real MCP servers, with its mocks in the place of any tools of the same name."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial

from skill_lens_core.environment.base import Environment, SetupError
from skill_lens_core.llm.chat import ToolSpec
from skill_lens_core.models.mocks import ErrorText, MockTool
from skill_lens_core.text import shorten
from skill_lens_core.tools.mcp_client import Json, McpClient, NoAnswer, RpcError, connected
from skill_lens_core.tools.toolbox import Arguments, Tool

_HANDSHAKE_VERSION, _STATELESS_VERSION = "2025-11-25", "2026-07-28"
_CLIENT = {"name": "skill-lens", "version": "1"}
_STATELESS_META = {
    "io.modelcontextprotocol/protocolVersion": _STATELESS_VERSION,
    "io.modelcontextprotocol/clientCapabilities": {},
    "io.modelcontextprotocol/clientInfo": _CLIENT,
}
_MOST_PAGES = 100
_MOST_RESULT_CHARACTERS = 100_000
_LONGEST_TOOL_NAME = 64


class McpServer:
    """One running server, which keeps its state for all the prompts of a work item."""

    def __init__(self, name: str, client: McpClient, mocks: Sequence[MockTool]) -> None:
        self.name = name
        self.greeting: Json = {}
        """What it says of itself: its capabilities and instructions."""
        self.tools: dict[str, Json] = {}
        self.fault = ""
        """Set once it has left a request unanswered."""
        self.left_out = ""
        """Set once the agent has been given only part of an answer."""
        self._client, self._meta = client, Json()
        self._mocks = {mock.name.removeprefix(f"mcp__{name}__"): mock for mock in mocks}
        self._mock_calls: Counter[str] = Counter()

    async def open(self) -> None:
        """Greet the server and list its tools. Raises RpcError or NoAnswer."""
        hello = {"protocolVersion": _HANDSHAKE_VERSION, "capabilities": {}, "clientInfo": _CLIENT}
        try:
            self.greeting = await self._client.request("initialize", hello)
            self._client.send({"method": "notifications/initialized"})
        except RpcError:
            self._meta = {"_meta": _STATELESS_META}
            self.greeting = await self._client.request("server/discover", self._meta)
        params: Json = {}
        for _ in range(_MOST_PAGES if "tools" in (self.greeting.get("capabilities") or {}) else 0):
            page = await self._client.request("tools/list", params | self._meta)
            self.tools |= {tool["name"]: self._as_offered(tool) for tool in page["tools"]}
            if not (params := {"cursor": page["nextCursor"]} if page.get("nextCursor") else {}):
                break

    @property
    def served_mocks(self) -> set[str]:
        """The names of the mocks that take the place of one of its tools."""
        return {mock.name for tool, mock in self._mocks.items() if tool in self.tools}

    def _as_offered(self, tool: Json) -> Json:
        if (mock := self._mocks.get(tool["name"])) is None:
            return tool
        # A client would refuse a mock's text where the real tool promises structured output.
        offered = {key: value for key, value in tool.items() if key != "outputSchema"}
        if mock.description:
            offered["description"] = mock.description
        if mock.parameters or mock.input_schema:
            offered["inputSchema"] = mock.arguments_schema
        return offered

    async def request(self, method: str, params: Json) -> Json:
        """The result of a client's request. Raises RpcError."""
        if method == "tools/list":
            return {"tools": list(self.tools.values())}
        name = str(params.get("name"))
        if method == "tools/call" and name in self.tools and name in self._mocks:
            text = self._mocks[name].reply(params.get("arguments") or {}, self._mock_calls[name])
            self._mock_calls[name] += 1
            content = [{"type": "text", "text": str(text)}]
            return {"content": content, "isError": isinstance(text, ErrorText)}
        try:
            return await self._client.request(method, params | self._meta)
        except NoAnswer as silence:
            self.fault = self.fault or f"the MCP server {self.name} {silence}"
            raise RpcError({"code": -32603, "message": "The server did not answer"}) from None


async def start_servers(environment: Environment, cleanup: AsyncExitStack) -> list[McpServer]:
    """Start the case's servers, to run until `cleanup` ends. Raises SetupError."""
    case, servers = environment.case, []
    shell = await cleanup.enter_async_context(environment.shell())
    for name, spec in case.mcp_servers.items():
        own_shell = replace(shell, view=shell.view.with_variables(spec.env))
        client = await cleanup.enter_async_context(connected(own_shell, spec.command_line))
        servers.append(McpServer(name, client, case.tools))
        try:
            await servers[-1].open()
        except NoAnswer as silence:
            raise SetupError(f"the MCP server {name} {silence}") from None
        except (RpcError, LookupError, TypeError) as error:
            raise SetupError(f"the MCP server {name} did not list its tools: {error}") from None
    return servers


def server_tools(server: McpServer) -> list[Tool]:
    """Its tools for a model runner, under the names that Claude Code would give them."""

    async def call(name: str, arguments: Arguments) -> str:
        try:
            result = await server.request("tools/call", {"name": name, "arguments": arguments})
        except RpcError as error:
            return ErrorText(error)
        text = result_text(result)
        if part := _left_out(result, text):
            server.left_out = f"the model was not shown {part} of a result of {name}"
        return ErrorText(text) if result.get("isError") else text

    tools = []
    for name, tool in server.tools.items():
        schema = {"type": "object", "properties": {}, **(tool.get("inputSchema") or {})}
        spec = ToolSpec(_tool_name(server.name, name), tool.get("description") or "", schema)
        tools.append(Tool(spec, partial(call, name), server=server.name, name_on_server=name))
    return tools


def result_text(result: Json) -> str:
    """The text of a tool's result. An image or a sound is only named."""
    texts = []
    for block in result.get("content") or ():
        holder = block.get("resource") or block
        texts.append(holder.get("text", f"[{block.get('type')} {holder.get('uri', 'content')}]"))
    if not texts and "structuredContent" in result:
        texts.append(json.dumps(result["structuredContent"], ensure_ascii=False))
    return shorten("\n".join(map(str, texts)), _MOST_RESULT_CHARACTERS)


def _left_out(result: Json, text: str) -> str:
    """The part of a result that its text lacks, if any."""
    if len(text) > _MOST_RESULT_CHARACTERS:
        return f"more than our limit of {_MOST_RESULT_CHARACTERS:,} characters"
    kinds = (block.get("type") for block in result.get("content") or ())
    return next((f"the {kind}" for kind in kinds if kind in ("image", "audio")), "")


def _tool_name(server: str, tool: str) -> str:
    name = f"mcp__{server}__{tool}"
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    if len(plain) <= _LONGEST_TOOL_NAME:
        return plain
    return f"{plain[: _LONGEST_TOOL_NAME - 9]}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"

"""The MCP bridge, served from outside the sandbox so that the agent cannot read its replies."""

import asyncio
from collections.abc import Iterable
from io import BytesIO
from typing import Any

from skill_lens_core import ToolCall
from skill_lens_core.provisional import MockTool
from skill_lens_mcp_bridge import Server, serve
from skill_lens_products.bridge_spec import bridge_spec

_MOST_BYTES = 64 * 2**20


class MockServer(Server):
    """One conversation's mock tools. Its subagents share them, and so their reply sequences."""

    def __init__(self, tools: Iterable[MockTool]) -> None:
        super().__init__(bridge_spec(tools))
        self.listed = False
        self._answered: list[ToolCall] = []
        self._bytes_served = 0

    def answer(self, method: str, params: dict[str, Any], *, batched: bool = False) -> Any:
        result = super().answer(method, params, batched=batched)
        self.listed |= method == "tools/list"
        if method == "tools/call":
            arguments = params.get("arguments")
            known = arguments if isinstance(arguments, dict) else {}
            [block] = result["content"]
            self._answered.append(ToolCall(params["name"], known, block["text"]))
        return result

    def take_answered(self) -> list[ToolCall]:
        """Return the calls that were answered since this was last called."""
        answered, self._answered = self._answered, []
        return answered

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Answer MCP messages on one connection, a line at a time."""
        while self._bytes_served < _MOST_BYTES and (line := await reader.readline()):
            self._bytes_served += len(line)
            response = BytesIO()
            serve(self, BytesIO(line), response)
            writer.write(response.getvalue())
            await writer.drain()

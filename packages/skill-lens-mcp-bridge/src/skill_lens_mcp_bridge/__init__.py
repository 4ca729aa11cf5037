"""Serve mock tools to any MCP client over stdio.

A product starts the bridge for every case, so serving imports little more than `json`. That
rules out `typing` too: modules set their own `TYPE_CHECKING`, and these names load on first use.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skill_lens_mcp_bridge.jsonrpc import serve
    from skill_lens_mcp_bridge.server import Server
    from skill_lens_mcp_bridge.shapes import CallEvent, Event, ListEvent, Lookup, Spec, ToolSpec

__all__ = [
    "SERVER_NAME",
    "CallEvent",
    "Event",
    "ListEvent",
    "Lookup",
    "Server",
    "Spec",
    "ToolSpec",
    "serve",
]

SERVER_NAME = "skill-lens"

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        module = {"serve": "jsonrpc", "Server": "server"}.get(name, "shapes")
        return getattr(import_module(f"{__name__}.{module}"), name)

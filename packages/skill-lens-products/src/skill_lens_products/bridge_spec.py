"""A case's mock tools, as the MCP bridge reads them."""

import json
from collections.abc import Iterable
from pathlib import PurePath

from skill_lens_core.provisional import NO_MATCH, NO_OUTPUT, LookupEntry, MockTool
from skill_lens_mcp_bridge import Lookup, Spec, ToolSpec


def bridge_spec(tools: Iterable[MockTool], record: PurePath | str = "") -> Spec:
    """Build the bridge's spec for these mock tools.

    `record` is the file for list and call events, by the path that the bridge will see.
    """
    return Spec(version="1", record=str(record), no_match=NO_MATCH, tools=list(map(_tool, tools)))


def bridge_spec_text(tools: Iterable[MockTool]) -> str:
    """Return the spec as JSON text, in ASCII so that no shell or locale can garble it."""
    return json.dumps(bridge_spec(tools), indent=2) + "\n"


def _tool(mock: MockTool) -> ToolSpec:
    return ToolSpec(
        name=mock.name,
        description=mock.description,
        input_schema=mock.arguments_schema,
        returns=_returns(mock),
    )


def _returns(mock: MockTool) -> str | list[str] | list[Lookup]:
    if isinstance(mock.returns, str):
        return _never_blank(mock.returns)
    if sequence := [_never_blank(entry) for entry in mock.returns if isinstance(entry, str)]:
        return sequence
    return [_entry(entry) for entry in mock.returns if isinstance(entry, LookupEntry)]


def _entry(entry: LookupEntry) -> Lookup:
    value = _never_blank(entry.value)
    return Lookup(when=entry.when, value=value) if entry.when else Lookup(value=value)


def _never_blank(reply: str) -> str:
    # Some products pass a blank result on as it is, and providers refuse an empty block.
    return reply if reply.strip() else NO_OUTPUT

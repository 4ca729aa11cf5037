"""The official SDK as the client, in every protocol version that it knows."""

import anyio
import pytest
from mcp import Client, MCPError, StdioServerParameters, stdio_client
from mcp_types.methods import validate_server_result
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, KNOWN_PROTOCOL_VERSIONS

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


def connect(bridge, mode):
    server = StdioServerParameters(command=bridge.command, args=[str(bridge.spec)])
    return Client(stdio_client(server), mode=mode)


async def text(client, name, **arguments):
    result = await client.call_tool(name, arguments)
    (block,) = result.content
    assert not result.is_error
    return block.text


@pytest.mark.parametrize("version", KNOWN_PROTOCOL_VERSIONS)
async def test_lists_and_calls_tools(bridge, version, monkeypatch):
    handshake = version in HANDSHAKE_PROTOCOL_VERSIONS
    if handshake:
        # The SDK has no option for the version that its handshake offers.
        monkeypatch.setattr("mcp.client.session.LATEST_HANDSHAKE_VERSION", version)
    with anyio.fail_after(60):
        async with connect(bridge, "legacy" if handshake else version) as client:
            assert client.protocol_version == version
            tools = (await client.list_tools()).tools
            assert [tool.name for tool in tools] == ["weather", "status", "fare"]
            assert tools[0].description == "Météo ☀"
            assert tools[0].input_schema == bridge.tools[0]["input_schema"]
            assert await text(client, "weather") == "sunny ☀"
            assert [await text(client, "status") for _ in range(3)] == ["queued", "done", "done"]
            assert await text(client, "fare", to="Ghent") == "9 €"
            with pytest.raises(MCPError) as unknown:
                await client.call_tool("nothing")
    assert unknown.value.code == -32602
    assert bridge.events()[0] == {"event": "list"}
    assert bridge.events()[-1] == {"event": "call", "name": "fare", "arguments": {"to": "Ghent"}}


@pytest.mark.parametrize(("mode", "version"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
async def test_negotiates_the_newest_version(bridge, mode, version):
    with anyio.fail_after(60):
        async with connect(bridge, mode) as client:
            assert client.protocol_version == version
            assert (client.server_info.name, client.server_info.version) == ("skill-lens", "7")
            assert client.server_capabilities.tools is not None


async def test_a_refused_call_fails_at_once_and_the_session_goes_on(bridge):
    with anyio.fail_after(60):
        async with connect(bridge, "auto") as client:
            with pytest.raises(MCPError, match="over the limit"):
                await client.call_tool("weather", {"city": "x" * 9_000_000})
            assert await text(client, "weather") == "sunny ☀"


@pytest.mark.parametrize("version", KNOWN_PROTOCOL_VERSIONS)
def test_every_result_fits_the_schema_of_its_version(bridge, version):
    """The client fills in what a lax server leaves out, so the raw results are checked too."""
    if version in HANDSHAKE_PROTOCOL_VERSIONS:
        methods, params = ["initialize", "ping"], {"protocolVersion": version}
    else:
        meta = {"protocolVersion": version, "clientCapabilities": {}}
        methods = ["server/discover"]
        params = {"_meta": {f"io.modelcontextprotocol/{key}": meta[key] for key in meta}}
    methods += ["tools/list", "tools/call"]
    responses = bridge.send(*(bridge.request(m, m, name="weather", **params) for m in methods))
    assert [response["id"] for response in responses] == methods
    for response in responses:
        validate_server_result(response["id"], version, response["result"])

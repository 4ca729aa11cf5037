"""Whatever a line holds, the next one is served."""

import io
import json
import subprocess
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skill_lens_mcp_bridge.decoding import MAX_DEPTH
from skill_lens_mcp_bridge.jsonrpc import MAX_LINE_BYTES, MAX_LINE_VALUES, serve
from skill_lens_mcp_bridge.server import Server

PING = b'{"jsonrpc":"2.0","id":"next","method":"ping"}'
PONG = {"jsonrpc": "2.0", "id": "next", "result": {}}
CALL = b'"method":"tools/call","params":{"name":"fare","arguments":{"id":9,"to":%s,"id":9}}'
ID_FIRST = b'{"jsonrpc": "2.0", "id": 4, ' + CALL + b"}"
ID_LAST = b"{" + CALL + b',"id":4,"jsonrpc":"2.0"}'
ID_UNKNOWN = b'{"jsonrpc":"2.0",' + CALL + b"}"


def nested(depth):
    return b"[" * depth + b"]" * depth


def server(description=""):
    tool = {"name": "a", "description": description, "input_schema": {}, "returns": "b"}
    return Server({"version": "1", "record": "", "no_match": "", "tools": [tool]})


@pytest.mark.parametrize(
    ("line", "code"),
    [
        *((line, -32700) for line in (b"{", b"hello", b"\0", PING + PING, ID_FIRST % b"NaN")),
        *((line, -32700) for line in (ID_FIRST % b'"\xe9"', PING.decode().encode("utf-16"))),
        *((line, -32600) for line in (b"5", b"null", b'"ping"', b"{}", b"[]")),
    ],
)
def test_a_malformed_line_gets_an_error(bridge, line, code):
    refusal, after = bridge.send(line, PING)
    assert (refusal["id"], refusal["error"]["code"], after) == (None, code, PONG)


def test_a_bom_crlf_blank_lines_and_no_last_newline_are_all_fine(bridge):
    done = bridge.run(stdin=b"\xef\xbb\xbf" + PING + b"\r\n\r\n \n" + PING)
    assert list(map(json.loads, done.stdout.splitlines())) == [PONG, PONG]


@pytest.mark.parametrize(
    ("template", "id"), [(ID_FIRST, 4), (ID_LAST, 4), (ID_UNKNOWN, None)], ids=range(3)
)
@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (b'"%s"' % (b"x" * MAX_LINE_BYTES), "over the limit of 8,388,608 bytes"),
        (nested(MAX_DEPTH - 2), "deeper than the limit of 128"),
        (nested(100_000), "deeper than the limit of 128"),
        (b"[%s0]" % (b"{}," * MAX_LINE_VALUES), "more than the limit of 250,000 values"),
        (b"1e999", "too large"),
        (b"9" * 100_000, "too large"),
    ],
    ids=["long", "deep", "very deep", "wide", "float", "integer"],
)
def test_a_line_past_a_limit_is_refused_under_its_own_id(bridge, template, id, value, reason):
    refusal, after = bridge.send(template % value, PING)
    assert (refusal["id"], refusal["error"]["code"], after) == (id, -32600, PONG)
    assert reason in refusal["error"]["message"]


def test_the_limits_themselves_are_served(bridge):
    longest = PING.ljust(MAX_LINE_BYTES)
    responses = bridge.send(ID_FIRST % nested(MAX_DEPTH - 3), longest, longest + b" ", PING)
    assert ["result" in response for response in responses] == [True, True, False, True]


def test_json_inside_a_string_is_one_value(bridge):
    assert bridge.texts(bridge.call("weather", {"city": '{"\\",[' * MAX_LINE_VALUES})) == [
        "sunny ☀"
    ]


def peak_bytes(server, requests, directory):
    with (directory / "responses").open("wb") as responses:
        tracemalloc.start()
        try:
            serve(server, requests, responses)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()


@pytest.mark.parametrize(
    ("piece", "count"), [(b"x", 10 * MAX_LINE_BYTES), (b"[[[]]],", 10**6), (b'"",', 10**6)]
)
def test_an_endless_or_crowded_line_is_not_held_in_memory(tmp_path, piece, count):
    requests = io.BytesIO(b"[" + piece * count + b"0]")
    assert peak_bytes(server(), requests, tmp_path) < 2 * MAX_LINE_BYTES
    assert b"the limit" in (tmp_path / "responses").read_bytes()


def test_the_answer_to_a_batch_is_not_held_in_memory(bridge, tmp_path):
    hello = bridge.request("initialize", protocolVersion="2025-03-26")
    requests = io.BytesIO(bridge.line(hello) + bridge.line([bridge.request("tools/list")] * 200))
    assert peak_bytes(server("x" * 100_000), requests, tmp_path) < 2_000_000
    assert (tmp_path / "responses").stat().st_size > 20_000_000


def test_lone_surrogates_reach_neither_the_client_nor_the_record(bridge):
    bridge.write(no_match="\udfff {arguments}")
    assert bridge.texts(bridge.call("fare", {"\ud800": "😀\udc00"})) == [
        '\ufffd {"\ufffd": "😀\ufffd"}'
    ]
    assert bridge.events()[0]["arguments"] == {"\ufffd": "😀\ufffd"}


WORDS = st.sampled_from(
    ["a", "2025-03-26", "2026-07-28", "io.modelcontextprotocol/protocolVersion"]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=4,
)
PARAMS = st.sampled_from(["name", "arguments", "_meta", "cursor", "protocolVersion"])
METHODS = st.sampled_from(["initialize", "ping", "server/discover", "tools/list", "tools/call"])


@given(METHODS, st.dictionaries(PARAMS, VALUES), st.binary())
def test_any_request_after_any_bytes_gets_its_answer(method, params, noise):
    request = {"jsonrpc": "2.0", "id": "mine", "method": method, "params": params}
    responses = io.BytesIO()
    serve(server(), io.BytesIO(noise + b"\n" + json.dumps(request).encode()), responses)
    assert json.loads(responses.getvalue().splitlines()[-1])["id"] == "mine"


def test_a_client_that_stops_reading_ends_the_bridge_quietly(bridge):
    with bridge.start() as process:
        process.stdout.close()
        process.stdin.write(PING + b"\n")
        process.stdin.flush()
        assert (process.wait(60), process.stderr.read()) == (0, b"")


@pytest.mark.parametrize("redirection", [">&-", "<&-"])
def test_starting_without_a_stream_is_a_plain_error(bridge, redirection):
    command = ["sh", "-c", f'"$0" "$1" {redirection}', bridge.command, bridge.spec]
    done = subprocess.run(command, input=PING, capture_output=True, timeout=60)
    assert done.returncode == 2
    assert done.stderr == b"error: cannot use stdin or stdout: Bad file descriptor\n"

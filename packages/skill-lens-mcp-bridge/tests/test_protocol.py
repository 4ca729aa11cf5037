"""What goes over the wire, for requests that no SDK would let a test send."""

import pytest

VERSIONS = ["2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"]
NOTIFICATION = {"jsonrpc": "2.0", "method": "notifications/initialized"}


def meta(**fields):
    return {f"io.modelcontextprotocol/{key}": value for key, value in fields.items()}


STATELESS = meta(protocolVersion="2026-07-28", clientCapabilities={})


def codes(responses):
    return [response.get("error", {}).get("code") for response in responses]


@pytest.mark.parametrize("asked", ["2026-07-28", "1999-01-01", None, ["2025-06-18"]])
def test_a_handshake_in_another_version_is_offered_the_newest_that_has_one(bridge, asked):
    (response,) = bridge.send(bridge.request("initialize", protocolVersion=asked))
    assert response["result"]["protocolVersion"] == "2025-11-25"


def test_discovery_names_every_version_and_a_handshake_may_still_follow(bridge):
    found, bare, agreed, pong = bridge.send(
        bridge.request("server/discover", _meta=STATELESS),
        bridge.request("server/discover"),
        bridge.request("initialize", protocolVersion="2025-06-18", _meta=STATELESS),
        bridge.request("ping"),
    )
    assert found == bare
    assert found["result"]["supportedVersions"] == VERSIONS
    assert agreed["result"]["protocolVersion"] == "2025-06-18"
    assert pong["result"] == {}


def test_only_stateless_results_carry_the_stateless_fields(bridge):
    stateless, *others = bridge.send(
        bridge.request("tools/list", _meta=STATELESS),
        bridge.request("tools/list", _meta={"progressToken": 1}),
        bridge.request("tools/list", _meta=meta(protocolVersion="2025-11-25")),
    )
    del stateless["result"]["tools"]
    assert stateless["result"] == {
        "resultType": "complete",
        "ttlMs": 0,
        "cacheScope": "private",
        "_meta": meta(serverInfo={"name": "skill-lens", "version": "7"}),
    }
    assert [list(response["result"]) for response in others] == [["tools"], ["tools"]]


@pytest.mark.parametrize("method", ["server/discover", "tools/list"])
def test_an_unknown_version_is_told_the_supported_ones(bridge, method):
    (response,) = bridge.send(bridge.request(method, _meta=meta(protocolVersion="2099-01-01")))
    assert response["error"]["code"] == -32022
    assert response["error"]["data"] == {"supported": VERSIONS, "requested": "2099-01-01"}


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"jsonrpc": "1.0"}, -32600),
        ({"method": 5}, -32600),
        ({"method": "resources/list"}, -32601),
        ({"method": "ping", "params": {"_meta": STATELESS}}, -32601),
        ({"params": ["weather"]}, -32602),
        ({"params": {"cursor": "page 2"}}, -32602),
        ({"params": {"_meta": meta(protocolVersion="2026-07-28")}}, -32602),
        ({"params": {"_meta": meta(protocolVersion=5, clientCapabilities={})}}, -32602),
        ({"method": "tools/call"}, -32602),
        ({"method": "tools/call", "params": {"name": ["weather"]}}, -32602),
        ({"method": "tools/call", "params": {"name": "x" * 100_000}}, -32602),
    ],
)
def test_a_bad_request_gets_a_short_error_under_its_id_and_no_record(bridge, change, code):
    (response,) = bridge.send({**bridge.request("tools/list", "mine"), **change})
    assert (response["id"], response["error"]["code"]) == ("mine", code)
    assert len(response["error"]["message"]) < 200
    assert not bridge.record.exists()


def test_every_legal_id_comes_back_unchanged(bridge):
    ids = [0, -1, 2**70, 1.5, "", "7", "é\u2028\n", "\ud800"]
    responses = bridge.send(*(bridge.request("ping", id) for id in ids))
    assert repr(responses) == repr([{"jsonrpc": "2.0", "id": id, "result": {}} for id in ids])


def test_an_illegal_id_is_refused(bridge):
    responses = bridge.send(*(bridge.request("ping", id) for id in (None, True, [1], {})))
    assert [(r["id"], r["error"]["code"]) for r in responses] == [(None, -32600)] * 4


def test_notifications_and_responses_get_no_reply_and_have_no_effect(bridge):
    assert bridge.texts(
        NOTIFICATION,
        {"jsonrpc": "2.0", "method": "unheard/of", "params": 5},
        {"jsonrpc": "2.0", "method": "tools/call", "params": {"name": "status"}},
        {"jsonrpc": "2.0", "id": 1, "result": {}},
        {"jsonrpc": "2.0", "id": None, "error": {"code": -32700, "message": "?"}},
        bridge.call("status"),
    ) == ["queued"]


def test_batches_are_answered_in_the_version_that_has_them(bridge):
    hello = bridge.request("initialize", protocolVersion="2025-03-26")
    batch = [bridge.request("ping", "a"), NOTIFICATION, 5, bridge.call("status"), hello, []]
    _, answers, empty = bridge.send(hello, batch, [NOTIFICATION], [])
    assert [answer["id"] for answer in answers] == ["a", None, 1, 1, None]
    assert codes(answers) == [None, -32600, None, -32600, -32600]
    assert codes([empty]) == [-32600]


@pytest.mark.parametrize("version", [v for v in VERSIONS if v != "2025-03-26"])
def test_batches_are_refused_in_every_other_version(bridge, version):
    batch, hello = [bridge.call("status")], bridge.request("initialize", protocolVersion=version)
    assert codes(bridge.send(batch, hello, batch)) == [-32600, None, -32600]
    assert not bridge.record.exists()

"""Replies, and the record of what was asked."""

import json

import pytest


@pytest.mark.invariant(21)
def test_a_mock_answers_any_arguments(bridge):
    sent = [None, {"to": "Liège"}, "to Ghent", [1], False]
    seen = [{}, {"to": "Liège"}, {"_raw": "to Ghent"}, {"_raw": "[1]"}, {"_raw": "false"}]
    assert bridge.texts(*(bridge.call("fare", arguments) for arguments in sent)) == [
        f"fare has no reply for the arguments {json.dumps(arguments, ensure_ascii=False)}"
        for arguments in seen
    ]
    assert [event["arguments"] for event in bridge.events()] == seen


@pytest.mark.invariant(22)
def test_a_sequence_counts_its_own_calls_and_starts_over_in_each_process(bridge):
    calls = [bridge.call(name) for name in ("weather", "status", "status", "status")]
    assert bridge.texts(*calls) == bridge.texts(*calls) == ["sunny ☀", "queued", "done", "done"]
    assert len(bridge.events()) == 8


def test_no_match_may_be_json_and_arguments_are_never_read_as_a_template(bridge):
    bridge.write(no_match='{"error": {"tool": "{name}", "got": {arguments}}}')
    arguments = {"to": "{name} {arguments} {0}"}
    (text,) = bridge.texts(bridge.call("fare", arguments))
    assert json.loads(text) == {"error": {"tool": "fare", "got": arguments}}


def test_a_request_is_on_record_by_the_time_it_is_answered(bridge):
    with bridge.start() as process:
        for count, request in enumerate([bridge.request("tools/list"), bridge.call("fare")], 1):
            process.stdin.write(bridge.line(request))
            process.stdin.flush()
            process.stdout.readline()
            assert len(bridge.events()) == count
    assert bridge.events() == [
        {"event": "list"},
        {"event": "call", "name": "fare", "arguments": {}},
    ]


def test_bridges_that_share_a_record_keep_its_lines_whole(bridge):
    calls = bridge.line(bridge.call("weather", {"city": "x" * 20_000})) * 50
    processes = [bridge.start() for _ in range(3)]
    for start in range(0, len(calls), 50_000):
        for process in processes:
            process.stdin.write(calls[start : start + 50_000])
    for process in processes:
        process.communicate(timeout=60)
    assert len(bridge.events()) == 150


def test_a_call_that_cannot_be_recorded_is_an_error(bridge):
    with bridge.start() as process:
        process.stdin.write(bridge.line(bridge.request("ping")))
        process.stdin.flush()
        process.stdout.readline()
        bridge.record.mkdir()
        response, _ = process.communicate(bridge.line(bridge.call("weather")), timeout=60)
    assert json.loads(response)["error"]["code"] == -32603


def test_a_relative_record_lies_beside_the_spec(bridge):
    bridge.write(record=bridge.record.name)
    bridge.run(stdin=bridge.line(bridge.request("tools/list")), cwd="/")
    assert bridge.events() == [{"event": "list"}]

"""Usage, the spec file and start-up."""

import json
import os
import signal
import subprocess
import sys

import pytest

from skill_lens_mcp_bridge.spec import MAX_SPEC_BYTES


def python(*arguments, **options):
    command = [sys.executable, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, **options)


def one_tool(**fields):
    return {"tools": [{"name": "a", **fields}]}


def test_check_prints_ok_and_leaves_no_record(bridge):
    done = python("-m", "skill_lens_mcp_bridge", "--check", bridge.spec)
    assert (done.returncode, done.stdout, done.stderr) == (0, "ok\n", "")
    assert not bridge.record.exists()


@pytest.mark.parametrize("arguments", [[], ["--check"], ["a", "b"], ["--chek"], ["--chek", "a"]])
def test_bad_usage_exits_2(arguments):
    done = python("-m", "skill_lens_mcp_bridge", *arguments)
    assert (done.returncode, done.stdout, done.stderr[:6]) == (2, "", "usage:")


def test_help_is_no_error(bridge):
    done = bridge.run("--help")
    assert (done.returncode, done.stdout[:6]) == (0, b"usage:")


def test_a_name_is_all_that_a_tool_needs(bridge):
    bridge.spec.write_text(json.dumps(one_tool()))
    assert bridge.texts(bridge.call("a")) == [""]
    assert os.listdir(bridge.spec.parent) == ["spec.json"]


def test_a_spec_with_a_bom_and_crlf_works_in_any_locale(bridge):
    text = json.dumps(one_tool(returns="é"), indent=1, ensure_ascii=False)
    bridge.spec.write_text(text, "utf-8-sig", newline="\r\n")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = bridge.run(stdin=bridge.line(bridge.call("a")), env=ascii_only)
    assert json.loads(done.stdout)["result"]["content"][0]["text"] == "é"


@pytest.mark.parametrize("flags", [[], ["--check"]])
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.unlink(), "cannot be read: No such file"),
        (lambda path: path.write_text('{\n"tools": [}'), "not valid JSON: Expecting value: line 2"),
        (lambda path: path.write_text("{}", "utf-16"), "is not UTF-8"),
        (lambda path: path.write_text("[" * 100_000), "deeper than the limit"),
        (lambda path: os.truncate(path, MAX_SPEC_BYTES + 1), "over the limit"),
    ],
)
def test_an_unreadable_spec_exits_2(bridge, flags, spoil, message):
    spoil(bridge.spec)
    done = bridge.run(*flags)
    assert (done.returncode, done.stdout) == (2, b"")
    assert done.stderr.decode().startswith(f"error: {bridge.spec}: ")
    assert message in done.stderr.decode()


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ([], "must be an object with the key 'tools'"),
        ({}, "needs the key 'tools'"),
        ('{"tools": [], "tools": []}', "the key 'tools' is repeated"),
        ({"tools": {}}, "tools: must be a list"),
        ({"tools": ["a"]}, "tools[0]: must be an object"),
        ({"tools": [{"name": "a"}] * 2}, "'a' is defined twice"),
        ({"tools": [], "no_match": "{tool}?"}, "no_match: unknown field {tool}"),
        *(
            ({"tools": [], "record": record}, "is not a writable file")
            for record in ("missing/record", ".", "spec.json/record", "a\0")
        ),
        ({"tools": [], "record": "spec.json"}, "record: is the spec itself"),
        (one_tool(name=""), "tools[0].name: must not be blank"),
        (one_tool(name=["a"]), "tools[0].name: must be text"),
        (one_tool(inputSchema={}), "unknown key 'inputSchema'; use one of: name, description, in"),
        (one_tool(input_schema={}), 'input_schema: needs "type": "object"'),
        (one_tool(returns={"a": 1}), "returns: must be text (put JSON in a string) or a list"),
        (one_tool(returns=[]), "returns: must list one or more"),
        (one_tool(returns=["a", {"value": "b"}]), "returns: must list one or more"),
        (one_tool(returns=[{"when": {"a": 1}}]), "returns[0]: needs the key 'value'"),
        (one_tool(returns=[{"when": 1, "value": ""}]), "returns[0].when: must be an object"),
    ],
)
def test_a_mistake_in_a_spec_is_named(bridge, spec, message):
    bridge.spec.write_text(spec if isinstance(spec, str) else json.dumps(spec))
    checked, served = bridge.run("--check"), bridge.run()
    assert (checked.returncode, served.returncode, checked.stdout + served.stdout) == (1, 2, b"")
    assert checked.stderr == served.stderr
    (line,) = served.stderr.decode().splitlines()
    assert message in line


def test_mistakes_show_together(bridge):
    bridge.write(record=1, tools=[{}, {"name": "a", "returns": 2}])
    assert len(bridge.run("--check").stderr.splitlines()) == 3


def test_ctrl_c_prints_no_traceback(bridge):
    # A handler here gives the child Python's own, even if this run ignores the signal.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with bridge.start() as process:
        signal.signal(signal.SIGINT, previous)
        process.stdin.write(bridge.line(bridge.request("ping")))
        process.stdin.flush()
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert (process.wait(60), process.stderr.read()) == (130, b"")


def test_serving_imports_little_more_than_json(bridge):
    """Imports are nearly all of the start-up that benchmarks/bridge_startup.py times."""
    program = """
import json, sys
before = set(sys.modules)
from skill_lens_mcp_bridge.__main__ import main
main()
print(*{name.partition(".")[0] for name in sys.modules.keys() - before}, file=sys.stderr)
"""
    done = python("-c", program, bridge.spec, input=json.dumps(bridge.call("fare")))
    assert "result" in json.loads(done.stdout)
    assert set(done.stderr.split()) <= {"skill_lens_mcp_bridge", "__future__", "encodings"}

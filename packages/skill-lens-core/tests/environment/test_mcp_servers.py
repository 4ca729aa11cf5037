"""A case's real MCP servers, when they misbehave, and mocks that fail."""

import pytest

from skill_lens_core import run_evals
from skills import Plain, case, mistakes, play, skill

pytestmark = pytest.mark.sandbox

SERVER = """
import json, os, sys, time
print("a line of logging", flush=True)
for line in sys.stdin:
    request = json.loads(line)
    method, params = request["method"], request.get("params", {})
    is_stateless = "stateless" in sys.argv
    answer = {"result": {"capabilities": {"tools": {}}}}
    if is_stateless and "_meta" not in params:
        answer = {"error": {"code": -32601, "message": "no"}}
    elif method == "tools/list":
        page = {"tools": [{"name": "b.c"}]} if params.get("cursor") else {"tools": [{"name": "a"}]}
        answer = {"result": page | ({} if params.get("cursor") else {"nextCursor": "2"})}
    elif method == "tools/call":
        text = str(eval(params["arguments"]["code"]))
        answer = {"result": {"content": [{"type": "text", "text": text}, {"type": "image"}]}}
    if "id" in request:
        print(json.dumps({"id": request["id"], **answer}), flush=True)
open("saved", "w")
"""


def served(command="python3 s.py", server=None, **keys):
    servers = {"db": {"command": command, **(server or {})}}
    return case(workspace={"files": {"s.py": SERVER}}, mcp_servers=servers, **keys)


@pytest.mark.parametrize("args", [[], ["stateless"]])
def test_it_runs_in_the_sandbox_with_its_variables_and_may_save_at_its_end(tmp_path, args):
    code = f"os.environ['A'], os.path.exists('{tmp_path}/demo/evals')"
    one = served(server={"args": args, "env": {"A": "1"}})
    outcome = play(tmp_path, one, ("mcp__db__b_c", {"code": code}))
    (call,) = outcome.tool_calls
    assert (call.name, call.result) == ("b.c", "('1', False)\n[image content]")
    assert [file.path for file in outcome.files] == ["saved"]


@pytest.mark.parametrize(
    ("command", "said"),
    [("no-such-server", "exited with 127"), ("sleep 30", "did not answer initialize within")],
)
def test_one_that_does_not_start_errors_the_case_before_the_agent_runs(tmp_path, command, said):
    outcome = play(tmp_path, served(command), ("list_files", {}), command_timeout_seconds=1)
    assert (said in outcome.error, outcome.tool_calls) == (True, [])


def test_a_failure_after_it_crashed_is_not_the_skills(tmp_path):
    outcome = play(tmp_path, served(), ("mcp__db__a", {"code": "1 / 0"}), output="no")
    assert "the MCP server db exited with 1" in outcome.error
    assert "ZeroDivisionError" in outcome.error


@pytest.mark.parametrize(
    ("code", "part"), [("'x' * 100_001", "limit of 100,000 characters"), ("1", "the image")]
)
def test_a_failure_after_a_result_was_cut_is_not_the_skills(tmp_path, code, part):
    assert part in play(tmp_path, served(), ("mcp__db__a", {"code": code}), output="no").error


def test_forbidding_a_tool_that_it_lacks_earns_no_pass(tmp_path):
    assert (
        play(tmp_path, served(trajectory={"forbidden": ["b.c", "mcp__db__a"]})).status == "passed"
    )
    assert (
        "no tool is named 'drop'"
        in play(tmp_path, served(trajectory={"forbidden": ["drop"]})).error
    )


@pytest.mark.parametrize("name", ["a", "mcp__db__a"])
def test_a_mock_takes_a_tools_place_under_either_name(tmp_path, name):
    one = served(tools=[{"name": name, "returns": "mocked"}])
    (call,) = play(tmp_path, one, ("mcp__db__a", {"code": "'real'"})).tool_calls
    assert call.result == "mocked"


def test_a_runner_that_cannot_offer_it_is_named(tmp_path):
    (outcome,) = run_evals(skill(tmp_path, served()), runner=Plain(lambda *_: None)).outcomes
    assert outcome.error == "blocked: plain cannot give its agent `mcp_servers`"


@pytest.mark.parametrize(
    ("returns", "results"),
    [
        ({"error": "down"}, ["error: down", "error: down"]),
        ([{"error": "down"}, "up"], ["error: down", "up"]),
        ([{"when": {"n": 2}, "error": "down"}, {"value": "up"}], ["up", "error: down"]),
    ],
)
def test_a_mock_can_fail(tmp_path, returns, results):
    tool = {"name": "t", "parameters": {"n": "integer"}, "returns": returns}
    outcome = play(tmp_path, case(tools=[tool]), ("t", {"n": 1}), ("t", {"n": 2}))
    assert [call.result for call in outcome.tool_calls] == results


def test_an_entry_cannot_both_answer_and_fail(tmp_path):
    tool = {"name": "t", "returns": [{"value": "up", "error": "down"}]}
    assert "returns[0].value" in mistakes(skill(tmp_path, case(tools=[tool])))[0]

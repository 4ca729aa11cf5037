"""Under a login, some products do not show what their subagents did."""

import json

import pytest

from skill_lens_core import UserError
from skills import case, contains

pytestmark = pytest.mark.sandbox
MOCK = [{"name": "lookup", "returns": "found"}]
GEMINI = """
import json, os, subprocess, sys
if "--version" in sys.argv:
    sys.exit(print("1.0"))
settings = json.load(open(os.path.expanduser("~/.gemini/settings.json")))
for server in settings.get("mcpServers", {}).values():
    asked = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}) + "\\n"
    subprocess.run([server["command"], *server["args"]], input=asked.encode(), capture_output=True)
calls = [("run_shell_command", {"command": "ls"})]
if "delegate" in sys.stdin.read():
    calls.append(("invoke_agent", {"prompt": "do it"}))
for name, sent in calls:
    print(json.dumps({"type": "tool_use", "tool_id": name, "tool_name": name, "parameters": sent}))
    print(json.dumps({"type": "tool_result", "tool_id": name, "status": "success"}))
print(json.dumps({"type": "message", "role": "assistant", "content": "ok"}))
print(json.dumps({"type": "result", "status": "success", "stats": {"total_tokens": 7}}))
"""


def calls(**keys):
    return {"assertions": [{"kind": "tool-calls", **keys}]}


def sent(command, **keys):
    entry = {"tool": "shell", "contains": {"command": command}, **keys}
    return {"trajectory": {"call_args": [entry]}}


# Each check, with its status when the agent works alone. A subagent could have changed any.
OPEN = [
    ({"trajectory": {"forbidden": ["write"]}}, "passed"),
    ({"trajectory": {"not_ran": ["git push"]}}, "passed"),
    ({"trajectory": {"max_calls": 5}}, "passed"),
    (sent("ls", every=True), "passed"),
    (calls(forbidden=[{"name": "write_file"}]), "passed"),
    (calls(max_calls=5), "passed"),
    ({"assertions": [{"kind": "expression", "value": "len(tool_calls) < 5"}]}, "passed"),
    (calls(required=[{"name": "shell", "max_count": 2}]), "passed"),
    ({"trajectory": {"called": ["write"]}}, "failed"),
    ({"trajectory": {"ran": ["git push"]}}, "failed"),
    ({"trajectory": {"order": ["shell", "write"]}}, "failed"),
    (sent("pwd"), "failed"),
    (calls(required=[{"name": "write_file"}]), "failed"),
    (calls(order=[{"name": "shell"}, {"name": "write_file"}]), "failed"),
]
# What was seen decides these, whatever a subagent did.
SETTLED = [
    ({"assertions": [contains("ok")]}, "passed"),
    ({"trajectory": {"called": ["shell"], "ran": ["ls"]}}, "passed"),
    ({"trajectory": {"order": ["shell", "invoke_agent"]}}, "passed"),
    ({"trajectory": {"forbidden": ["lookup"]}, "tools": MOCK}, "passed"),
    (sent("ls"), "passed"),
    (calls(required=[{"name": "shell"}]), "passed"),
    ({"trajectory": {"called": ["lookup"]}, "tools": MOCK}, "failed"),
    ({"trajectory": {"forbidden": ["shell"]}}, "failed"),
    ({"trajectory": {"not_ran": ["ls"]}}, "failed"),
    ({"trajectory": {"max_calls": 1}}, "failed"),
    (sent("pwd", every=True), "failed"),
]


@pytest.fixture
def play(bench, monkeypatch):
    monkeypatch.setenv("GOOGLE_CLOUD_ACCESS_TOKEN", "the-login")
    bench.install("gemini", GEMINI)

    def run(rows, **prompt):
        cases = [case(json.dumps(keys), **keys, **prompt) for keys, _ in rows]
        outcomes = {one.case_name: one for one in bench.run("gemini", {}, *cases).outcomes}
        return [outcomes[one["name"]] for one in cases]

    return run


def test_an_agent_that_works_alone_is_graded(play):
    assert [one.status for one in play(OPEN, task="work")] == [status for _, status in OPEN]


@pytest.mark.parametrize(
    "prompt", [{"task": "delegate"}, {"sessions": ["delegate", "work"], "workspace": {}}]
)
def test_a_verdict_that_a_subagent_could_overturn_is_an_error(play, prompt):
    outcomes = play(OPEN, **prompt)
    assert [
        (one.case_name, one.status, one.error)
        for one in outcomes
        if "subagent" not in (one.error or "")
    ] == []


def test_a_verdict_that_the_seen_calls_settle_stands(play):
    outcomes = play(SETTLED, task="delegate")
    assert [one.status for one in outcomes] == [status for _, status in SETTLED]


def test_a_command_that_shows_no_calls_takes_no_check_on_them(bench):
    with pytest.raises(UserError, match="reports no tool calls"):
        bench.shell("echo ok", case(**calls(max_calls=5)))

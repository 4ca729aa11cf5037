"""`mcp-spec`."""

import json
import subprocess
import sys

import pytest

LIBRARY = """\
tools:
  - name: fare
    description: Prix du billet, en €.
    parameters: {zone: integer}
    returns: [{when: {zone: 2}, value: 0012}, {value: none}]
  - {name: status, returns: [queued, no]}
"""
CASES = """\
tool_libraries: [../mocks.yaml]
cases:
  - {name: books a train, task: Go, tools: [{ref: fare, returns: free}, {name: book}]}
  - {name: books a train twice, task: Go, tools: [{ref: status}]}
  - {name: small talk, task: Hello}
"""


@pytest.fixture(autouse=True)
def files(cli):
    cli.write("mocks.yaml", LIBRARY)
    cli.write("evals/cases.yaml", CASES)


def returns(result):
    assert (result.returncode, result.stderr) == (0, "")
    return {tool["name"]: tool["returns"] for tool in json.loads(result.stdout)["tools"]}


def test_a_library_becomes_a_spec_that_the_bridge_serves(cli):
    assert returns(cli("mcp-spec mocks.yaml")) == {
        "fare": [{"when": {"zone": 2}, "value": "0012"}, {"value": "none"}],
        "status": ["queued", "no"],
    }
    cli("mcp-spec mocks.yaml > spec.json")
    listed = subprocess.check_output(
        [sys.executable, "-m", "skill_lens_mcp_bridge", cli.root / "spec.json"],
        input=b'{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}',
    )
    assert json.loads(listed)["result"]["tools"][0] == {
        "name": "fare",
        "description": "Prix du billet, en €.",
        "inputSchema": {
            "type": "object",
            "properties": {"zone": {"type": "integer"}},
            "required": ["zone"],
            "additionalProperties": False,
        },
    }


@pytest.mark.parametrize(
    ("name", "tools"),
    [
        ("'books a train'", {"fare": "free", "book": "(no output)"}),
        ("TWICE", {"status": ["queued", "no"]}),
    ],
)
def test_a_case_is_chosen_by_its_name_or_a_part_of_it(cli, name, tools):
    assert returns(cli(f"mcp-spec evals/cases.yaml --case {name}")) == tools


@pytest.mark.parametrize(
    "reply", ["", ", returns: ' '", ", returns: ['', later]", ", returns: [{value: ''}]"]
)
def test_the_bridge_answers_a_blank_reply_with_text_that_providers_accept(cli, reply):
    cli.write("blank.yaml", f"tools: [{{name: a{reply}}}]")
    cli("mcp-spec blank.yaml > spec.json")
    answered = subprocess.check_output(
        [sys.executable, "-m", "skill_lens_mcp_bridge", cli.root / "spec.json"],
        input=b'{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "a"}}',
    )
    assert json.loads(answered)["result"]["content"] == [{"type": "text", "text": "(no output)"}]


def test_a_case_may_name_fixtures_from_its_skill(cli):
    cli.write("skills/greet/assets/names.txt", "Ada")
    case = "{name: c, task: Go, workspace: {from: assets}, tools: [{name: a}]}"
    cli.write("skills/greet/evals/cases.yaml", f"cases: [{case}]")
    assert returns(cli("mcp-spec skills/greet/evals/cases.yaml")) == {"a": "(no output)"}


def test_an_only_case_needs_no_name_and_other_top_level_keys_hold_anchors(cli):
    cli.write("one.yaml", "tools: &t [{name: a}]\ncases: [{name: c, task: Go, tools: *t}]")
    assert returns(cli("mcp-spec one.yaml")) == {"a": "(no output)"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("evals/cases.yaml", "has 3 cases; choose one with --case:\n  books a train\n  books a"),
        ("evals/cases.yaml --case book", "has 2 cases that match 'book'; choose one"),
        ("evals/cases.yaml --case 'smal talk'", "no case 'smal talk'; did you mean 'small talk'?"),
        ("evals/cases.yaml --case small", "cases.yaml:5: case 'small talk': has no tools"),
        ("mocks.yaml --case a", "is a tool library, which has no cases"),
        ("missing.yaml", "missing.yaml: cannot be read"),
    ],
)
def test_a_wrong_choice_is_explained(cli, arguments, message):
    result = cli(f"mcp-spec {arguments}")
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no top-level `tools:` (a tool library) or `cases:`"),
        ("tools: []", "has no tools"),
        ("cases: []", "has no cases"),
        ("tools: [{name: a}, {name: a}]", "'a' is defined"),
        ("tools:\n- {name: a, returns: TODO(skill-lens)}", "bad.yaml:2: "),
        ("cases: [{name: a, task: Go, tools: [{ref: b}]}]", "no imported library defines 'b'"),
        ("cases: [{name: a, task: Go}, {name: a, task: Stay}]", "has 2 cases named 'a'"),
    ],
)
def test_a_mistake_in_the_file_is_explained(cli, text, message):
    cli.write("bad.yaml", text)
    result = cli("mcp-spec bad.yaml")
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr

import json
import socket
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from skill_lens_core.authoring.mcp_import import import_mcp_tools
from skill_lens_core.errors import UserError
from skill_lens_core.loading.libraries import ToolLibrary
from skill_lens_core.loading.parsing.yaml_reader import parse_yaml
from skill_lens_core.loading.suites import load_suites
from skill_lens_core.models.fields import PLACEHOLDER

TRICKY = [
    *("yes", "0012", "1e3", "null", "~", "", "True", "1_000", "+1", ".5", "5.", "-.inf", ".NaN"),
    *("2024-01-01", "a: b", "# c", "*x", "- d", " lead", "trail ", "'", '"', "\\", "=", "---"),
    *("two\nlines", "ends\n\n", "\n starts", "a\r\nb", "\t", "\0", "\x1b[0m", "\x85", "\u2028"),
    *("\u202e", "\ufeff", "é 退款 🙂", "k" * 2000),
]


def tool(name="search", **fields):
    return {"name": name, "description": "Finds.", "inputSchema": {"type": "object"}, **fields}


def imported(reply, only=()):
    text = import_mcp_tools(json.dumps(reply), only)
    assert text.replace("\n", "").isprintable()
    return ToolLibrary.model_validate(parse_yaml(text, Path("library.yaml"))).tools


@pytest.mark.invariant(20)
def test_the_output_is_a_library_once_returns_is_written(tmp_path, monkeypatch):
    monkeypatch.delattr(socket, "socket")
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "type": "object",
        "properties": {text: {"enum": [text, 1e30, 1e-7, 12, True, None]} for text in TRICKY},
    }
    library = import_mcp_tools(json.dumps([tool(inputSchema=schema, outputSchema=schema)]))
    assert json.dumps(yaml.safe_load(library)["tools"][0]["input_schema"]) == json.dumps(schema)
    (tmp_path / "SKILL.md").write_text("Help.")
    (tmp_path / "a.eval.yaml").write_text(
        "tool_libraries: [lib.yaml]\n"
        "cases: [{name: a, task: b, tools: [{ref: search}], trajectory: {called: [search]}}]"
    )
    (tmp_path / "lib.yaml").write_text(library, "utf-8")
    assert "returns: replace the placeholder" in str(load_suites(tmp_path).problems[0])

    (tmp_path / "lib.yaml").write_text(library.replace(PLACEHOLDER, ""), "utf-8")
    [mock] = load_suites(tmp_path).suites[0].cases[0].tools
    assert json.dumps(mock.input_schema) == json.dumps(schema)


@pytest.mark.invariant(20)
@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(TRICKY) | st.text(max_size=5), max_size=4).map("".join))
def test_any_text_survives(text):
    schema = {"type": "object", "properties": {text: {"const": text}}}
    fields = {"description": text, "inputSchema": schema, "outputSchema": {"title": text}}
    first, second = imported([tool("0012", **fields), tool("null")])
    assert (first.name, second.name, first.input_schema) == ("0012", "null", schema)
    assert first.description == text or not text.strip()


def test_the_layout():
    reply = [tool(description="Finds.\nQuickly.", outputSchema={"type": "object"})]
    assert import_mcp_tools(json.dumps(reply)).splitlines() == [
        "tools:",
        "  - name: search",
        "    description: |-",
        "      Finds.",
        "      Quickly.",
        "    input_schema:",
        "      type: object",
        f"    returns: {PLACEHOLDER} what the tool replies",
        "    # outputSchema:",
        "    #   type: object",
    ]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda tools: tools,
        lambda tools: {"tools": tools, "nextCursor": ""},
        lambda tools: {"jsonrpc": "2.0", "id": 1, "result": {"tools": tools, "nextCursor": None}},
    ],
)
def test_every_shape_keeps_source_order(wrap):
    reply = wrap([tool("b"), tool("not legal"), tool("a"), tool("c")])
    assert [mock.name for mock in imported(reply, only=["a", "b"])] == ["b", "a"]
    assert imported(wrap([])) == []


@pytest.mark.parametrize("description", [None, " \n"])
def test_a_blank_description_becomes_a_placeholder(description):
    assert PLACEHOLDER in imported([tool(description=description)])[0].description


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ("tools", "must be a JSON-RPC reply"),
        ({"result": {}}, "must be a JSON-RPC reply"),
        ({"tools": {}}, "must be a JSON-RPC reply"),
        ({"error": {"message": "no such method"}}, "no such method"),
        ({"result": {"tools": [tool()], "nextCursor": "2"}}, "one page of several"),
        ([7], r"tools\[0\]: must be an object"),
        ([tool(None)], "name: is required"),
        ([tool(7)], "name: must be text"),
        ([tool("a.b")], "letters, digits"),
        ([tool(), tool()], "listed twice"),
        ([tool(description=["x"])], "description: must be text"),
        ([{"name": "a"}], "inputSchema: is required"),
        ([tool(inputSchema=[])], "inputSchema: must be a mapping"),
        ([tool(inputSchema={"type": "string"})], "type: object"),
        ([tool(inputSchema={"type": "object", "required": 3})], "not a valid JSON Schema"),
        ([tool(inputSchema={"type": "object", "const": nested(61)})], "cannot be written"),
    ],
)
def test_a_bad_reply_is_refused(reply, message):
    with pytest.raises(UserError, match=message):
        import_mcp_tools(json.dumps(reply))


def test_all_mistakes_show_at_once_with_their_lines():
    text = json.dumps([tool(), tool("a b")], indent=1)
    with pytest.raises(UserError) as caught:
        import_mcp_tools(text, ["serch", "a b"], source=Path("tools.json"))
    unknown, illegal = map(str, caught.value.problems)
    assert "did you mean 'search'" in unknown
    assert illegal.startswith("tools.json:10: tool 'a b'")

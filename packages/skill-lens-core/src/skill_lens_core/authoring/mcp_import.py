"""Turn a saved MCP `tools/list` reply into a library of mock tools."""

import json
from collections.abc import Iterable
from pathlib import Path
from textwrap import indent
from typing import Any

from skill_lens_core.authoring.yaml_writer import to_yaml
from skill_lens_core.errors import Problem, Problems, UserError, did_you_mean
from skill_lens_core.loading.parsing.json_reader import parse_json
from skill_lens_core.loading.parsing.located import Location
from skill_lens_core.loading.parsing.validation import LocatedValue, validate
from skill_lens_core.loading.parsing.yaml_reader import parse_yaml
from skill_lens_core.models.fields import PLACEHOLDER, plain_json
from skill_lens_core.models.mocks import MockTool
from skill_lens_core.text import shorten

_SHAPES = 'a JSON-RPC reply to tools/list, a {"tools": [...]} object or an array of tools'


def import_mcp_tools(text: str, only: Iterable[str] = (), *, source: Path = Path("<input>")) -> str:
    """A `tools:` block with the tools named in `only`, or all. Errors name `source`."""
    listed = _listed_tools(LocatedValue(parse_json(text, source), source))
    problems = Problems()
    entries: dict[str, str] = {}
    for tool in _chosen(listed, [only] if isinstance(only, str) else list(only), problems):
        with problems.collect():
            mock = _mock(tool)
            if mock["name"] in entries:
                raise UserError(tool.blame((), "is listed twice; remove one"))
            entries[mock["name"]] = _entry(mock, tool)
    problems.raise_any()
    return "tools:\n" + "\n".join(entries.values()) if entries else "tools: []\n"


def _listed_tools(reply: LocatedValue) -> list[LocatedValue]:
    if (error := _field(reply, "error")) is not None:
        told = shorten(json.dumps(error, ensure_ascii=False), 300)
        raise UserError(reply.blame((), f"the server replied with an error: {told}"))
    if _field(reply, "result") is not None:
        reply = reply.at("result")
    if _field(reply, "nextCursor") not in (None, ""):
        message = "this is one page of several; join the pages' tools and remove the cursor"
        raise UserError(reply.blame(("nextCursor",), message))
    tools = reply if _field(reply, "tools") is None else reply.at("tools")
    if not isinstance(tools.data, list):
        raise UserError(tools.blame((), f"must be {_SHAPES}"))
    return [tools.at(index, _subject(tool, index)) for index, tool in enumerate(tools.data)]


def _field(part: LocatedValue, key: str) -> Any:
    return part.data.get(key) if isinstance(part.data, dict) else None


def _subject(tool: Any, index: int) -> str:
    name = tool.get("name") if isinstance(tool, dict) else None
    return f"tool {shorten(name, 80)!r}" if isinstance(name, str) else f"tools[{index}]"


def _chosen(tools: list[LocatedValue], only: list[str], problems: Problems) -> list[LocatedValue]:
    """Tools that were not asked for go unchecked, so that `only` can leave out a broken one."""
    names = {name for tool in tools if isinstance(name := _field(tool, "name"), str)}
    for name in only:
        if name not in names:
            problems.append(Problem(f"--tool {name!r} is not listed; {did_you_mean(name, names)}"))
    return [tool for tool in tools if not only or _field(tool, "name") in only]


def _mock(tool: LocatedValue) -> dict[str, Any]:
    if not isinstance(tool.data, dict):
        raise UserError(tool.blame((), "must be an object with `name` and `inputSchema`"))
    if missing := [key for key in ("name", "inputSchema") if tool.data.get(key) is None]:
        raise UserError(*(tool.blame((key,), "is required") for key in missing))
    description = tool.data.get("description")
    if description is None or not str(description).strip():
        description = f"{PLACEHOLDER} what the tool does"
    mock = {
        "name": tool.data["name"],
        "description": description,
        "input_schema": tool.data["inputSchema"],
        "returns": f"{PLACEHOLDER} what the tool replies",
    }
    validate(MockTool, mock, lambda location, message: tool.blame(_in_mcp(location), message))
    return mock


def _in_mcp(location: Location) -> Location:
    return tuple("inputSchema" if step == "input_schema" else step for step in location)


def _entry(mock: dict[str, Any], tool: LocatedValue) -> str:
    entry = to_yaml([mock])
    if not _reads_back(entry, mock):
        raise UserError(tool.blame(("inputSchema",), "cannot be written as YAML unchanged"))
    if (output_schema := tool.data.get("outputSchema")) is not None:
        entry += indent(to_yaml({"outputSchema": output_schema}), "  # ", lambda _: True)
    return indent(entry, "  ", lambda line: line != "\n")


def _reads_back(entry: str, mock: dict[str, Any]) -> bool:
    """False for the rare schema that an eval file cannot hold, such as one past its depth limit."""
    try:
        return bool(plain_json(parse_yaml(f"tools:\n{entry}", Path())) == {"tools": [mock]})
    except UserError:
        return False

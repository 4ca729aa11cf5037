"""Tool libraries: mocks that several eval files share."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from skill_lens_core.errors import Problem, Problems, UserError, did_you_mean
from skill_lens_core.loading.eval_files import files_named
from skill_lens_core.loading.names import YAML_FILE
from skill_lens_core.loading.parsing.text import read_text
from skill_lens_core.loading.parsing.validation import LocatedValue, validate
from skill_lens_core.loading.parsing.yaml_reader import parse_yaml
from skill_lens_core.models.fields import NonBlank, UserModel
from skill_lens_core.models.mocks import MockTool


class ToolLibrary(UserModel):
    tools: list[MockTool]


class _Imports(UserModel):
    tool_libraries: list[NonBlank] | None = None


class Libraries:
    """Reads each library once, however many eval files import it."""

    def __init__(self) -> None:
        self.by_real_path: dict[str, list[MockTool]] = {}

    def imported_by(self, suite: LocatedValue) -> dict[str, MockTool]:
        tools: dict[str, MockTool] = {}
        sources: dict[str, Path] = {}
        problems = Problems()
        for entry, file in _library_files(suite, problems):
            with problems.collect():
                for tool in self._read(file):
                    if tool.name in tools:
                        message = f"{tool.name!r} is defined in {sources[tool.name]} and in {file}"
                        problems.append(entry.blame((), message))
                    tools[tool.name], sources[tool.name] = tool, file
        problems.raise_any()
        return tools

    def _read(self, file: Path) -> list[MockTool]:
        real = os.path.realpath(file)
        if real not in self.by_real_path:
            part = LocatedValue(parse_yaml(read_text(file), file), file, line=1)
            problems = Problems(part.placeholders())
            with problems.collect():
                tools = validate(ToolLibrary, part.data, part.blame).tools
            problems.raise_any()
            self.by_real_path[real] = tools
        return self.by_real_path[real]


def _library_files(suite: LocatedValue, problems: Problems) -> Iterator[tuple[LocatedValue, Path]]:
    written = {"tool_libraries": suite.data.get("tool_libraries")}
    seen = set()
    for index, name in enumerate(validate(_Imports, written, suite.blame).tool_libraries or []):
        entry = suite.at("tool_libraries").at(index, f"tool library {name!r}")
        files = []
        with problems.collect():
            files = _files_at(entry, name.strip())
        for file in files:
            if (real := os.path.realpath(file)) in seen:
                problems.append(entry.blame((), f"{file} is imported twice"))
            else:
                seen.add(real)
                yield entry, file


def _files_at(entry: LocatedValue, name: str) -> list[Path]:
    if os.path.isabs(name):
        raise UserError(entry.blame((), "is absolute; give a path relative to this file"))
    path = entry.file.parent / name
    if not os.path.exists(path):
        raise UserError(entry.blame((), f"not found at {path}"))
    files = files_named(path, YAML_FILE) if path.is_dir() else [path]
    if not files:
        raise UserError(entry.blame((), "the directory holds no .yaml or .yml file"))
    return files


def resolve_refs(
    case: LocatedValue, library: dict[str, MockTool] | None
) -> tuple[list[Any], list[Problem]]:
    """The case's `tools`, with each `ref` replaced. `library` is None if it failed to load."""
    tools, problems = [], []
    for index, entry in enumerate(case.data["tools"]):
        if isinstance(entry, dict) and "ref" in entry:
            for key in entry.keys() - {"ref", "returns"}:
                message = "only `returns` may stand beside `ref`"
                problems.append(case.blame(("tools", index, key), message))
            name = str(entry["ref"])
            if library is not None and name not in library:
                message = f"no imported library defines {name!r}; {did_you_mean(name, library)}"
                problems.append(case.blame(("tools", index, "ref"), message))
            entry = _imported(entry, (library or {}).get(name))
        tools.append(entry)
    return tools, problems


def _imported(entry: dict[str, Any], tool: MockTool | None) -> Any:
    if tool is None:
        # A stand-in lets the rest of the case be checked.
        return {"name": f"unresolved-{id(entry)}"}
    return {**vars(tool), "returns": entry["returns"]} if "returns" in entry else tool

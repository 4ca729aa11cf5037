"""Read the mock tools of a tool library, or of one case of an eval file."""

from pathlib import Path

from skill_lens_core.errors import Problem, UserError, did_you_mean
from skill_lens_core.loading.findings import Findings
from skill_lens_core.loading.formats.native import read_yaml_cases
from skill_lens_core.loading.libraries import Libraries
from skill_lens_core.loading.parsing.text import read_text
from skill_lens_core.loading.parsing.validation import LocatedValue
from skill_lens_core.loading.parsing.yaml_reader import parse_yaml
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.mocks import MockTool


def read_mock_tools(file: Path, case_name: str | None) -> list[MockTool]:
    """The tools in `file`. `case_name` chooses among several cases. Raises UserError."""
    data = parse_yaml(read_text(file), file)
    keys = data if isinstance(data, dict) else {}
    if "cases" in keys:
        return _case_tools(file, case_name)
    if "tools" not in keys:
        raise _mistake(
            "has no top-level `tools:` (a tool library) or `cases:` (an eval file)", file
        )
    if case_name is not None:
        raise _mistake("is a tool library, which has no cases; leave --case out", file)
    return _library_tools(file)


def _library_tools(file: Path) -> list[MockTool]:
    # Imported as an eval file would import it, so that the same mistakes are found.
    tools = Libraries().imported_by(LocatedValue({"tool_libraries": [file.name]}, file, line=1))
    if not tools:
        raise _mistake("has no tools", file)
    return list(tools.values())


def _case_tools(file: Path, name: str | None) -> list[MockTool]:
    findings = Findings()
    cases = read_yaml_cases(file, _skill_directory(file), Libraries(), findings, named=True) or []
    findings.problems.raise_any()
    case = _choose(cases, name, file)
    if not case.tools:
        raise UserError(case.problem("has no tools"))
    return list(case.tools)


def _skill_directory(file: Path) -> Path:
    """The skill that the file is in, since a case may name its fixtures from there."""
    for directory in file.absolute().parents:
        if (directory / "SKILL.md").exists():
            return directory
    return file.absolute().parent


def _choose(cases: list[EvalCase], name: str | None, file: Path) -> EvalCase:
    """The case with this name or, as in `run`, with this part of a name in any letter case."""
    part = (name or "").casefold()
    chosen = [case for case in cases if case.name == name]
    if not chosen:
        chosen = [case for case in cases if part in case.name.casefold()]
    if len(chosen) == 1:
        return chosen[0]
    if not cases:
        raise _mistake("has no cases", file)
    if not chosen:
        hint = did_you_mean(part, (case.name for case in cases))
        raise _mistake(f"has no case {name!r}; {hint}", file)
    if len({case.name for case in chosen}) == 1:
        raise _mistake(f"has {len(chosen)} cases named {chosen[0].name!r}; rename one", file)
    matching = f" that match {name!r}" if name else ""
    names = "".join(f"\n{case.name}" for case in chosen)
    raise _mistake(f"has {len(chosen)} cases{matching}; choose one with --case:{names}", file)


def _mistake(message: str, file: Path) -> UserError:
    return UserError(Problem(message, file))

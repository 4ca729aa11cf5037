"""Read an eval file in YAML."""

from collections.abc import Sequence
from difflib import get_close_matches
from functools import lru_cache, partial
from pathlib import Path

from skill_lens_core.errors import Problems, UserError
from skill_lens_core.loading.build_context import build_context
from skill_lens_core.loading.case_rules import mistakes_in
from skill_lens_core.loading.check_code import find_code
from skill_lens_core.loading.findings import Findings
from skill_lens_core.loading.fixtures import FixtureReader
from skill_lens_core.loading.formats.defaults import (
    INHERIT,
    blame_where_written,
    read_defaults,
    unfilled_markers,
    with_defaults,
)
from skill_lens_core.loading.formats.written_case import CHECK_KEYS, WrittenCase
from skill_lens_core.loading.guards import GuardReader
from skill_lens_core.loading.libraries import Libraries, resolve_refs
from skill_lens_core.loading.names import SUITE_FILE
from skill_lens_core.loading.parsing.located import LocatedDict
from skill_lens_core.loading.parsing.text import read_text
from skill_lens_core.loading.parsing.validation import Blame, LocatedValue, validate
from skill_lens_core.loading.parsing.yaml_reader import holds_anchor, parse_yaml
from skill_lens_core.models.case import EvalCase, InputFile
from skill_lens_core.models.conditions import CaseCheck, CodeReference
from skill_lens_core.models.fields import PLACEHOLDER
from skill_lens_core.models.guards import Code
from skill_lens_core.models.mocks import MockTool


def read_yaml_cases(
    file: Path,
    directory: Path,
    libraries: Libraries,
    findings: Findings,
    *,
    named: bool = False,
    guards: GuardReader | None = None,
) -> list[EvalCase] | None:
    """The cases that load, or None if it is no suite. `named` means the user chose this file."""
    text = read_text(file)
    suite = LocatedValue(parse_yaml(text, file), file, line=1)
    keys = suite.data if isinstance(suite.data, dict) else {}
    is_suite = named or bool(SUITE_FILE.fullmatch(file.name))
    has_guards = _has_guards(suite, is_suite or "cases" in keys)
    if guards and has_guards:
        with findings.problems.collect():
            guards.read(suite)
    if "cases" not in keys:
        _refuse_a_lost_suite(suite, must_be=is_suite and not has_guards)
        return [] if has_guards else None
    if not isinstance(suite.data["cases"], list):
        raise UserError(suite.blame(("cases",), "must be a list, each case starting with `- `"))
    # Top-level keys are free so that they can hold anchors; checks with none there are slips.
    for key in CHECK_KEYS:
        if key in suite.data and not holds_anchor(text, key):
            findings.problems.append(suite.blame((key,), "belongs to no case; indent it"))
    for key in get_close_matches("defaults", suite.data.keys() - {"defaults"}, cutoff=0.8):
        if not holds_anchor(text, key):
            findings.problems.append(suite.blame((key,), "unknown key; did you mean 'defaults'?"))
    defaults = read_defaults(suite)
    library, imported = None, tuple[Path, ...]()
    with findings.problems.collect():
        library = libraries.imported_by(suite)
        imported = tuple(file.parent / name.strip() for name in keys.get("tool_libraries") or ())
    fixtures, inherits = FixtureReader(directory, file), INHERIT in text
    cases, listed, has_placeholder = [], suite.at("cases"), PLACEHOLDER in text
    if defaults and has_placeholder:
        findings.problems.extend(suite.at("defaults", "defaults").placeholders())
    for index, data in enumerate(listed.data):
        name = data.get("name") if isinstance(data, dict) else None
        part = listed.at(index, f"case {name!r}" if isinstance(name, str) else f"case {index + 1}")
        if has_placeholder:
            findings.problems.extend(part.placeholders())
        if inherits and (unfilled := list(unfilled_markers(with_defaults(part, defaults)))):
            findings.problems.extend(unfilled)
            continue
        try:
            cases.append(_read_case(part, defaults, library, imported, directory, fixtures))
        except UserError as error:
            findings.problems.extend(error.problems)
    return cases


def _has_guards(suite: LocatedValue, is_ours: bool) -> bool:
    """Whether the file lists guards. Another tool's YAML may have an `evals` key too."""
    keys = suite.data if isinstance(suite.data, dict) else {}
    if is_ours or suite.file.stem.lower() == "evals":
        if "evals" not in keys:
            _refuse_a_misspelling(suite, "evals")
        return "evals" in keys or ("ignore" in keys and suite.file.stem.lower() == "evals")
    entries = keys["evals"] if isinstance(keys.get("evals"), list) else []
    return any(isinstance(e, dict) and {"check", "script", "function"} & e.keys() for e in entries)


def read_lowered_case(part: LocatedValue, directory: Path, fixtures: FixtureReader) -> EvalCase:
    """Read a case that another format's reader has put in our keys. Raises UserError."""
    return _read_case(part, None, None, (), directory, fixtures)


def _read_case(
    own: LocatedValue,
    defaults: LocatedDict | None,
    library: dict[str, MockTool] | None,
    imported: tuple[Path, ...],
    directory: Path,
    fixtures: FixtureReader,
) -> EvalCase:
    part = with_defaults(own, defaults)
    blame = partial(blame_where_written, part, own)
    data, problems = part.data, Problems()
    if isinstance(data, dict) and isinstance(data.get("tools"), list):
        tools, unresolved = resolve_refs(part, library)
        problems.extend(unresolved)
        data = {**data, "tools": tools}
    with problems.collect():
        written = validate(WrittenCase, data, blame)
        files = fixtures.read(written.workspace, written.checks(), blame, problems)
        checks = tuple(files.checks)
        case = EvalCase.of(
            **written.other_fields(),
            inputs=files.inputs,
            check_files=files.check_files,
            checks=checks,
            code=_code(checks, part.file, blame, directory, problems),
            build_context=_build_context(written, part.file, blame, directory, problems),
            file=part.file,
            line=part.line,
            also_read_from=(*imported, *files.check_sources),
        )
        problems.extend(part.blame(*mistake) for mistake in mistakes_in(case))
    problems.raise_any()
    return case


def _code(
    checks: Sequence[CaseCheck], file: Path, blame: Blame, directory: Path, problems: Problems
) -> dict[CodeReference, Code]:
    """Find the file of each script or function that the checks name."""
    found = {}
    for check in checks:
        if reference := check.condition.code():
            try:
                found[reference] = find_code(*reference, directory, file)
            except ValueError as error:
                problems.append(blame((*check.location, "value"), str(error)))
    return found


def _build_context(
    case: WrittenCase, file: Path, blame: Blame, directory: Path, problems: Problems
) -> tuple[InputFile, ...]:
    if case.workspace and case.workspace.dockerfile:
        try:
            return build_context(case.workspace.dockerfile, directory, file)
        except (ValueError, OSError) as error:
            problems.append(blame(("workspace", "dockerfile"), str(error)))
    return ()


def _refuse_a_lost_suite(suite: LocatedValue, *, must_be: bool) -> None:
    """Raise if a file without `cases` was meant as a suite. Other YAML may sit in `evals/`."""
    _refuse_a_misspelling(suite, "cases")
    if must_be or _holds_a_task(suite.data):
        raise UserError(suite.blame((), "needs a top-level `cases:` list"))


def _refuse_a_misspelling(suite: LocatedValue, meant: str) -> None:
    if not isinstance(suite.data, dict):
        return
    for key in suite.data:
        if _is_close(key.lower(), meant):
            raise UserError(suite.blame((key,), f"unknown key; did you mean {meant!r}?"))


@lru_cache
def _is_close(key: str, meant: str) -> bool:
    return bool(get_close_matches(key, [meant], cutoff=0.8))


def _holds_a_task(data: object) -> bool:
    """Whether it is a case, a list of cases, or has such a list under some key."""
    candidates = [data]
    values = data.values() if isinstance(data, dict) else [data]
    for value in values:
        if isinstance(value, list):
            candidates += value
    return any(isinstance(entry, dict) and "task" in entry for entry in candidates)

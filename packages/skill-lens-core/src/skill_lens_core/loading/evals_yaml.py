"""Read an eval file in YAML."""

from difflib import get_close_matches
from pathlib import Path

from skill_lens_core.errors import Problem, Problems, UserError
from skill_lens_core.loading.case_rules import mistakes_in
from skill_lens_core.loading.eval_files import SUITE_SUFFIXES
from skill_lens_core.loading.findings import Findings
from skill_lens_core.loading.libraries import Libraries, resolve_refs
from skill_lens_core.loading.text import read_text
from skill_lens_core.loading.validation import Part, validate
from skill_lens_core.loading.yaml_reader import parse_yaml
from skill_lens_core.models.case import EvalCase, WrittenCase
from skill_lens_core.models.fields import PLACEHOLDER
from skill_lens_core.models.mocks import MockTool

_CHECK_KEYS = ("assertions", "trajectory", "budget", "judge")


def read_yaml_cases(
    file: Path, libraries: Libraries, findings: Findings, *, named: bool = False
) -> list[EvalCase]:
    """The cases that load; the rest go to `findings`. `named` means the user chose this file."""
    text = read_text(file)
    suite = Part(parse_yaml(text, file), file, line=1)
    if not isinstance(suite.data, dict) or "cases" not in suite.data:
        _not_a_suite(suite, findings, must_be=named or file.name.lower().endswith(SUITE_SUFFIXES))
        return []
    if not isinstance(suite.data["cases"], list):
        raise UserError(suite.blame(("cases",), "must be a list, each case starting with `- `"))
    # Top-level keys are free so that they can hold anchors; in a file with none they are slips.
    for key in _CHECK_KEYS:
        if key in suite.data and "&" not in text:
            findings.problems.append(suite.blame((key,), "belongs to no case; indent it"))
    library = None
    with findings.problems.collect():
        library = libraries.imported_by(suite)
    cases, listed, has_placeholder = [], suite.at("cases"), PLACEHOLDER in text
    for index, data in enumerate(listed.data):
        name = data.get("name") if isinstance(data, dict) else None
        part = listed.at(index, f"case {name!r}" if isinstance(name, str) else f"case {index + 1}")
        if has_placeholder:
            findings.problems.extend(part.placeholders())
        try:
            cases.append(_read_case(part, library))
        except UserError as error:
            findings.problems.extend(error.problems)
    return cases


def _read_case(part: Part, library: dict[str, MockTool] | None) -> EvalCase:
    data, problems = part.data, Problems()
    if isinstance(data, dict) and isinstance(data.get("tools"), list):
        tools, unresolved = resolve_refs(part, library)
        problems.extend(unresolved)
        data = {**data, "tools": tools}
    with problems.collect():
        case = validate(WrittenCase, data, part.blame)
        problems.extend(part.blame(*mistake) for mistake in mistakes_in(case))
    problems.raise_any()
    return EvalCase.of(case, file=part.file, line=part.line)


def _not_a_suite(suite: Part, findings: Findings, *, must_be: bool) -> None:
    """Other YAML may sit in `evals/`, but a suite with a slip in its top line must not vanish."""
    keys = list(suite.data) if isinstance(suite.data, dict) else []
    for key in keys:
        if get_close_matches(key.lower(), ["cases"], cutoff=0.8):
            raise UserError(suite.blame((key,), "unknown key; did you mean 'cases'?"))
    values = suite.data.values() if keys else ()
    entries = [e for value in (suite.data, *values) if isinstance(value, list) for e in value]
    if must_be or any(isinstance(e, dict) and "task" in e for e in (suite.data, *entries)):
        raise UserError(suite.blame((), "needs a top-level `cases:` list"))
    if keys != ["tools"]:
        findings.notices.append(Problem("not read: it has no `cases` list", suite.file))

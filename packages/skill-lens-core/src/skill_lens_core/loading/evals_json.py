"""Read an `evals.json`."""

from pathlib import Path

from pydantic import Field

from skill_lens_core.loading.inputs import InputFinder
from skill_lens_core.loading.json_reader import parse_json
from skill_lens_core.loading.text import read_text
from skill_lens_core.loading.validation import Part, validate
from skill_lens_core.models.case import EvalCase, InputFile, WorkspaceSpec
from skill_lens_core.models.checks import JudgeSpec
from skill_lens_core.models.fields import NonBlank, Written


class _Entry(Written):
    id: int | str | None = None
    prompt: NonBlank
    expected_output: str = ""
    files: list[NonBlank] = Field(default_factory=list)
    assertions: list[NonBlank] = Field(default_factory=list)
    expectations: list[NonBlank] = Field(default_factory=list)


class _File(Written):
    skill_name: str = ""
    evals: list[_Entry]


def read_json_cases(file: Path, skill_directory: Path) -> list[EvalCase]:
    suite = Part(parse_json(read_text(file), file), file, line=1)
    entries = validate(_File, suite.data, suite.blame).evals
    finder = InputFinder(skill_directory, file)
    return [
        _case(entry, index, suite.at("evals").at(index), finder)
        for index, entry in enumerate(entries)
    ]


def _case(entry: _Entry, index: int, part: Part, finder: InputFinder) -> EvalCase:
    inputs: list[InputFile] = []
    blocked = []
    for path in entry.files:
        try:
            inputs += finder.find(path)
        except (ValueError, OSError) as error:
            blocked.append(f"files: {error}")
    rubric = list(dict.fromkeys(entry.assertions + entry.expectations))
    if not rubric and entry.expected_output.strip():
        rubric = [entry.expected_output]
    return EvalCase(
        name=f"eval-{index + 1 if entry.id is None else entry.id}",
        task=entry.prompt,
        workspace=WorkspaceSpec(),
        judge=JudgeSpec(rubric=rubric, expected=entry.expected_output, include=["tools", "files"])
        if rubric
        else None,
        file=part.file,
        line=part.line,
        inputs=tuple(inputs),
        blocked="; ".join(blocked),
    )

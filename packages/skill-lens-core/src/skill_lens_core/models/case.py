"""One eval case."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from skill_lens_core.errors import Problem
from skill_lens_core.models.checks import Assertion, Budget, JudgeSpec, Trajectory
from skill_lens_core.models.fields import NonBlank, Written
from skill_lens_core.models.mocks import MockTool
from skill_lens_core.models.paths import safe_path

_NullIsEmpty = BeforeValidator(lambda value: [] if value is None else value)


class WorkspaceSpec(Written):
    files: dict[str, str] = Field(default_factory=dict)

    @field_validator("files")
    @classmethod
    def _distinct_safe_paths(cls, written: dict[str, str]) -> dict[str, str]:
        files = {safe_path(path): text for path, text in written.items()}
        if len(files) < len(written):
            raise ValueError("two entries name the same file")
        for path in files:
            while path := path.rpartition("/")[0]:
                if path in files:
                    raise ValueError(f"{path!r} is both a file and a directory")
        return files


@dataclass(frozen=True, slots=True)
class InputFile:
    """A file on disk that is copied into the workspace, at `target`."""

    target: str
    source: Path
    part_of_skill: bool = False


class WrittenCase(Written):
    """A case as an eval file spells it."""

    name: NonBlank
    task: NonBlank | None = None
    sessions: Annotated[list[NonBlank], Field(min_length=2)] | None = None
    mode: Literal["loaded", "offered"] = "loaded"
    tags: Annotated[list[str], _NullIsEmpty] = Field(default_factory=list)
    workspace: WorkspaceSpec | None = None
    tools: Annotated[list[MockTool], _NullIsEmpty] = Field(default_factory=list)
    assertions: Annotated[list[Assertion], _NullIsEmpty] = Field(default_factory=list)
    trajectory: Trajectory | None = None
    budget: Budget | None = None
    judge: JudgeSpec | None = None


class EvalCase(WrittenCase):
    """A case with what loading learnt about it."""

    file: Path | None = None
    line: int | None = None
    inputs: tuple[InputFile, ...] = ()
    blocked: str = ""
    """Why it cannot run faithfully. A blocked case spends nothing and counts as errored."""

    @classmethod
    def of(cls, written: WrittenCase, **learnt: Any) -> "EvalCase":
        return cls.model_construct(**vars(written), **learnt)

    @property
    def prompts(self) -> list[str]:
        return self.sessions or [self.task or ""]

    @property
    def has_checks(self) -> bool:
        return bool(
            self.assertions
            or self.judge
            or (self.trajectory and self.trajectory.has_checks)
            or (self.budget and self.budget.has_checks)
        )

    def problem(self, message: str) -> Problem:
        return Problem(f"case {self.name!r}: {message}", self.file, self.line)

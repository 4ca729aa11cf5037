"""The graders of a `claude plugin eval` case."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag

from skill_lens_core.models.checks import Artifact, JudgeSpec
from skill_lens_core.models.fields import Amount, Count, Flag, NonBlank, SafePath, UserModel


class FileTarget(UserModel):
    source: Literal["file"]
    path: SafePath


Target = Annotated[
    Annotated[Literal["last_message", "trace", "files", "mock_calls"], Tag("<name>")]
    | Annotated[FileTarget, Tag("<file>")],
    Discriminator(lambda target: "<file>" if isinstance(target, dict | FileTarget) else "<name>"),
]


class CallPattern(UserModel):
    tool: NonBlank
    input_match: str = ""


def _as_call_pattern(written: Any) -> Any:
    return {"tool": written} if isinstance(written, str) else written


def _match_rule(written: str) -> str:
    if not re.fullmatch(r"contains|not_contains|count:[0-9]{1,9}", written):
        raise ValueError(f"cannot be {written!r}; use contains, not_contains or count:N")
    return written


class Grader(UserModel):
    name: NonBlank
    type: str
    weight: Annotated[Amount, Field(gt=0)] = 1.0
    arm: Literal["with-only", "both"] | None = None

    @property
    def needs_skill(self) -> bool:
        """Scoring it in a run without the skill would only flatter the skill."""
        return self.arm == "with-only"

    @property
    def call_patterns(self) -> list[CallPattern]:
        return []


class RegexGrader(Grader):
    pattern: Annotated[str, Field(min_length=1)]
    flags: str = ""
    match: Annotated[str, AfterValidator(_match_rule)] = "contains"
    target: Target = "last_message"


class ToolUsedGrader(Grader, CallPattern):
    min: Count = 1
    max: Count | None = None

    @property
    def needs_skill(self) -> bool:
        return self.arm == "with-only" or (self.arm is None and self.tool == "Skill")

    @property
    def call_patterns(self) -> list[CallPattern]:
        return [self]


class ToolOrderGrader(Grader):
    before: Annotated[CallPattern, BeforeValidator(_as_call_pattern)]
    after: Annotated[CallPattern, BeforeValidator(_as_call_pattern)]

    @property
    def call_patterns(self) -> list[CallPattern]:
        return [self.before, self.after]


class FileExistsGrader(Grader):
    path: NonBlank
    exists: Flag = True


class LlmGrader(Grader):
    criteria: NonBlank
    focus: Target = "last_message"

    @property
    def statement(self) -> str:
        if isinstance(self.focus, FileTarget):
            subject = f"the file {self.focus.path}"
        else:
            subject = _SUBJECTS[self.focus]
        return f"{self.name} (judged on {subject}): {self.criteria.strip()}"


_SUBJECTS = {
    "last_message": "the final reply alone",
    "trace": "the tool calls and the final reply",
    "files": "the names of the files written",
    "mock_calls": "the calls to mocked tools",
}


@dataclass(frozen=True, slots=True)
class Graders:
    """All the graders of one case."""

    items: tuple[Grader, ...]
    plugin: str
    """Claude Code lists the skills under test as `plugin:skill`."""

    def without_skill(self) -> "Graders":
        return replace(self, items=tuple(g for g in self.items if not g.needs_skill))

    @property
    def rubric(self) -> JudgeSpec | None:
        judged = [grader for grader in self.items if isinstance(grader, LlmGrader)]
        # Those that a baseline leaves out come last, so that an id means the same in both arms.
        return _rubric(sorted(judged, key=lambda grader: grader.needs_skill)) if judged else None


def _rubric(graders: Iterable[LlmGrader]) -> JudgeSpec:
    statements = {grader.statement: grader.focus for grader in graders}
    foci = list(dict.fromkeys(statements.values()))
    shown: dict[str, Literal["tools", "files"]] = {"trace": "tools", "files": "files"}
    artifacts: list[Artifact] = [focus.path for focus in foci if isinstance(focus, FileTarget)]
    include = [exhibit for focus, exhibit in shown.items() if focus in foci]
    return JudgeSpec(rubric=list(statements), include=include, artifacts=artifacts)

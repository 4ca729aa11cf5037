"""The graders of a `claude plugin eval` case, as its files spell them."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag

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


class WrittenGrader(UserModel):
    name: NonBlank
    type: str
    weight: Annotated[Amount, Field(gt=0)] = 1.0
    arm: Literal["with-only", "both"] | None = None

    @property
    def needs_skill(self) -> bool:
        """Whether it is about the skill itself, and so is left out of a run without it."""
        return self.arm == "with-only"

    @property
    def call_patterns(self) -> list[CallPattern]:
        return []


class RegexGrader(WrittenGrader):
    pattern: Annotated[str, Field(min_length=1)]
    flags: str = ""
    match: Annotated[str, AfterValidator(_match_rule)] = "contains"
    target: Target = "last_message"


class ToolUsedGrader(WrittenGrader, CallPattern):
    min: Count = 1
    max: Count | None = None

    @property
    def needs_skill(self) -> bool:
        return self.arm == "with-only" or (self.arm is None and self.tool == "Skill")

    @property
    def call_patterns(self) -> list[CallPattern]:
        return [self]


class ToolOrderGrader(WrittenGrader):
    before: Annotated[CallPattern, BeforeValidator(_as_call_pattern)]
    after: Annotated[CallPattern, BeforeValidator(_as_call_pattern)]

    @property
    def call_patterns(self) -> list[CallPattern]:
        return [self.before, self.after]


class FileExistsGrader(WrittenGrader):
    path: NonBlank
    exists: Flag = True


class LlmGrader(WrittenGrader):
    criteria: NonBlank
    focus: Target = "last_message"

"""One eval case."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Discriminator, Field, Tag, field_validator

from skill_lens_core.errors import Problem
from skill_lens_core.matching.paths import safe_path
from skill_lens_core.models.checks import Assertion, Budget, JudgeSpec, Trajectory
from skill_lens_core.models.fields import NonBlank, SafePath, UserModel, either
from skill_lens_core.models.graders import Graders
from skill_lens_core.models.guards import Code, Guard
from skill_lens_core.models.mocks import MockTool

_NullIsEmpty = BeforeValidator(lambda value: [] if value is None else value)


class WorkspaceSpec(UserModel):
    files: dict[str, str] = Field(default_factory=dict)
    sources: Annotated[
        NonBlank | list[NonBlank] | dict[SafePath, NonBlank] | None,
        either("a path, a list of paths, or safe workspace paths mapped to their sources"),
    ] = Field(default=None, alias="from")

    @property
    def copies(self) -> list[tuple[str | None, str]]:
        """Each source, with its place in the workspace if one was given."""
        if isinstance(self.sources, dict):
            return list(self.sources.items())
        sources = [self.sources] if isinstance(self.sources, str) else self.sources or []
        return [(None, source) for source in sources]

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
    skill_path: str = ""
    """Its path in the skill, if it is part of the skill and not a fixture."""
    listed_as: str = ""
    """The path that the task message gives for it: its own, or that of a directory around it."""


class RoutedPrompt(UserModel):
    """A session in which the named skill is forced on."""

    skill: NonBlank
    task: NonBlank


Session = Annotated[
    Annotated[NonBlank, Tag("<prompt>")] | Annotated[RoutedPrompt, Tag("<routed>")],
    Discriminator(
        lambda entry: "<routed>" if isinstance(entry, dict | RoutedPrompt) else "<prompt>"
    ),
]


class WrittenCase(UserModel):
    """A case as an eval file spells it."""

    CHECK_KEYS: ClassVar[tuple[str, ...]] = ("assertions", "trajectory", "budget", "judge")

    name: NonBlank
    task: NonBlank | None = None
    sessions: Annotated[list[Session], Field(min_length=2)] | None = None
    turns: Annotated[list[NonBlank], Field(min_length=2)] | None = None
    mode: Literal["loaded", "offered"] = "loaded"
    tags: Annotated[list[str], _NullIsEmpty] = Field(default_factory=list)
    skills: Annotated[list[NonBlank], _NullIsEmpty] = Field(default_factory=list)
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
    libraries: tuple[Path, ...] = ()
    inputs: tuple[InputFile, ...] = ()
    listed_files: tuple[str, ...] = ()
    """Those of `workspace.files` that the task message lists, as it does the inputs."""
    graders: Graders | None = None
    max_turns: int | None = None
    """After so many replies the run ends, and is graded on what it has done."""
    decision_turns: int | None = None
    """With `stop_on_load`: after so many replies, an agent that has begun the work has decided."""
    guards: tuple[Guard, ...] = ()
    """The shipped checks of the skills that it offers."""
    code: dict[str, Code] = Field(default_factory=dict)
    """The file behind the `value` of each script or function assertion."""
    stop_on_load: tuple[str, ...] = ()
    """Loading one of these skills fixes the verdict. "" is the case's own or, with none, any."""
    lists_skills: bool = False
    """Offer the skills as a list and one tool, as there are too many for a tool each."""
    blocked: str = ""
    """Why it cannot run faithfully. A blocked case spends nothing and counts as errored."""
    can_be_routed: bool = False
    """Only checks block it, and `route` does not use them."""

    @staticmethod
    def of(written: WrittenCase, **learnt: Any) -> "EvalCase":
        return _blank_case().model_copy(update=vars(written) | learnt)

    @property
    def prompts(self) -> list[str]:
        if self.sessions:
            return [entry if isinstance(entry, str) else entry.task for entry in self.sessions]
        return self.turns or [self.task or ""]

    @property
    def routes(self) -> dict[int, str]:
        """The skill that a session names, by the session's position."""
        return {n: s.skill for n, s in enumerate(self.sessions or ()) if not isinstance(s, str)}

    @property
    def named_skills(self) -> list[str]:
        return [*self.skills, *self.routes.values()] if self.sessions else self.skills

    @property
    def needs_a_judge(self) -> bool:
        return self.judge is not None or any(guard.spec.prompt for guard in self.guards)

    @property
    def has_checks(self) -> bool:
        return bool(
            self.assertions
            or self.guards
            or self.judge
            or (self.graders and self.graders.items)
            or (self.trajectory and self.trajectory.has_checks)
            or (self.budget and self.budget.has_checks)
        )

    @property
    def input_listing(self) -> str:
        """Ends the task message, since prompts often leave out where their inputs are."""
        listed = (file.listed_as for file in self.inputs if file.listed_as)
        paths = dict.fromkeys((*listed, *self.listed_files))
        return "\n- ".join(["\n\nInput files in the working directory:", *paths]) if paths else ""

    def problem(self, message: str) -> Problem:
        return Problem(f"case {self.name!r}: {message}", self.file, self.line)


@cache
def _blank_case() -> EvalCase:
    """A copy of this costs a tenth of working out every default again."""
    return EvalCase.model_construct(name="")

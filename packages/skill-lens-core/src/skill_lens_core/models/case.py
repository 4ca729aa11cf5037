"""One eval case: its inputs, its checks and its origin."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeVar

from pydantic import (
    BeforeValidator,
    Discriminator,
    Field,
    InstanceOf,
    Tag,
    field_validator,
    model_validator,
)

from skill_lens_core.errors import Problem
from skill_lens_core.matching.paths import safe_path
from skill_lens_core.models.checks import Artifact, Assertion, Budget, JudgeSpec, Trajectory
from skill_lens_core.models.conditions import CaseCheck, CodeReference, ExpectedLoad, LimitName
from skill_lens_core.models.fake_programs import FakeProgram
from skill_lens_core.models.fields import Flag, NonBlank, UserModel, Variables
from skill_lens_core.models.guards import Code, Guard
from skill_lens_core.models.mcp_servers import McpServers
from skill_lens_core.models.mocks import MockTool
from skill_lens_core.models.simulated_user import UserSpec
from skill_lens_core.models.sources import Sources, copies_of

Mode = Literal["loaded", "offered"]
_Section = TypeVar("_Section", bound=UserModel)


# An engine also takes options and paths on this machine, such as `oci:/srv`, in a name's place.
_IMAGE_NAME = re.compile(
    r"(\w[\w.-]*:\d+/)?\w[\w.-]*(/\w[\w.-]*)*(:\w[\w.-]*)?(@sha256:[0-9a-f]{64})?", re.ASCII
)
_OneOrMore = BeforeValidator(
    lambda value: [value] if isinstance(value, str) else value,
    json_schema_input_type=str | list[str],
)


class WorkspaceSpec(UserModel):
    """What a case's workspace starts with, and what runs in it."""

    files: dict[str, str] = Field(default_factory=dict)
    sources: Sources = Field(default=None, alias="from")
    git: Flag = False
    setup: Annotated[list[NonBlank], _OneOrMore] = Field(default_factory=list)
    env: Variables = Field(default_factory=dict)
    shell: Flag | None = None
    """Whether a model runner's agent has `run_command`. Unset, the rest of the case decides."""
    image: NonBlank | None = None
    dockerfile: NonBlank | None = None

    @property
    def has_image(self) -> bool:
        return bool(self.image or self.dockerfile)

    @property
    def is_built(self) -> bool:
        """Whether it takes more to make than copying files."""
        return bool(self.git or self.setup or self.has_image)

    @property
    def copies(self) -> list[tuple[str | None, str]]:
        """Each source, with its place in the workspace if one was given."""
        return copies_of(self.sources)

    @model_validator(mode="after")
    def _one_root(self) -> Self:
        if self.image and self.dockerfile:
            raise ValueError("takes `image` or `dockerfile`, not both")
        return self

    @field_validator("image")
    @classmethod
    def _an_image_name(cls, name: str | None) -> str | None:
        if name is not None and not _IMAGE_NAME.fullmatch(name):
            raise ValueError(f"{name!r} is not an image's name, such as python:3.13-slim")
        return name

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

    @property
    def is_needed_by_the_skill(self) -> bool:
        """Any other file in the skill's directory may be a fixture that is kept there."""
        return self.skill_path.startswith(("SKILL.md", "scripts/", "references/", "assets/"))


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


class CaseInputs(UserModel):
    """All of a case that can act on a run. The store's key hashes every field."""

    task: str | None = None
    sessions: list[Session] | None = None
    turns: list[str] | None = None
    mode: Mode = "loaded"
    skills: list[str] = Field(default_factory=list)
    workspace: WorkspaceSpec | None = None
    tools: list[MockTool] = Field(default_factory=list)
    commands: list[FakeProgram] = Field(default_factory=list)
    mcp_servers: McpServers = Field(default_factory=dict)
    user: UserSpec | None = None
    skill_uses_bash: bool = False
    """Its skill's `allowed-tools` names Bash. It is the case's, so that every arm gets a shell."""
    inputs: tuple[InputFile, ...] = ()
    build_context: tuple[InputFile, ...] = ()
    """The workspace's Dockerfile, and then the other files that its build can read."""
    listed_files: tuple[str, ...] = ()
    """Those of `workspace.files` that the task message lists, as it does the input files."""
    limits: dict[LimitName, float] = Field(default_factory=dict)
    """The limits that its checks set. `EvalCase.of` and `with_checks` fill this in."""
    max_turns: int | None = None
    """After so many replies the run ends, and is graded on what it has done."""
    decision_turns: int | None = None
    """With `stop_on_load`: after so many replies, an agent that has begun the work has decided."""
    stop_on_load: tuple[str, ...] = ()
    """Loading one of these skills fixes the verdict. "" is the case's own or, with none, any."""
    lists_skills: bool = False
    """Offer the skills as a list and one tool, as there are too many for a tool each."""
    guards: tuple[Guard, ...] = ()
    """The shipped checks of the skills that it offers. Those that act in a run are in the key."""

    @property
    def has_image(self) -> bool:
        return self.workspace is not None and self.workspace.has_image

    @property
    def needs_shell(self) -> bool:
        """Whether it was written for an agent that has a shell."""
        if self.workspace is None:
            return False
        if self.workspace.shell is not None:
            return self.workspace.shell
        return bool(self.commands or self.workspace.env or self.workspace.is_built)

    @property
    def may_run_commands(self) -> bool:
        """Whether its agent may get a shell from us, or commands make or serve its workspace."""
        if self.workspace is None:
            return False
        is_built = self.workspace.is_built
        return self.needs_shell or is_built or self.skill_uses_bash or bool(self.mcp_servers)

    @property
    def has_a_model_as_user(self) -> bool:
        return self.user is not None and bool(self.user.facts)

    @property
    def prompts(self) -> list[str]:
        if self.sessions:
            return [entry if isinstance(entry, str) else entry.task for entry in self.sessions]
        return self.turns or [self.task or ""]

    @property
    def routes(self) -> dict[int, str]:
        """The skill that a session names, by the session's position."""
        routes = {}
        for position, session in enumerate(self.sessions or ()):
            if isinstance(session, RoutedPrompt):
                routes[position] = session.skill
        return routes

    @property
    def named_skills(self) -> list[str]:
        return [*self.skills, *self.routes.values()] if self.sessions else self.skills

    @property
    def input_listing(self) -> str:
        """The list of input files that ends the task message, as prompts often leave them out."""
        listed = [file.listed_as for file in self.inputs if file.listed_as]
        paths = dict.fromkeys([*listed, *self.listed_files])
        if not paths:
            return ""
        return "\n- ".join(["\n\nInput files in the working directory:", *paths])


class CaseChecks(UserModel):
    """How a run of a case is graded. A stored run is graded again, so none of it is in the key."""

    checks: tuple[InstanceOf[CaseCheck], ...] = ()
    threshold: float = 1.0
    """The least score that passes. At 1, every check must hold."""
    code: dict[CodeReference, Code] = Field(default_factory=dict)
    """The file behind each script or function that a check names."""
    check_files: dict[str, tuple[InputFile, ...]] = Field(default_factory=dict)
    """The `files` of each `command` check, by their digest. No agent may read them."""
    extra_scores: tuple[str, ...] = ()
    """Evaluators that its format always reports, even with nothing to check."""

    @property
    def expected_loads(self) -> list[ExpectedLoad]:
        loads = (check.condition.expected_load() for check in self.checks)
        return [load for load in loads if load]

    @property
    def tool_names(self) -> list[str]:
        """The tools that its checks name, once each."""
        names: list[str] = []
        for check in self.checks:
            names += check.condition.tool_names()
        return list(dict.fromkeys(names))

    @property
    def file_patterns(self) -> list[list[str]]:
        """Each workspace file that its checks read, as a path or as alternative globs."""
        patterns: list[list[str]] = []
        for check in self.checks:
            patterns += [one for one in check.condition.file_patterns() if one not in patterns]
        return patterns


class Blocker(NamedTuple):
    """Something in a case's file that skill-lens cannot honour."""

    reason: str
    is_in_a_check: bool = False
    """The prompt itself is sound, so `route`, which brings its own checks, can still use it."""


class CaseOrigin(UserModel):
    """What a case is called and where it was read from."""

    name: NonBlank
    tags: list[str] = Field(default_factory=list)
    file: Path | None = None
    line: int | None = None
    also_read_from: tuple[Path, ...] = ()
    """Other files and directories that define it, such as its tool libraries."""
    blockers: tuple[Blocker, ...] = ()

    @property
    def blocked(self) -> str:
        """Why it cannot run faithfully, or "". A blocked case spends nothing, and errors."""
        return "; ".join(blocker.reason for blocker in self.blockers) if self.blockers else ""

    def problem(self, message: str) -> Problem:
        return Problem(f"case {self.name!r}: {message}", self.file, self.line)


class EvalCase(CaseInputs, CaseChecks, CaseOrigin):
    """A case as it runs, whichever format it was read from. Add a field to one of its groups."""

    @staticmethod
    def of(**fields: Any) -> "EvalCase":
        """A case from values that its reader has validated. It is much faster than the class."""
        blank = _blank_case()
        if unknown := fields.keys() - vars(blank).keys():
            raise TypeError(f"a case has no field {min(unknown)!r}")
        if "checks" in fields:
            fields["limits"] = _limits_of(fields["checks"])
        if any(check.condition.needs_shell() for check in fields.get("checks", ())):
            fields["workspace"] = _with_a_shell(fields.get("workspace") or WorkspaceSpec())
        if (fields.get("commands") or fields.get("mcp_servers")) and fields.get(
            "workspace"
        ) is None:
            fields["workspace"] = WorkspaceSpec()
        return blank.model_copy(update=fields)

    def with_checks(self, checks: Iterable[CaseCheck]) -> Self:
        """A copy with these checks in place of its own, and with their limits and code."""
        checks = tuple(checks)
        named = {check.condition.code() for check in checks}
        code = {reference: file for reference, file in self.code.items() if reference in named}
        return self.model_copy(
            update={"checks": checks, "limits": _limits_of(checks), "code": code}
        )

    @property
    def needs_a_judge(self) -> bool:
        if self.has_a_model_as_user or any(check.needs_judge for check in self.checks):
            return True
        return any(guard.spec.prompt for guard in self.guards)

    @property
    def needs_sandbox(self) -> bool:
        """Whether its setup, its agent or a check of it runs shell commands."""
        if self.workspace is None:
            return False
        in_a_check = any(check.condition.needs_shell() for check in self.checks)
        return self.needs_shell or self.workspace.is_built or in_a_check or bool(self.mcp_servers)

    @property
    def has_checks(self) -> bool:
        return bool(self.checks or self.guards)

    # The checks again under the keys of the YAML, for plugins and for `list`.

    @property
    def assertions(self) -> list[Assertion]:
        conditions = (check.condition for check in self.checks)
        return [condition for condition in conditions if isinstance(condition, Assertion)]

    @property
    def trajectory(self) -> Trajectory | None:
        return self._section("trajectory", Trajectory)

    @property
    def budget(self) -> Budget | None:
        return self._section("budget", Budget)

    @property
    def judge(self) -> JudgeSpec | None:
        return rubric_of([check for check in self.checks if check.evaluator == "judge"])

    def _section(self, evaluator: str, model: type[_Section]) -> _Section | None:
        # A runner whose results are reused is shown the limits without their checks.
        keys: dict[str, Any] = {
            name: limit for name, limit in self.limits.items() if name in model.model_fields
        }
        for check in self.checks:
            if check.evaluator != evaluator:
                continue
            for key, value in check.condition.written().items():
                keys[key] = [*keys.get(key, ()), *value] if isinstance(value, list) else value
        return model.model_construct(**keys) if keys else None


def rubric_of(checks: Iterable[CaseCheck]) -> JudgeSpec | None:
    """The questions of these checks as one request, which shows what any of them needs."""
    questions = list(filter(None, (check.condition.question() for check in checks)))
    if not questions:
        return None
    statements: list[str] = []
    include: list[Literal["tools", "files"]] = []
    artifacts: list[Artifact] = []
    for question in questions:
        statements += question.rubric
        include += [shown for shown in question.include if shown not in include]
        artifacts += [file for file in question.artifacts if file not in artifacts]
    expected = dict.fromkeys(question.expected for question in questions if question.expected)
    return JudgeSpec.model_construct(
        rubric=statements,
        expected="\n\n".join(expected),
        include=include,
        artifacts=artifacts,
        show_replies=any(question.show_replies for question in questions),
    )


def _with_a_shell(workspace: WorkspaceSpec) -> WorkspaceSpec:
    """Turn the shell on unless the case says otherwise. The store's key then knows of it."""
    return workspace.model_copy(update={"shell": True}) if workspace.shell is None else workspace


def _limits_of(checks: Sequence[CaseCheck]) -> dict[LimitName, float]:
    limits: dict[LimitName, float] = {}
    for check in checks:
        if limit := check.condition.limit():
            name, most = limit
            limits[name] = min(most, limits.get(name, most))
    return limits


@cache
def _blank_case() -> EvalCase:
    """The defaults. A copy of this costs a tenth of working them out again."""
    return EvalCase.model_construct(name="")

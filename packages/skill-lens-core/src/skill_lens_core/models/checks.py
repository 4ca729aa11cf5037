"""What a case asks of a result: assertions, trajectory, budget and rubric."""

from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, PlainValidator, Tag, model_validator

from skill_lens_core.matching.globs import glob_label, safe_globs
from skill_lens_core.matching.regex import reject_match_all
from skill_lens_core.models.fields import (
    Amount,
    Count,
    Flag,
    JsonObject,
    NonBlank,
    SafePath,
    UserModel,
)
from skill_lens_core.models.schemas import JsonSchema


def _globs(written: Any) -> list[str]:
    if isinstance(written, str | list) and all(isinstance(entry, str) for entry in written):
        return safe_globs(written)
    raise ValueError("must be a pattern or a list of patterns")


Globs = Annotated[list[str], PlainValidator(_globs, json_schema_input_type=str | list[str])]


class Assertion(UserModel):
    kind: Literal[
        "contains",
        "not_contains",
        "regex",
        "not_regex",
        "equals",
        "file-produced",
        "json-schema",
        "script",
        "function",
    ]
    value: str | None = None
    file: SafePath | None = None
    file_glob: Globs | None = None
    json_schema: JsonSchema | None = None

    @property
    def reads_file(self) -> bool:
        return self.file is not None or self.file_glob is not None

    @property
    def runs_code(self) -> bool:
        return self.kind in ("script", "function")

    @model_validator(mode="after")
    def _has_the_keys_of_its_kind(self) -> Self:
        if self.file is not None and self.file_glob is not None:
            raise ValueError("give `file` or `file_glob`, not both")
        if self.runs_code and self.reads_file:
            raise ValueError(f"{self.kind} reads the workspace itself; give its path as `value`")
        if self.kind == "file-produced" and not self.reads_file:
            raise ValueError("file-produced needs `file` or `file_glob`")
        operand = {"file-produced": None, "json-schema": "json_schema"}.get(self.kind, "value")
        for key in ("value", "json_schema"):
            if key == operand and getattr(self, key) is None:
                raise ValueError(f"{self.kind} needs `{key}`")
            if key != operand and key in self.model_fields_set:
                raise ValueError(f"{self.kind} does not use `{key}`; remove it")
        return self

    @model_validator(mode="after")
    def _can_go_either_way(self) -> Self:
        if self.value == "" and self.kind != "equals":
            raise ValueError(f"{self.kind} with an empty `value` checks nothing")
        if self.kind in ("regex", "not_regex") and self.value:
            reject_match_all(self.value)
        return self


class LabelledAssertion(Assertion):
    """One read from a format that describes its checks in words."""

    label: str = ""


class _Checks(UserModel):
    @model_validator(mode="after")
    def _no_blank_key(self) -> Self:
        """A key left without a value would drop its check in silence."""
        for key in self.model_fields_set:
            if getattr(self, key) is None:
                raise ValueError(f"`{key}` has no value; give one or remove the key")
        return self


class CallArgs(_Checks):
    tool: NonBlank
    contains: JsonObject | None = None
    equals: JsonObject | None = None
    every: Flag = False

    @model_validator(mode="after")
    def _one_expectation(self) -> Self:
        if (self.contains is None) == (self.equals is None):
            raise ValueError("give exactly one of `contains` and `equals`")
        if self.contains == {}:
            raise ValueError("an empty `contains` matches any call; use `called` for that")
        return self


class Trajectory(_Checks):
    called: list[NonBlank] = Field(default_factory=list)
    forbidden: list[NonBlank] = Field(default_factory=list)
    order: list[NonBlank] = Field(default_factory=list)
    max_calls: Count | None = None
    skill_triggered: Flag | None = None
    skills_loaded: list[NonBlank] = Field(default_factory=list)
    skills_not_loaded: list[NonBlank] = Field(default_factory=list)
    call_args: list[CallArgs] = Field(default_factory=list)

    @property
    def tool_names(self) -> list[str]:
        names = [*self.called, *self.forbidden, *self.order, *(c.tool for c in self.call_args)]
        return list(dict.fromkeys(names))

    @property
    def has_checks(self) -> bool:
        named = self.tool_names or self.skills_loaded or self.skills_not_loaded
        return bool(named) or (self.max_calls, self.skill_triggered) != (None, None)


class Budget(_Checks):
    max_tokens: Count | None = None
    max_cost_usd: Amount | None = None
    max_latency_ms: Amount | None = None

    @property
    def has_checks(self) -> bool:
        return bool(self.model_fields_set)


class GlobArtifact(UserModel):
    glob: Globs


Artifact = Annotated[
    Annotated[SafePath, Tag("<path>")] | Annotated[GlobArtifact, Tag("<glob>")],
    Discriminator(lambda entry: "<glob>" if isinstance(entry, dict | GlobArtifact) else "<path>"),
]


def artifact_label(artifact: str | GlobArtifact) -> str:
    return artifact if isinstance(artifact, str) else glob_label(artifact.glob)


class JudgeSpec(UserModel):
    rubric: Annotated[list[NonBlank], Field(min_length=1)]
    expected: str = ""
    include: list[Literal["tools", "files"]] = Field(default_factory=list)
    artifacts: list[Artifact] = Field(default_factory=list)

    @model_validator(mode="after")
    def _labels_are_unambiguous(self) -> Self:
        globs = {artifact_label(a) for a in self.artifacts if not isinstance(a, str)}
        for artifact in self.artifacts:
            if isinstance(artifact, str) and artifact in globs:
                raise ValueError(f"{artifact!r} is both a path and a glob in `artifacts`")
        return self

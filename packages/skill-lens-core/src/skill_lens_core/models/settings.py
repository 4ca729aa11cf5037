"""Everything that configures a run, in groups. The TOML and the keywords have them side by side."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, Strict, StrictBool

from skill_lens_core.models.fields import Amount, Count, NonBlank, UserModel, either
from skill_lens_core.models.setting_types import (
    Duration,
    Endpoint,
    EndpointHost,
    Fraction,
    HostEntry,
    Interpreters,
    Names,
    PathText,
    Positive,
    ReasoningEffort,
    SandboxMode,
    ServiceTier,
    ShardName,
    Size,
    TargetName,
    Temperature,
)

DEFAULT_STORE = ".skill-lens"
DEFAULT_MODEL = "openai:gpt-6-luna"
_WEEK_SECONDS = 7 * 86_400


class Price(UserModel):
    """US dollars per million tokens. Cache tokens cost the same as input unless priced."""

    input: Amount
    output: Amount
    cache_read: Amount | None = None
    cache_write: Amount | None = None
    cache_write_1h: Amount | None = None
    """Twice `input` unless priced."""
    web_search: Amount = 0.01
    """US dollars for each search that the provider runs."""


class ModelSettings(UserModel):
    """Which model a runner calls, and how."""

    model: str = DEFAULT_MODEL
    base_url: Endpoint = ""
    temperature: Temperature = 0.0
    max_output_tokens: Size | None = None
    prices: dict[str, Price] = Field(default_factory=dict)
    reasoning_effort: ReasoningEffort = ""
    service_tier: ServiceTier = ""


class TargetSettings(UserModel):
    """The table `[targets.NAME]`. A key that it leaves out has the run's value."""

    runner: NonBlank
    model: NonBlank | None = None
    base_url: Endpoint | None = None
    temperature: Temperature | None = None
    max_output_tokens: Size | None = None
    prices: dict[str, Price] | None = None
    reasoning_effort: ReasoningEffort | None = None
    service_tier: ServiceTier | None = None

    @property
    def own(self) -> dict[str, Any]:
        """The model settings that the table sets."""
        return {key: value for key, value in self if key != "runner" and value is not None}


class RunnerSettings(UserModel):
    """Which runners there are, and how far their agents may go."""

    default_runner: Annotated[Names, Field(min_length=1)] | None = None
    max_requests: Size = 50
    decision_turns: Size = 4
    product_sandbox: SandboxMode = "required"
    runners: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """One table for each runner, which that runner validates."""
    targets: dict[TargetName, TargetSettings] = Field(default_factory=dict)
    """Runners with their own model settings, under names that `default_runner` can give."""


class RequestSettings(UserModel):
    """How model requests are paced, retried and paid for."""

    request_timeout_seconds: Positive = 600.0
    retries: Count = 2
    retry_backoff_seconds: Amount = 1.0
    concurrency: Annotated[Size | Literal["auto"], either('"auto" or a number from 1 up')] = "auto"
    max_spend_usd: Positive | None = None
    key_variables: dict[EndpointHost, str] = Field(default_factory=dict)
    """The environment variable that holds each host's key. With "" there, it gets no key."""


def _odd(votes: int) -> int:
    if votes % 2 == 0:
        raise ValueError("must be odd, so that there is always a majority")
    return votes


class GradingSettings(UserModel):
    """Who grades, besides the built-in checks."""

    judge: NonBlank | None = None
    judge_model: str = ""
    judge_base_url: Endpoint = ""
    judge_temperature: Temperature = 0.0
    judge_votes: Annotated[Size, Field(le=9), AfterValidator(_odd)] = 1
    judge_part_characters: Annotated[Size, Field(ge=2_000)] = 200_000
    evaluators: Names = Field(default_factory=list)


class GateSettings(UserModel):
    """What is compared, and what it takes to pass."""

    min_pass_rate: Fraction = 1.0
    fail_on_error: StrictBool = True
    per_skill_min: dict[str, Fraction] = Field(default_factory=dict)
    baseline: Literal["", "none", "previous"] = ""
    baseline_ref: str = ""
    baseline_model: str = ""
    """A model, or the name of a target, that plays the baseline with today's skills."""
    repeat: Size = 1
    min_delta: Annotated[float, Strict(), Field(ge=-1, le=1)] | None = None
    delta_metric: Literal["pass_rate", "score"] = "pass_rate"
    alpha: Annotated[float, Strict(), Field(gt=0, le=0.5)] = 0.05
    max_extra_runs: Count | None = None
    """Unset, it is twice the planned runs, and at least 120."""
    blame: StrictBool = True
    """Find the lines that cause a confirmed regression."""
    min_coverage: Fraction = 0.0
    """For `coverage`: the least share of each skill that must be guarded."""

    @property
    def baseline_kind(self) -> str:
        if self.baseline_model:
            return "model"
        return "previous" if self.baseline_ref else self.baseline

    @property
    def gates_a_change(self) -> bool:
        """Whether the run asks that a change made nothing worse, as on a pull request."""
        return bool(self.baseline_ref) and self.min_delta is not None and self.min_delta <= 0


class SuiteSettings(UserModel):
    """Which skill a suite is for, where the suite does not say."""

    suites: dict[NonBlank, str] = Field(default_factory=dict)
    """A file or folder of suites, and its skill's directory. With "" there, it is not read."""


class OutputSettings(UserModel):
    """What is kept of a run, and for how long."""

    store: PathText = DEFAULT_STORE
    """Relative to the config file. Empty for none."""
    max_age: Duration = _WEEK_SECONDS
    keep_workspace: StrictBool = False
    full_output: StrictBool = False


class WorkspaceSettings(UserModel):
    """What an agent may do in a case's workspace."""

    max_file_bytes: Size = 1_000_000
    max_files: Size = 200
    max_total_bytes: Size = 5_000_000
    allow_scripts: StrictBool = False


class ScriptSettings(UserModel):
    """How a skill's scripts and its checks' code are run."""

    script_sandbox: SandboxMode = "required"
    script_timeout_seconds: Positive = 30.0
    max_script_output_bytes: Size = 20_000
    script_interpreters: Interpreters = Field(
        default_factory=lambda: {"py": ["python3"], "sh": ["bash"]}
    )


class EnvironmentSettings(UserModel):
    """How a case's setup, shell and command checks are run."""

    allow_shell: StrictBool = True
    allow_images: StrictBool = False
    setup_hosts: list[HostEntry] = Field(default_factory=list)
    setup_timeout_seconds: Positive = 600.0
    command_timeout_seconds: Positive = 300.0
    max_disk_bytes: Size = 5_000_000_000
    max_memory_bytes: Size = 4_000_000_000
    max_processes: Size = 512
    overlay: StrictBool = True


class SelectionSettings(UserModel):
    """Which cases one run plays. Only a command line or a library call can say."""

    evals: Path | None = None
    tags: Names = Field(default_factory=list)
    case: str | None = None
    only: list[str] = Field(default_factory=list)
    """Whole cases, each as `SKILL::CASE`."""
    failed: StrictBool = False
    """Play only the cases that did not pass when they last ran."""
    route: StrictBool = False
    """Offer all the skills together, and play only their trigger cases."""
    coverage: StrictBool = False
    """Find which passages of each skill its cases guard. Nothing is compared with a baseline."""
    changed_since: NonBlank | None = None
    pr: StrictBool = False
    """Gate a pull request: play only what differs from its base, and compare the two."""
    accept: Names = Field(default_factory=list)
    """Skills and cases, each as `SKILL` or `SKILL::CASE`, whose failures do not fail the gate."""
    tasks: list[NonBlank] = Field(default_factory=list)
    """Prompts to run under the shipped checks alone, in place of the cases."""


class InvocationSettings(UserModel):
    """Where and how one run is made. Only a command line or a library call can say."""

    models: Names = Field(default_factory=list)
    """Every model, if `model` was given several. `model` is then the first."""
    shard: ShardName | None = None
    """As `I/N`: run one part of the plan, for `merge` to join."""
    cluster: NonBlank | None = None
    """A Dask scheduler's address, or `local`."""
    fresh: StrictBool = False
    dry_run: StrictBool = False
    report_paths: list[Path] = Field(default_factory=list)
    """Where reports will be written, so that no agent is handed one."""
    config_path: Path | None = None
    config_is_the_nearest: StrictBool = False
    """No config file was named, so a base commit's own is looked for in the same way."""
    overridden: frozenset[str] = frozenset()
    """The keys that a flag or an argument set, over the config file."""


class Config(
    EnvironmentSettings,
    ScriptSettings,
    WorkspaceSettings,
    OutputSettings,
    SuiteSettings,
    GateSettings,
    GradingSettings,
    RequestSettings,
    RunnerSettings,
    ModelSettings,
):
    """The keys of `skill-lens.toml`."""


class Settings(InvocationSettings, SelectionSettings, Config):
    """The config, plus what only a command line or a library call can say."""

    @property
    def store_directory(self) -> Path | None:
        if not self.store:
            return None
        if self.config_path is None or "store" in self.overridden:
            return Path(self.store)
        return self.config_path.parent / self.store

"""Everything that configures a run."""

import re
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
    Strict,
    StrictBool,
)

from skill_lens_core.models.fields import Amount, Count, NonBlank, UserModel, either

DEFAULT_STORE = ".skill-lens"
DEFAULT_MODEL = "openai:gpt-6-luna"


def _endpoint(url: str) -> str:
    if not url:
        return url
    # The URL stays out of these messages, since it may hold a secret.
    try:
        parts = urlsplit(url.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise ValueError("must be an http(s) URL with a host, such as http://localhost:8080/v1")
    if "@" in parts.netloc:
        raise ValueError("must not hold a user or password; put the key in the environment")
    return url.strip()


def _path_text(path: Any) -> Any:
    return str(path) if isinstance(path, Path) else path


def _no_repeats(names: list[str]) -> list[str]:
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"{name!r} is named twice")
    return names


def _by_extension(interpreters: dict[str, list[str]]) -> dict[str, list[str]]:
    return {key.lower().lstrip("."): argv for key, argv in interpreters.items()}


_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


def _seconds(age: Any) -> float:
    if isinstance(age, timedelta):
        return age.total_seconds()
    if found := re.fullmatch(
        r"(\d+(?:\.\d+)?) *(s|m|h|d)(?:econd|inute|our|ay)?s?", str(age).strip()
    ):
        return float(found[1]) * _SECONDS[found[2]]
    raise ValueError(f'must be a number and a unit, such as "7d", "12h" or "30m", not {age!r}')


def _shard(text: Any) -> str:
    found = re.fullmatch(r"\s*(\d{1,4})\s*/\s*(\d{1,4})\s*", str(text))
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise ValueError(f"must be I/N, as in 2/4, with 1 <= I <= N <= 9999, not {text!r}")
    return f"{int(found[1])}/{int(found[2])}"


Duration = Annotated[float, PlainValidator(_seconds, json_schema_input_type=str)]
Fraction = Annotated[float, Strict(), Field(ge=0, le=1)]
Positive = Annotated[float, Strict(), Field(gt=0)]
Size = Annotated[int, Strict(), Field(gt=0)]
Endpoint = Annotated[str, AfterValidator(_endpoint)]
Temperature = Annotated[Amount | Literal["unset"], either('a number from 0 up, or "unset"')]
SandboxMode = Literal["required", "auto", "off"]
Names = Annotated[
    list[NonBlank],
    BeforeValidator(
        lambda names: [names] if isinstance(names, str) else names,
        json_schema_input_type=str | list[str],
    ),
    AfterValidator(_no_repeats),
]
Argv = Annotated[list[NonBlank], Field(min_length=1)]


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


class Config(UserModel):
    """The keys of `skill-lens.toml`."""

    default_runner: Annotated[Names, Field(min_length=1)] | None = None
    model: str = DEFAULT_MODEL
    base_url: Endpoint = ""
    temperature: Temperature = 0.0
    max_output_tokens: Size | None = None
    max_requests: Size = 50
    decision_turns: Size = 4
    request_timeout_seconds: Positive = 600.0
    retries: Count = 2
    retry_backoff_seconds: Amount = 1.0
    prices: dict[str, Price] = Field(default_factory=dict)

    judge: NonBlank | None = None
    judge_model: str = ""
    judge_base_url: Endpoint = ""
    judge_temperature: Temperature = 0.0
    evaluators: Names = Field(default_factory=list)

    min_pass_rate: Fraction = 1.0
    fail_on_error: StrictBool = True
    per_skill_min: dict[str, Fraction] = Field(default_factory=dict)
    baseline: Literal["", "none", "previous"] = ""
    baseline_ref: str = ""
    repeat: Size = 1
    min_delta: Annotated[float, Strict(), Field(ge=-1, le=1)] | None = None
    alpha: Annotated[float, Strict(), Field(gt=0, le=0.5)] = 0.05
    max_extra_runs: Count | None = None
    """Unset, it is twice the planned runs, and at least 120."""
    concurrency: Annotated[Size | Literal["auto"], either('"auto" or a number from 1 up')] = "auto"
    max_spend_usd: Positive | None = None

    store: Annotated[str, BeforeValidator(_path_text)] = DEFAULT_STORE
    """Relative to the config file. Empty for none."""
    max_age: Duration = 7 * _SECONDS["d"]

    keep_workspace: StrictBool = False
    full_output: StrictBool = False
    max_file_bytes: Size = 1_000_000
    max_files: Size = 200
    max_total_bytes: Size = 5_000_000

    allow_scripts: StrictBool = False
    script_sandbox: SandboxMode = "required"
    script_timeout_seconds: Positive = 30.0
    max_script_output_bytes: Size = 20_000
    script_interpreters: Annotated[dict[str, Argv], AfterValidator(_by_extension)] = Field(
        default_factory=lambda: {"py": ["python3"], "sh": ["bash"]}
    )

    product_sandbox: SandboxMode = "required"
    runners: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """One table for each runner, which that runner validates."""


class Settings(Config):
    """The config, plus what only a command line or a library call can say."""

    evals: Path | None = None
    tags: Names = Field(default_factory=list)
    case: str | None = None
    only: list[str] = Field(default_factory=list)
    """Whole cases, each as `SKILL::CASE`."""
    route: StrictBool = False
    """Offer all the skills together, and play only their trigger cases."""
    shard: Annotated[str, BeforeValidator(_shard)] | None = None
    """As `I/N`: run one part of the plan, for `merge` to join."""
    cluster: NonBlank | None = None
    """A Dask scheduler's address, or `local`."""
    fresh: StrictBool = False
    dry_run: StrictBool = False
    changed_since: NonBlank | None = None
    tasks: list[NonBlank] = Field(default_factory=list)
    """Prompts to run under the shipped checks alone, in place of the cases."""
    report_paths: list[Path] = Field(default_factory=list)
    """Where reports will be written, so that no agent is handed one."""
    config_path: Path | None = None
    overridden: frozenset[str] = frozenset()
    """The keys that a flag or an argument set, over the config file."""

    @property
    def baseline_kind(self) -> str:
        return "previous" if self.baseline_ref else self.baseline

    @property
    def store_directory(self) -> Path | None:
        if not self.store:
            return None
        if self.config_path is None or "store" in self.overridden:
            return Path(self.store)
        return self.config_path.parent / self.store

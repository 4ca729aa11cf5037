"""Which settings a shard's report carries to the merge."""

from typing import Any

from skill_lens_core.models.settings import Settings
from skill_lens_core.secrets import without_secrets

SAFE_FLAGS = frozenset(
    {"evals", "tags", "case", "only", "tasks", "route", "changed_since", "repeat"}
    | {"default_runner", "model", "judge", "judge_model", "baseline", "baseline_ref"}
    | {"min_pass_rate", "min_delta", "alpha", "max_extra_runs", "max_spend_usd"}
    | {"fail_on_error", "per_skill_min", "temperature", "judge_temperature", "max_output_tokens"}
    | {"max_requests", "decision_turns", "request_timeout_seconds", "retries"}
    | {"retry_backoff_seconds", "delta_metric", "blame", "pr", "accept"}
    | {"baseline_model", "reasoning_effort", "service_tier"}
)
"""The settings that a merge may take from a shard's report.

Any other may say where a key goes or what may run, which no downloaded file may decide.
"""
FREE_TO_DIFFER = {
    *("concurrency", "store", "max_age", "fresh", "keep_workspace", "full_output", "dry_run"),
    *("shard", "cluster", "report_paths", "config_path", "overridden", "blame"),
    *("config_is_the_nearest", "accept"),
    # These are compared by what they lead to.
    *("evals", "default_runner", "judge", "evaluators"),
}
"""The settings whose values need not be equal in all the shards of a run."""
CARRIED_FLAGS = SAFE_FLAGS | (Settings.model_fields.keys() - FREE_TO_DIFFER)
"""The settings that a shard's report records, if a flag set them."""


def flags_of(settings: Settings) -> dict[str, Any]:
    """The flags to record in a shard's report, so that nobody has to repeat them to `merge`."""
    flags = settings.model_dump(mode="json", include=set(settings.overridden & CARRIED_FLAGS))
    if settings.models:
        flags["model"] = settings.models
    for name in flags.keys() - SAFE_FLAGS:
        flags[name] = json_without_secrets(flags[name])
    return flags


def json_without_secrets(value: Any) -> Any:
    """Apply `without_secrets` to every string of a JSON value."""
    if isinstance(value, dict):
        return {key: json_without_secrets(item) for key, item in value.items()}
    if isinstance(value, list):
        return [json_without_secrets(item) for item in value]
    return without_secrets(value) if isinstance(value, str) else value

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
    | {"retry_backoff_seconds"}
)
"""Any other may say where a key goes or what may run, which no downloaded file may decide."""
FREE_TO_DIFFER = {
    *("concurrency", "store", "max_age", "fresh", "keep_workspace", "full_output", "dry_run"),
    *("shard", "cluster", "report_paths", "config_path", "overridden"),
    # These are compared by what they lead to.
    *("evals", "default_runner", "judge", "evaluators"),
}
CARRIED_FLAGS = SAFE_FLAGS | (Settings.model_fields.keys() - FREE_TO_DIFFER)


def flags_of(settings: Settings) -> dict[str, Any]:
    """Those that `merge` takes over, so that nobody has to repeat them."""
    flags = settings.model_dump(mode="json", include=set(settings.overridden & CARRIED_FLAGS))
    return {k: v if k in SAFE_FLAGS else json_without_secrets(v) for k, v in flags.items()}


def json_without_secrets(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: json_without_secrets(item) for key, item in value.items()}
    if isinstance(value, list):
        return [json_without_secrets(item) for item in value]
    return without_secrets(value) if isinstance(value, str) else value

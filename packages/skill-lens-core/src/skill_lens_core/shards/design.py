"""What the shards of one run must have in common, as digests that name no machine."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from skill_lens_core.cache.keys import Keys, code_digest, digest_of
from skill_lens_core.models.results import CANDIDATE
from skill_lens_core.models.settings import Settings
from skill_lens_core.planning.plan import Plan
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
_FREE_TO_DIFFER = {
    *("concurrency", "store", "max_age", "fresh", "keep_workspace", "full_output", "dry_run"),
    *("shard", "cluster", "report_paths", "config_path", "overridden"),
    # These are compared by what they lead to.
    *("evals", "default_runner", "judge", "evaluators"),
}
CARRIED_FLAGS = SAFE_FLAGS | (Settings.model_fields.keys() - _FREE_TO_DIFFER)


def flags_of(settings: Settings) -> dict[str, Any]:
    """Those that `merge` takes over, so that nobody has to repeat them."""
    flags = settings.model_dump(mode="json", include=set(settings.overridden & CARRIED_FLAGS))
    return {k: v if k in SAFE_FLAGS else _without_secrets(v) for k, v in flags.items()}


def _without_secrets(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_secrets(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_secrets(item) for item in value]
    return without_secrets(value) if isinstance(value, str) else value


def design_of(plan: Plan) -> dict[str, str]:
    """A digest of each thing that shapes the plan, by a name that a person can read."""
    participants = plan.participants
    values = plan.settings.model_dump(mode="json", exclude=_FREE_TO_DIFFER)
    graders = [one and one.name for one in (participants.judge, *participants.evaluators)]
    return {
        "the version of skill-lens": code_digest(),
        "the runners": digest_of(list(participants.targets)),
        "the judge or the evaluators": digest_of(graders),
        **{f"the setting {name}": _setting(value) for name, value in values.items()},
        **_contents(plan),
    }


def differences(ours: Mapping[str, str], theirs: Mapping[str, str]) -> Iterator[str]:
    return (name for name in {**ours, **theirs} if ours.get(name) != theirs.get(name))


def _setting(value: Any) -> str:
    return digest_of(json.dumps(_without_secrets(value), sort_keys=True))


def _contents(plan: Plan) -> dict[str, str]:
    keys = Keys(plan.loaded.suites, plan.loaded.private_files, plan.settings, judge=None)
    parts: defaultdict[str, dict[object, None]] = defaultdict(dict)
    for item in plan.items:
        label, arm = item.id.skill_name, item.id.arm
        name = f"the skill {label}" if arm == CANDIDATE else f"the {arm} of {label}"
        parts[name][keys.skills(item)] = None
        if arm == CANDIDATE:
            parts[f"the cases of {label}"][item.case.name, keys.asked(item.case)] = None
    return {name: digest_of(*distinct) for name, distinct in parts.items()}

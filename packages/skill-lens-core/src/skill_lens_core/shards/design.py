"""What the shards of one run must have in common, as digests that name no machine."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from skill_lens_core.engine.cast import Cast
from skill_lens_core.engine.keys import Keys, agent_digest, digest_of
from skill_lens_core.engine.prepare import Prepared
from skill_lens_core.models.settings import Settings
from skill_lens_core.text import without_secrets

RISKY_FLAGS = frozenset({"base_url", "allow_scripts", "product_sandbox"})
"""These say where a key goes and what may run, which no downloaded file may decide."""
CARRIED_FLAGS = RISKY_FLAGS | {
    *("evals", "tags", "case", "only", "tasks", "route", "changed_since", "repeat"),
    *("default_runner", "model", "judge", "judge_model", "baseline", "baseline_ref"),
    *("min_pass_rate", "min_delta", "alpha", "max_extra_runs", "max_spend_usd"),
}
_FREE_TO_DIFFER = {
    *("concurrency", "store", "max_age", "fresh", "keep_workspace", "full_output", "dry_run"),
    *("shard", "cluster", "report_paths", "config_path", "overridden"),
    # These are compared by what they lead to.
    *("evals", "default_runner", "judge", "evaluators"),
}


def flags_of(settings: Settings) -> dict[str, Any]:
    """Those that `merge` takes over, so that nobody has to repeat them."""
    flags = settings.model_dump(mode="json", include=set(settings.overridden & CARRIED_FLAGS))
    return {k: without_secrets(v) if k == "base_url" else v for k, v in flags.items()}


def design_of(prepared: Prepared, settings: Settings, cast: Cast) -> dict[str, str]:
    """Each key names a thing for a person."""
    values = settings.model_dump(mode="json", exclude=_FREE_TO_DIFFER)
    graders = [getattr(one, "name", None) for one in (cast.judge, *cast.extra_evaluators)]
    return {
        "the version of skill-lens": agent_digest(None),
        "the runners": digest_of(list(cast.runners)),
        "the judge or the evaluators": digest_of(graders),
        **{f"the setting {name}": _setting(value) for name, value in values.items()},
        **_contents(prepared, settings),
    }


def differences(ours: Mapping[str, str], theirs: Mapping[str, str]) -> Iterator[str]:
    return (name for name in {**ours, **theirs} if ours.get(name) != theirs.get(name))


def _setting(value: Any) -> str:
    return digest_of(without_secrets(json.dumps(value, sort_keys=True)))


def _contents(prepared: Prepared, settings: Settings) -> dict[str, str]:
    keys = Keys(prepared.loaded.suites, prepared.loaded.private_files, settings, judge=None)
    parts: defaultdict[str, dict[object, None]] = defaultdict(dict)
    for item in prepared.plan.items:
        label, arm = item.id.skill_name, item.id.arm
        parts[f"the {'skill' if arm == 'candidate' else 'baseline of'} {label}"][
            keys.skills(item)
        ] = None
        if arm == "candidate":
            parts[f"the cases of {label}"][item.case.name, keys.asked(item.case)] = None
    return {name: digest_of(*distinct) for name, distinct in parts.items()}

"""What the shards of one run must have in common, as digests that name no machine."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from skill_lens_core.cache.keys import StoreKeys, code_digest, digest_of
from skill_lens_core.models.results import CANDIDATE
from skill_lens_core.planning.plan import Plan
from skill_lens_core.shards.flags import FREE_TO_DIFFER, json_without_secrets


def design_of(plan: Plan) -> dict[str, str]:
    """A digest of each thing that shapes the plan, by a name that a person can read."""
    participants = plan.participants
    values = plan.settings.model_dump(mode="json", exclude=FREE_TO_DIFFER)
    graders = [
        grader.name if grader else None for grader in (participants.judge, *participants.evaluators)
    ]
    return {
        "the version of skill-lens": code_digest(),
        "the runners": digest_of(list(participants.targets)),
        "the judge or the evaluators": digest_of(graders),
        **{f"the setting {name}": _setting_digest(value) for name, value in values.items()},
        **_content_digests(plan),
    }


def differences(ours: Mapping[str, str], theirs: Mapping[str, str]) -> Iterator[str]:
    """The names whose digests differ, or that only one side has."""
    return (name for name in {**ours, **theirs} if ours.get(name) != theirs.get(name))


def _setting_digest(value: Any) -> str:
    return digest_of(json.dumps(json_without_secrets(value), sort_keys=True))


def _content_digests(plan: Plan) -> dict[str, str]:
    """A digest of each version of each skill, and of each skill's cases."""
    keys = StoreKeys(plan.loaded.suites, plan.loaded.private_files, plan.settings, judge=None)
    # Each inner dict is an ordered set.
    contents: defaultdict[str, dict[object, None]] = defaultdict(dict)
    for item in plan.items:
        label, arm = item.id.skill_name, item.id.arm
        name = f"the skill {label}" if arm == CANDIDATE else f"the {arm} of {label}"
        contents[name][keys.skills(item)] = None
        if arm == CANDIDATE:
            contents[f"the cases of {label}"][item.case.name, keys.asked(item.case)] = None
    return {name: digest_of(*distinct) for name, distinct in contents.items()}

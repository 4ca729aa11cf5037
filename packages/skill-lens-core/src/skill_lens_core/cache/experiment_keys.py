"""What an experiment's runs are stored under.

The same command replays them, so it cannot be repeated until it passes. Any choice that a person
could make after reading them (which cases, which checks, which versions) leads to new runs. Reusing
the runs that drew attention to a case would bias the test of that case.
"""

from collections import defaultdict

from skill_lens_core.cache.keys import StoreKeys, digest_of
from skill_lens_core.planning.plan import Plan


def experiment_keys(plan: Plan, keys: StoreKeys, judge: str | None) -> dict[tuple[str, str], str]:
    """A digest for each skill and target. An edit to one skill leaves the others' as they are."""
    evaluators = [evaluator.name for evaluator in plan.participants.evaluators]
    question = digest_of(sorted(plan.compared_skills), judge, evaluators)
    designs = defaultdict(list)
    for item in plan.items:
        design = [item.id, keys.skills(item), keys.asked(item.case)]
        designs[item.id.skill_name, item.id.runner].append(design)
    return {group: digest_of(question, design) for group, design in designs.items()}

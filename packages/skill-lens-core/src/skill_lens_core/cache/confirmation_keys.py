"""What a confirmation run is stored under.

The same command replays its confirmation runs, so it cannot be repeated until it passes. Any choice
that a person could make after reading them (which cases, which checks, which versions) leads to new
ones, so that none of them becomes evidence for a question that it suggested.
"""

from collections import defaultdict
from collections.abc import Sequence

from skill_lens_core.cache.keys import digest_of
from skill_lens_core.cache.result_cache import ResultCache
from skill_lens_core.planning.participants import Participants
from skill_lens_core.planning.plan import WorkItem


def purposes(
    items: Sequence[WorkItem], cast: Participants, memory: ResultCache
) -> dict[tuple[str, str], str]:
    """For each skill and runner. An edit to one skill leaves the runs of the others as they are."""
    compared = {(item.id.skill_name, item.id.runner) for item in items if item.id.arm == "baseline"}
    graders = memory.judge, [evaluator.name for evaluator in cast.extra_evaluators]
    run = digest_of(sorted(compared), graders)
    designs = defaultdict(list)
    for item in items:
        if (group := (item.id.skill_name, item.id.runner)) in compared:
            designs[group].append([item.id, memory.keys.skills(item), memory.keys.asked(item.case)])
    return {group: f"confirm {digest_of(run, design)}" for group, design in designs.items()}

"""A merge: the whole run, planned again, with the shards' outcomes as results that are known."""

from collections.abc import Iterator, Sequence

from skill_lens_core.cache.agent_keys import AgentKeys
from skill_lens_core.errors import Problem, Problems
from skill_lens_core.execution.produced import FileContentQuota
from skill_lens_core.execution.results import KnownResults
from skill_lens_core.models.report import ScriptStatus
from skill_lens_core.models.results import ItemId
from skill_lens_core.planning.plan import Plan
from skill_lens_core.shards.design import design_of, differences
from skill_lens_core.shards.reading import ShardReport, differing_agents
from skill_lens_core.shards.split import assign_shards


def known_results(plan: Plan, shards: Sequence[ShardReport]) -> KnownResults:
    """What the shards did. Raises UserError unless they are the parts of this very plan."""
    if not shards:
        return KnownResults()
    differing = list(differences(design_of(plan), shards[0].shard.design))
    fix = "merge in a checkout of the same commit, with the same config"
    Problems(shards[0].unlike("this run", differing, fix)).raise_any()
    Problems(_incomplete(plan, shards)).raise_any()

    reports = [shard.report for shard in shards]
    by_id = {outcome.item_id: outcome for report in reports for outcome in report.outcomes}
    # Each shard had a whole report's room for file contents, and together they have one.
    file_quota = FileContentQuota()
    planned = (item.id for item in plan.items if item.id in by_id)
    ceilings = (report.spend_ceiling for report in reports if report.spend_ceiling)
    return KnownResults(
        outcomes={item_id: file_quota.fit(by_id[item_id]) for item_id in planned},
        spent_usd=sum(report.reuse.spent_usd for report in reports),
        unpriced=next((ceiling.unpriced for ceiling in ceilings if ceiling.unpriced), ""),
        cases=[case for report in reports for case in report.cases],
        safe_diffs=set.intersection(*(set(report.skill_diffs) for report in reports)),
        scripts=ScriptStatus.weakest(report.scripts for report in reports),
        products=[product for report in reports for product in report.products],
        grades_reused=sum(report.reuse.grades_reused for report in reports),
    )


def require_the_same_agents(agents: AgentKeys, shards: Sequence[ShardReport]) -> None:
    """Raises UserError if the merge's own runs would be made by other agents than a shard's."""
    problems = Problems()
    for shard in shards:
        differing = differing_agents(agents.described(), shard.shard.agents)
        problems += shard.unlike("this run", differing, "confirming needs the same one")
    problems.raise_any()


def _incomplete(plan: Plan, shards: Sequence[ShardReport]) -> Iterator[Problem]:
    owner = assign_shards(plan, len(shards))
    due: list[list[ItemId]] = [[] for _ in shards]
    for item in plan.items:
        due[owner[item.id.skill_name, item.id.case_name] - 1].append(item.id)
    for shard, own in zip(shards, due, strict=True):
        held = [*(outcome.item_id for outcome in shard.report.outcomes), *shard.report.not_run]
        if len(held) != len(own) or set(held) != set(own):
            yield shard.problem("does not hold the runs that fall to it; run it again")

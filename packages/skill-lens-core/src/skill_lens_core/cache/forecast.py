"""What a plan will run, why, and about what it will cost."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from skill_lens_core.cache.keys import PARTS
from skill_lens_core.cache.result_cache import ResultCache
from skill_lens_core.planning.plan import Plan, WorkItem
from skill_lens_core.plugin.registration import Plugin
from skill_lens_core.store.store import Store
from skill_lens_core.text import count

# For a first guess, with no earlier cost to go by.
_CHARACTERS_BESIDE_THE_PROMPT = 1_500
_REQUESTS_WITH_TOOLS = 3
_SKILLS_NAMED = 5


@dataclass(frozen=True, slots=True)
class Forecast:
    plan: Plan
    cache: ResultCache
    to_run: list[WorkItem]
    """The items that are neither in the store nor blocked."""
    reasons: Counter[str]
    reused: int
    blocked: int

    @property
    def targets(self) -> list[str]:
        return list(dict.fromkeys(self.plan.target_of(item).name for item in self.to_run))

    @property
    def needs_a_judge(self) -> bool:
        return any(item.case.needs_a_judge for item in self.to_run)

    def lines(self) -> Iterator[str]:
        if self.reused or self.blocked:
            counts = {"from the store": self.reused, "blocked": self.blocked}
            yield ", ".join(f"{n:,} {what}" for what, n in counts.items() if n)
        if not self.to_run:
            has_rubrics = self.plan.selection.needs_a_judge
            yield "nothing to run" + (
                ", though a changed rubric is graded again" if has_rubrics else ""
            )
            return
        why = ", ".join(f"{n:,} {reason}" for reason, n in self.reasons.most_common())
        cost = cost_in_words(self.to_run, self.plan, self.cache)
        yield f"{len(self.to_run):,} to run ({why}), {cost}"
        if self.reused:
            skills = list(dict.fromkeys(item.id.skill_name for item in self.to_run))
            others = len(skills) - _SKILLS_NAMED
            more = f" and {count(others, 'other')}" if others > 0 else ""
            yield f"in {', '.join(skills[:_SKILLS_NAMED])}{more}"


def cost_in_words(items: Sequence[WorkItem], plan: Plan, cache: ResultCache) -> str:
    """About what it costs to play and grade these items."""
    participants, agents = plan.participants, cache.agents
    graded = [item for item in items if item.case.needs_a_judge]
    costs = [_cost(participants.judge, agents.judge, graded, cache.store, grading=True)]
    for name, target in participants.every_target.items():
        own = [item for item in items if plan.target_of(item) is target]
        costs.append(_cost(target.runner, agents.targets.get(name), own, cache.store))
    return estimate_in_words(costs)


def estimate_in_words(costs: Sequence[float | None]) -> str:
    """Their sum. None stands for a cost that is unknown."""
    if None in costs:
        return "cost unknown"
    total = sum(cost or 0.0 for cost in costs)
    return f"about ${total:,.2f}" if total >= 0.005 else "under $0.01"


def _cost(
    payer: Plugin | None,
    agent: str | None,
    items: list[WorkItem],
    store: Store | None,
    *,
    grading: bool = False,
) -> float | None:
    """From the mean of the agent's stored costs or, with none, from the prompts' length."""
    if not items or payer is None or payer.capabilities.scripted:
        return 0.0
    if store and agent and (mean := store.mean_cost(agent, of_grades=grading)):
        return mean * len(items)
    requests = characters = 0
    for item in items:
        own_requests = 1 if grading else _likely_requests(item)
        instructions = "" if grading else item.skill.instructions
        requests += own_requests
        characters += own_requests * (len(item.case.prompts[0]) + len(instructions))
    each = payer.guess_cost(characters // requests + _CHARACTERS_BESIDE_THE_PROMPT)
    return None if each is None else each * requests


def forecast(items: Sequence[WorkItem], plan: Plan, cache: ResultCache) -> Forecast:
    to_run, reasons, blocked = [], Counter[str](), 0
    for item in items:
        if plan.why_blocked(item):
            blocked += 1
        elif reason := "with --fresh" if plan.settings.fresh else why_run(item, cache):
            to_run.append(item)
            reasons[reason] += 1
    return Forecast(plan, cache, to_run, reasons, len(items) - len(to_run) - blocked, blocked)


def why_run(item: WorkItem, cache: ResultCache) -> str:
    """Why the store cannot answer for this item, or ""."""
    if cache.store is None:
        return "with no store"
    if (key := cache.key(item)) is None:
        remedy = "a server must list its model at /models, and a runner needs a `fingerprint`"
        return f"never reused, as nothing identifies the agent behind {item.id.runner}: {remedy}"
    if (created := cache.store.stored_at(key)) is not None:
        return "" if created >= cache.since else "expired"
    if earlier := cache.store.last_parts(key.slot):
        for name, before, now in zip(PARTS, earlier.split(), key.parts.split(), strict=False):
            if before != now:
                return f"for a changed {name}"
    return "new"


def _likely_requests(item: WorkItem) -> int:
    has_tools = item.case.tools or item.case.workspace is not None
    return len(item.case.prompts) * (_REQUESTS_WITH_TOOLS if has_tools else 1)

"""What a plan will run, why, and about what it will cost."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from skill_lens_core.cache.keys import PARTS
from skill_lens_core.cache.result_cache import ResultCache
from skill_lens_core.planning.participants import Participants, why_blocked
from skill_lens_core.planning.plan import WorkItem
from skill_lens_core.text import count

# For a first guess, with no earlier cost to go by.
_CHARACTERS_BESIDE_THE_PROMPT = 1_500
_REQUESTS_WITH_TOOLS = 3


@dataclass(frozen=True, slots=True)
class Forecast:
    to_run: list[WorkItem]
    reasons: Counter[str]
    reused: int
    blocked: int

    def describe(self, cast: Participants, memory: ResultCache) -> Iterator[str]:
        if self.reused or self.blocked:
            counts = {"from the store": self.reused, "blocked": self.blocked}
            yield "  " + ", ".join(f"{n:,} {what}" for what, n in counts.items() if n)
        if not self.to_run:
            yield "  nothing to run, though a changed rubric is graded again"
            return
        why = ", ".join(f"{n:,} {reason}" for reason, n in self.reasons.most_common())
        yield f"  {len(self.to_run):,} to run ({why}), {self._cost(cast, memory)}"
        skills = list(dict.fromkeys(item.id.skill_name for item in self.to_run))
        if self.reused:
            more = f" and {count(len(skills) - 5, 'other')}" if skills[5:] else ""
            yield f"  in {', '.join(skills[:5])}{more}"

    def _cost(self, cast: Participants, memory: ResultCache) -> str:
        graded = [item for item in self.to_run if item.case.needs_a_judge]
        costs = [_cost(cast.judge, memory, memory.judge, graded, grading=True)]
        for name, runner in cast.runners.items():
            own = [item for item in self.to_run if item.id.runner == name]
            costs.append(_cost(runner, memory, memory.agents.get(name), own, grading=False))
        total = sum(cost or 0.0 for cost in costs)
        if None in costs:
            return "cost unknown"
        return f"about ${total:,.2f}" if total >= 0.005 else "under $0.01"


def forecast(
    items: Sequence[WorkItem], cast: Participants, memory: ResultCache, *, fresh: bool
) -> Forecast:
    to_run, reasons, blocked = [], Counter[str](), 0
    for item in items:
        if why_blocked(item, cast.runners[item.id.runner]):
            blocked += 1
        elif reason := "with --fresh" if fresh else _why_run(item, memory):
            to_run.append(item)
            reasons[reason] += 1
    return Forecast(to_run, reasons, len(items) - len(to_run) - blocked, blocked)


def _why_run(item: WorkItem, memory: ResultCache) -> str:
    if memory.store is None:
        return "with no store"
    if (key := memory.key(item)) is None:
        return f"never reused, as nothing identifies the agent behind {item.id.runner}"
    if (created := memory.store.stored_at(key)) is not None:
        return "" if created >= memory.since else "expired"
    if earlier := memory.store.last_parts(key.slot):
        for name, before, now in zip(PARTS, earlier.split(), key.parts.split(), strict=False):
            if before != now:
                return f"for a changed {name}"
    return "new"


def _cost(
    member: object, memory: ResultCache, agent: str | None, items: list[WorkItem], *, grading: bool
) -> float | None:
    if not items or getattr(member, "scripted", False):
        return 0.0
    mean = memory.store.mean_cost(agent, of_grades=grading) if memory.store and agent else None
    if mean:
        return mean * len(items)
    if not hasattr(member, "guess_cost"):
        return None
    requests = [1 if grading else _requests(item) for item in items]
    sizes = [
        len(item.case.prompts[0]) + len(item.skill.instructions) * (not grading) for item in items
    ]
    mean_size = sum(n * size for n, size in zip(requests, sizes, strict=True)) // sum(requests)
    each: float | None = member.guess_cost(mean_size + _CHARACTERS_BESIDE_THE_PROMPT)
    return None if each is None else each * sum(requests)


def _requests(item: WorkItem) -> int:
    has_tools = item.case.tools or item.case.workspace is not None
    return len(item.case.prompts) * (_REQUESTS_WITH_TOOLS if has_tools else 1)

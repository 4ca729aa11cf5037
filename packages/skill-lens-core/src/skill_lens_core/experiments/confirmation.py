"""Turns a trial's draws into work items, and their outcomes into verdicts."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import ceil, fsum

from msgspec import structs

from skill_lens_core.comparison.cases import record_of
from skill_lens_core.comparison.delta import ARMS, Pair, delta_interval, pair_up, pass_rate
from skill_lens_core.errors import Problem
from skill_lens_core.loading.config import blame_setting
from skill_lens_core.metering.spend import dollars
from skill_lens_core.models.report import Confirmation, Obstacle, SkillVerdict, Verdict
from skill_lens_core.models.results import Arm, ItemId, Outcome
from skill_lens_core.models.settings import Settings
from skill_lens_core.planning.plan import Plan, WorkItem
from skill_lens_core.stats.paired_test import PairedTest
from skill_lens_core.stats.posterior import CaseCounts
from skill_lens_core.stats.trial import Draw, Trial, fewest_pairs, pairs_to_settle

_LEAST_DEFAULT_BUDGET = 120


def extra_runs(plan: Plan, settings: Settings) -> int | None:
    """The most confirmation runs that the plan can lead to; None if it tests nothing."""
    if settings.min_delta is None or not any(item.id.arm == "baseline" for item in plan.items):
        return None
    if settings.max_extra_runs is None:
        return max(2 * len(plan.items), _LEAST_DEFAULT_BUDGET)
    return settings.max_extra_runs


def too_small(plan: Plan, settings: Settings) -> Iterator[Problem]:
    if (allowed := extra_runs(plan, settings)) is None:
        return
    compared = {(i.id.skill_name, i.id.runner) for i in plan.items if i.id.arm == "baseline"}
    if allowed < (needed := 2 * fewest_pairs(len(compared), settings.alpha)):
        message = f"{allowed} runs are too few to confirm a change at alpha {settings.alpha:g}"
        fix = f"set max_extra_runs to {needed} or more"
        blamed = "alpha" if settings.max_extra_runs is None else "max_extra_runs"
        yield blame_setting(settings, (blamed,), f"{message}; {fix}")


class Confirmer:
    """Run each `next_batch()` and `record` it, until one is empty.

    Each skill and runner is one contest. It knows nothing else of what the plan's items are.
    """

    def __init__(
        self,
        plan: Plan,
        planned: Sequence[Outcome],
        settings: Settings,
        purposes: Mapping[tuple[str, str], str],
    ) -> None:
        self._settings, self._purposes, self._repeat = settings, purposes, plan.repeat
        self._budget, self._min_delta = extra_runs(plan, settings) or 0, settings.min_delta or 0.0
        self._items = {item.id: item for item in plan.items if not item.id.repeat_index}
        self._planned = _contests(pair_up(planned, []))
        self._fresh = [[Pair(**pair.names) for pair in pairs] for pairs in self._planned]
        tallies = [[_case_counts(pair) for pair in pairs] for pairs in self._planned]
        self._trial = Trial(tallies, settings.alpha, self._budget // 2, self._min_delta)
        self._draws: list[Draw] = []
        self._batch: list[WorkItem] = []
        self._drawn: defaultdict[tuple[int, int], int] = defaultdict(int)
        self._outcomes: list[Outcome] = []
        self._not_run: list[ItemId] = []

    def next_batch(self) -> list[WorkItem]:
        self._draws = [] if self._not_run else self._trial.next_batch()
        self._batch = [item for draw in self._draws for item in self._pair_for(draw)]
        return self._batch

    def record(self, outcomes: Sequence[Outcome | None]) -> None:
        """`outcomes` is in the order of the batch, with None for each that did not finish."""
        self._outcomes += filter(None, outcomes)
        self._not_run += [i.id for i, done in zip(self._batch, outcomes, strict=True) if not done]
        for draw, new, old in zip(self._draws, outcomes[::2], outcomes[1::2], strict=True):
            # Which later pairs finished could depend on their results, so they are no evidence.
            if new is None or old is None:
                return
            fresh = self._fresh[draw.paired_test][draw.case]
            fresh.runs["candidate"].append(new)
            fresh.runs["baseline"].append(old)
            pair = old.status == "passed", new.status == "passed"
            self._trial.record(draw, None if "errored" in (new.status, old.status) else pair)

    def result(self, *, interrupted: bool) -> Confirmation:
        skills = [self._verdict(n, interrupted) for n in range(len(self._planned))]
        verdicts = {skill.verdict for skill in skills}
        costs = (
            o.cost_usd + o.retry_cost_usd + fsum(score.cost_usd for score in o.scores)
            for o in self._outcomes
        )
        return Confirmation(
            verdict=_overall("regressed" in verdicts, "improved" in verdicts),
            alpha=self._settings.alpha,
            max_extra_runs=self._budget,
            skills=skills,
            runs_to_settle=self._runs_to_settle(skills),
            outcomes=self._outcomes,
            not_run=self._not_run,
            total_tokens=sum(outcome.tokens for outcome in self._outcomes),
            total_cost_usd=dollars(fsum(costs)),
        )

    def _pair_for(self, draw: Draw) -> list[WorkItem]:
        pair = self._planned[draw.paired_test][draw.case]
        index = self._repeat + self._drawn[draw.paired_test, draw.case]
        self._drawn[draw.paired_test, draw.case] += 1
        purpose = self._purposes[pair.skill_name, pair.runner]

        def again(arm: Arm) -> WorkItem:
            item = self._items[ItemId(**pair.names, arm=arm)]
            # The arm is in the purpose, since a case can be the same work in both.
            renumbered = structs.replace(item.id, repeat_index=index)
            return replace(item, id=renumbered, purpose=f"{purpose} {arm}")

        return [again("candidate"), again("baseline")]

    def _verdict(self, index: int, interrupted: bool) -> SkillVerdict:
        paired_test, planned = self._trial.paired_tests[index], self._planned[index]
        comparable = [pair for pair in planned if not pair.exclusion_reason]
        regressed, improved = (
            [record_of(planned[c], self._fresh[index][c]) for c in paired_test.culprits(e_process)]
            for e_process in (paired_test.drop, paired_test.gain)
        )
        return SkillVerdict(
            skill_name=planned[0].skill_name,
            runner=planned[0].runner,
            verdict=_overall(paired_test.drop.confirmed, paired_test.gain.confirmed),
            cases=len(comparable),
            delta=paired_test.delta(),
            regressed_cases=regressed,
            improved_cases=improved,
            missed_drop=max(0.0, -delta_interval(comparable).low),
            unsettled=self._obstacle(paired_test, interrupted),
        )

    def _obstacle(self, paired_test: PairedTest, interrupted: bool) -> Obstacle:
        asked = paired_test.gain if self._min_delta > 0 else paired_test.drop
        if asked not in paired_test.worth_pursuing():
            return ""
        if interrupted or self._not_run:
            return "interrupt" if interrupted else "spend_ceiling"
        if asked not in paired_test.worth_pursuing(paired_test.barred):
            return "errors"
        return "max_extra_runs" if asked.posterior.chance > 0.5 else ""

    def _runs_to_settle(self, skills: list[SkillVerdict]) -> int | None:
        if self._min_delta <= 0:
            return None
        improved = {skill.runner for skill in skills if skill.improved_cases}
        waiting = [p for pairs in self._planned for p in pairs if p.runner not in improved]
        if not (waiting := [pair for pair in waiting if not pair.exclusion_reason]):
            return None
        new, old = (float(pass_rate(waiting, arm)) for arm in ARMS)
        gain, disagreement = max(new - old, self._min_delta), new * (1 - old) + old * (1 - new)
        runs = 2 * pairs_to_settle(gain, disagreement) * len({pair.runner for pair in waiting})
        return 10 * ceil(max(runs, 1.5 * len(self._outcomes)) / 10)


def _contests(pairs: Sequence[Pair]) -> list[list[Pair]]:
    """A case whose baseline run errored takes part, so that the error cannot hide its drop."""
    grouped = defaultdict(list)
    for pair in pairs:
        if pair.runs["baseline"] and pair.scored("candidate"):
            grouped[pair.skill_name, pair.runner].append(pair)
    return [own for own in grouped.values() if any(not pair.exclusion_reason for pair in own)]


def _case_counts(pair: Pair) -> CaseCounts:
    counts = [(pair.passed(arm), len(pair.scored(arm))) for arm in ("baseline", "candidate")]
    return CaseCounts(*(count for passed, runs in counts for count in (passed, runs - passed)))


def _overall(regressed: bool, improved: bool) -> Verdict:
    return "regressed" if regressed else "improved" if improved else "inconclusive"

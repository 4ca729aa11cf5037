"""The confirmation experiment: rerun suspect cases until a change is confirmed or ruled out."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from math import ceil, fsum

from msgspec import structs

from skill_lens_core.comparison.cases import case_record, check_record
from skill_lens_core.comparison.delta import delta_interval
from skill_lens_core.comparison.measures import CheckKey, checks_to_test, measures_of
from skill_lens_core.comparison.pairs import Pair, pair_up, pass_rates
from skill_lens_core.errors import Problem
from skill_lens_core.loading.config import blame_setting
from skill_lens_core.metering.spend import dollars
from skill_lens_core.models.comparison import Side
from skill_lens_core.models.report import (
    CaseRecord,
    Confirmation,
    Obstacle,
    RunReport,
    SkillVerdict,
    Verdict,
)
from skill_lens_core.models.results import CANDIDATE, ItemId, Outcome
from skill_lens_core.models.settings import Settings
from skill_lens_core.planning.experiment import Experiment
from skill_lens_core.planning.plan import Plan, WorkItem
from skill_lens_core.stats.e_process import EProcess
from skill_lens_core.stats.paired_test import PairedTest
from skill_lens_core.stats.posterior import PassCounts
from skill_lens_core.stats.trial import Draw, SequentialTrial, fewest_pairs, pairs_to_settle
from skill_lens_core.stats.units import VERDICT

_LEAST_DEFAULT_BUDGET = 120


class ConfirmationExperiment(Experiment):
    """Decides whether `min_delta` asks for a test, and how many runs that test may use."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self._applies = plan.settings.min_delta is not None and bool(plan.compared_skills)
        self._budget = plan.settings.max_extra_runs or 0
        if plan.settings.max_extra_runs is None:
            self._budget = max(2 * len(plan.items), _LEAST_DEFAULT_BUDGET)
        self._runs: _ConfirmationRuns | None = None

    @classmethod
    def may_add_runs(cls, settings: Settings, planned_outcomes: Sequence[Outcome]) -> bool:
        has_a_control = any(outcome.arm != CANDIDATE for outcome in planned_outcomes)
        return settings.min_delta is not None and has_a_control

    def problems(self) -> list[Problem]:
        settings = self.plan.settings
        if not self._applies:
            return []
        needed = 2 * fewest_pairs(len(self.plan.compared_skills), settings.alpha)
        if self._budget >= needed:
            return []
        message = f"{self._budget} runs are too few to confirm a change at alpha {settings.alpha:g}"
        fix = f"set max_extra_runs to {needed} or more"
        blamed = "alpha" if settings.max_extra_runs is None else "max_extra_runs"
        return [blame_setting(settings, (blamed,), f"{message}; {fix}")]

    def announcement(self) -> str:
        if self._applies and self._budget:
            return f"then up to {self._budget:,} more runs, to confirm any difference"
        return ""

    def next_batch(self, planned_outcomes: Sequence[Outcome]) -> list[WorkItem]:
        if not self._applies:
            return []
        if self._runs is None:
            self._runs = _ConfirmationRuns(self.plan, planned_outcomes, self._budget)
        return self._runs.next_batch()

    def record(self, outcomes: Sequence[Outcome | None]) -> None:
        assert self._runs is not None
        self._runs.record(outcomes)

    def result(self) -> Confirmation | None:
        """What it found, for a later experiment. None if it did not apply."""
        return self._runs.result(interrupted=False) if self._runs else None

    def add_findings(self, report: RunReport) -> RunReport:
        if self._runs is None:
            return report
        return structs.replace(report, confirmation=self._runs.result(report.interrupted))


class _ConfirmationRuns:
    """Turns the statistics' draws into work items, and their outcomes into verdicts.

    Each skill in each comparison has one paired test. A draw names a test and one of its cases.
    """

    def __init__(self, plan: Plan, planned_outcomes: Sequence[Outcome], budget: int) -> None:
        self._settings, self._budget = plan.settings, budget
        self._min_delta = plan.settings.min_delta or 0.0
        self._first_items = {item.id: item for item in plan.items if not item.id.repeat_index}
        # All three are indexed by test, then by case.
        self._planned = _by_test(pair_up(planned_outcomes, plan.comparisons))
        self._fresh = [[pair.emptied() for pair in pairs] for pairs in self._planned]
        self._checks = [[self._tested_checks(pair) for pair in pairs] for pairs in self._planned]
        counts = [
            list(map(_planned_counts, pairs, checks))
            for pairs, checks in zip(self._planned, self._checks, strict=True)
        ]
        self._trial = SequentialTrial(counts, plan.settings.alpha, budget // 2, self._min_delta)
        self._extra_runs_of = Counter[ItemId]()
        self._batch: list[tuple[Draw, WorkItem, WorkItem]] = []
        self._outcomes: list[Outcome] = []
        self._not_run: list[ItemId] = []

    def next_batch(self) -> list[WorkItem]:
        self._batch = []
        if not self._not_run:
            for draw in self._trial.next_batch():
                pair = self._planned[draw.test_index][draw.case]
                treatment = self._another_run(pair, pair.comparison.treatment)
                control = self._another_run(pair, pair.comparison.control)
                self._batch.append((draw, treatment, control))
        return self._batch_items()

    def record(self, outcomes: Sequence[Outcome | None]) -> None:
        finished = {}
        for item, outcome in zip(self._batch_items(), outcomes, strict=True):
            if outcome is None:
                self._not_run.append(item.id)
            else:
                self._outcomes.append(outcome)
                finished[item.id] = outcome
        for draw, treatment, control in self._batch:
            # Which later pairs finished could depend on their results, so they are no evidence.
            if treatment.id not in finished or control.id not in finished:
                return
            self._record_pair(draw, finished[treatment.id], finished[control.id])

    def result(self, interrupted: bool) -> Confirmation:
        skills = [self._verdict(index, interrupted) for index in range(len(self._planned))]
        verdicts = {skill.verdict for skill in skills}
        return Confirmation(
            verdict=_overall("regressed" in verdicts, "improved" in verdicts),
            alpha=self._settings.alpha,
            max_extra_runs=self._budget,
            skills=skills,
            runs_to_settle=self._runs_to_settle(skills),
            outcomes=self._outcomes,
            not_run=self._not_run,
            total_tokens=sum(outcome.tokens for outcome in self._outcomes),
            total_cost_usd=dollars(fsum(outcome.total_cost_usd for outcome in self._outcomes)),
        )

    def _tested_checks(self, pair: Pair) -> list[CheckKey]:
        """The checks to bet on: none if `min_delta` is an amount of the pass rate."""
        if self._min_delta == 0 or self._settings.delta_metric == "score":
            return checks_to_test(pair)
        return []

    def _batch_items(self) -> list[WorkItem]:
        return [item for _, *items in self._batch for item in items]

    def _another_run(self, pair: Pair, side: Side) -> WorkItem:
        first = ItemId(
            skill_name=pair.skill_name,
            case_name=pair.case_name,
            runner=side.target,
            arm=side.variant,
        )
        index = self._settings.repeat + self._extra_runs_of[first]
        self._extra_runs_of[first] += 1
        renumbered = structs.replace(first, repeat_index=index)
        # The variant is in the purpose, since a case can be the same work in both.
        return replace(self._first_items[first], id=renumbered, purpose=f"confirm {side.variant}")

    def _record_pair(self, draw: Draw, treatment: Outcome, control: Outcome) -> None:
        fresh = self._fresh[draw.test_index][draw.case]
        fresh.treatment.append(treatment)
        fresh.control.append(control)
        if "errored" in (treatment.status, control.status):
            self._trial.record(draw, None)
        else:
            checks = self._checks[draw.test_index][draw.case]
            results = zip(measures_of(control, checks), measures_of(treatment, checks), strict=True)
            self._trial.record(draw, list(results))

    def _changed_cases(self, index: int, e_process: EProcess) -> list[CaseRecord]:
        records = []
        for case, measure in self._trial.paired_tests[index].changes(e_process):
            pairs = self._planned[index][case], self._fresh[index][case]
            if measure == VERDICT:
                records.append(case_record(*pairs))
            else:
                records.append(check_record(self._checks[index][case][measure - 1], *pairs))
        return records

    def _verdict(self, index: int, interrupted: bool) -> SkillVerdict:
        test = self._trial.paired_tests[index]
        pairs = self._planned[index]
        comparable = [pair for pair in pairs if not pair.exclusion_reason]
        return SkillVerdict(
            skill_name=pairs[0].skill_name,
            runner=pairs[0].runner,
            verdict=_overall(test.drop.confirmed, test.gain.confirmed),
            cases=len(comparable),
            delta=test.delta(),
            regressed_cases=self._changed_cases(index, test.drop),
            improved_cases=self._changed_cases(index, test.gain),
            missed_drop=max(0.0, -delta_interval(comparable).low),
            unsettled=self._obstacle(test, interrupted),
        )

    def _obstacle(self, test: PairedTest, interrupted: bool) -> Obstacle:
        """What ended the runs while a change that matters to the gate was still suspected."""
        asked = test.gain if self._min_delta > 0 else test.drop
        if asked not in test.worth_testing():
            return ""
        if interrupted:
            return "interrupt"
        if self._not_run:
            return "spend_ceiling"
        if asked not in test.worth_testing(test.erroring_units):
            return "errors"
        return "max_extra_runs" if asked.posterior.probability > 0.5 else ""

    def _runs_to_settle(self, skills: list[SkillVerdict]) -> int | None:
        """About how many runs would confirm a gain that was asked for and not shown."""
        if self._min_delta <= 0:
            return None
        improved = {skill.runner for skill in skills if skill.improved_cases}
        waiting = [
            pair
            for pairs in self._planned
            for pair in pairs
            if pair.runner not in improved and not pair.exclusion_reason
        ]
        if not waiting:
            return None
        new, old = map(float, pass_rates(waiting))
        gain = max(new - old, self._min_delta)
        disagreement = new * (1 - old) + old * (1 - new)
        runs = 2 * pairs_to_settle(gain, disagreement) * len({pair.runner for pair in waiting})
        return 10 * ceil(max(runs, 1.5 * len(self._outcomes)) / 10)


def _by_test(pairs: Sequence[Pair]) -> list[list[Pair]]:
    """Group the pairs by skill and comparison.

    A case whose control errored takes part, so that the error cannot hide its drop.
    """
    grouped = defaultdict(list)
    for pair in pairs:
        if pair.control and pair.treatment.scored:
            grouped[pair.skill_name, pair.runner].append(pair)
    return [own for own in grouped.values() if any(not pair.exclusion_reason for pair in own)]


def _planned_counts(pair: Pair, checks: Sequence[CheckKey]) -> list[PassCounts]:
    """How often each side passed each of the case's measures."""
    old = [measures_of(run, checks) for run in pair.control.scored]
    new = [measures_of(run, checks) for run in pair.treatment.scored]
    counts = []
    for measure in range(1 + len(checks)):
        old_passed = sum(run[measure] for run in old)
        new_passed = sum(run[measure] for run in new)
        old_failed, new_failed = len(old) - old_passed, len(new) - new_passed
        counts.append(PassCounts(old_passed, old_failed, new_passed, new_failed))
    return counts


def _overall(regressed: bool, improved: bool) -> Verdict:
    if regressed:
        return "regressed"
    return "improved" if improved else "inconclusive"

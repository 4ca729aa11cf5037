"""The confirmation experiment: rerun suspect cases until a change is confirmed or ruled out."""

from collections.abc import Sequence
from math import fsum

from msgspec import structs

from skill_lens_core.comparison.pairs import pair_up
from skill_lens_core.comparison.standing import binding_contracts, is_accepted, is_new
from skill_lens_core.errors import Problem
from skill_lens_core.experiments import intent, new_cases
from skill_lens_core.experiments.extra_runs import ExtraRuns, Question
from skill_lens_core.experiments.intent import IntentRuns
from skill_lens_core.experiments.new_cases import NewCaseRuns
from skill_lens_core.experiments.paired_runs import PairedRuns, overall
from skill_lens_core.loading.config import blame_setting
from skill_lens_core.metering.spend import round_usd
from skill_lens_core.models.report import Confirmation, Obstacle, RunReport, SkillVerdict
from skill_lens_core.models.results import CANDIDATE, Outcome
from skill_lens_core.models.settings import Settings
from skill_lens_core.planning.experiment import Experiment
from skill_lens_core.planning.plan import Plan, WorkItem
from skill_lens_core.stats.trial import fewest_pairs

_LEAST_DEFAULT_BUDGET = 120


class ConfirmationExperiment(Experiment):
    """Decides whether `min_delta` asks for a test, and how many runs that test may use."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        settings = plan.settings
        self._for_the_evals = _runs_for_the_evals(plan)
        has_a_question = bool(plan.compared_skills or self._for_the_evals)
        self._applies = settings.min_delta is not None and has_a_question
        self._budget = settings.max_extra_runs or 0
        if settings.max_extra_runs is None:
            self._budget = self._for_the_evals
            if plan.compared_skills:
                self._budget += max(2 * len(plan.items), _LEAST_DEFAULT_BUDGET)
        elif plan.compared_skills:
            self._for_the_evals = min(self._for_the_evals, self._budget // 2)
        else:
            self._for_the_evals = self._budget
        self._runs: _ConfirmationRuns | None = None

    @classmethod
    def may_add_runs(cls, settings: Settings, planned_outcomes: Sequence[Outcome]) -> bool:
        has_a_control = any(outcome.arm != CANDIDATE for outcome in planned_outcomes)
        has_a_failure = any(outcome.status == "failed" for outcome in planned_outcomes)
        if settings.pr or settings.gates_a_change:
            return has_a_control or has_a_failure
        return settings.min_delta is not None and has_a_control

    def problems(self) -> list[Problem]:
        settings = self.plan.settings
        if not self._applies:
            return []
        needed = 2 * fewest_pairs(max(len(self.plan.compared_skills), 1), settings.alpha)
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
            self._runs = _ConfirmationRuns(
                self.plan, planned_outcomes, self._budget, self._for_the_evals
            )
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
        change = report.change and structs.replace(
            report.change,
            failing_new=self._runs.new.failing(),
            intended=self._runs.intent.records(),
        )
        confirmation = self._runs.result(report.interrupted)
        return structs.replace(report, confirmation=confirmation, change=change)


def _runs_for_the_evals(plan: Plan) -> int:
    """The most runs that the cases which a change added or edited could need."""
    if not plan.change or not plan.settings.gates_a_change:
        return 0
    change = plan.change
    new, edited = len(change.new_cases), len(change.edits)
    if plan.participants.base_targets:
        # The base's agent may turn out to be gone, and then every case is new.
        new = len(change.affected)
    runs = new_cases.MOST_RUNS_FOR_A_CASE * (new + edited) + intent.MOST_RUNS_FOR_A_CASE * edited
    return runs * len(plan.target_names)


class _ConfirmationRuns:
    """Asks first which edits were intended, and then tests the rest. All share one alpha."""

    def __init__(
        self, plan: Plan, planned_outcomes: Sequence[Outcome], budget: int, for_the_evals: int
    ) -> None:
        """`for_the_evals` is the most of `budget` that new and edited cases may take."""
        self._plan, self._budget, self._for_the_evals = plan, budget, for_the_evals
        self._extra = ExtraRuns(plan)
        pairs = pair_up(planned_outcomes, plan.comparisons)
        # A confirmed drop ends its skill's test, so an accepted one would hide any other.
        pairs = [pair for pair in pairs if not is_accepted(pair, plan)]
        self._compared = [pair for pair in pairs if not is_new(pair, plan)]
        contracts = binding_contracts(planned_outcomes, plan)
        self._contracts = [pair for pair in contracts if pair.treatment.scored and pair.control]
        self.intent = IntentRuns(plan, self._contracts, self._extra, for_the_evals)
        self.new = NewCaseRuns(plan, pairs, self._extra)
        self._paired: PairedRuns | None = None
        self._asking: list[Question] = [self.intent]
        self._batch: list[WorkItem] = []

    def next_batch(self) -> list[WorkItem]:
        if self._extra.not_run:
            return []
        self._batch = [item for question in self._asking for item in question.next_batch()]
        if not self._batch and self._paired is None:
            self._asking = [self._started_tests(), self.new]
            return self.next_batch()
        return self._batch

    def _started_tests(self) -> PairedRuns:
        if self._paired is None:
            used = len(self._extra.outcomes)
            for_new = min(self.new.most_runs, self._for_the_evals - used)
            excused = set(map(id, self.intent.excused))
            contracts = [pair for pair in self._contracts if id(pair) not in excused]
            alpha = self._plan.settings.alpha - self.intent.alpha
            left = self._budget - used - for_new
            self._paired = PairedRuns(
                self._plan, self._compared, contracts, self._extra, left, alpha, self.new.weight
            )
            self.new.start(self._paired.other_alpha, for_new)
        return self._paired

    def record(self, outcomes: Sequence[Outcome | None]) -> None:
        finished = self._extra.record(self._batch, outcomes)
        for question in self._asking:
            question.record(finished)

    def result(self, interrupted: bool) -> Confirmation:
        stopped_by: Obstacle = "spend_ceiling" if self._extra.not_run else ""
        if interrupted:
            stopped_by = "interrupt"
        paired, outcomes = self._started_tests(), self._extra.outcomes
        skills = paired.verdicts(stopped_by)
        for question in (self.intent, self.new):
            skills = _with_obstacles(skills, question.unsettled(stopped_by))
        verdicts = {skill.verdict for skill in skills}
        return Confirmation(
            verdict=overall("regressed" in verdicts, "improved" in verdicts),
            alpha=self._plan.settings.alpha,
            max_extra_runs=self._budget,
            skills=skills,
            runs_to_settle=paired.runs_to_settle(skills),
            outcomes=outcomes,
            not_run=self._extra.not_run,
            total_tokens=sum(outcome.tokens for outcome in outcomes),
            total_cost_usd=round_usd(fsum(outcome.total_cost_usd for outcome in outcomes)),
        )


def _with_obstacles(
    skills: list[SkillVerdict], obstacles: dict[tuple[str, str], Obstacle]
) -> list[SkillVerdict]:
    """Mark each skill in which a new or edited case is still suspected."""
    by_skill = {(skill.skill_name, skill.runner): skill for skill in skills}
    for (name, runner), obstacle in obstacles.items():
        blank = SkillVerdict(
            skill_name=name, runner=runner, verdict="inconclusive", cases=0, delta=0
        )
        skill = by_skill.get((name, runner), blank)
        if skill.unsettled in ("", "max_extra_runs"):
            by_skill[name, runner] = structs.replace(skill, unsettled=obstacle)
    return list(by_skill.values())

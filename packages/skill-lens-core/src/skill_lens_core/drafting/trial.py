"""Try drafted cases with the skill and without their passages."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar

from msgspec import structs

from skill_lens_core.cache.store_experiment import StoreExperiment
from skill_lens_core.experiments.coverage.cuts import CutVersions, failures_in
from skill_lens_core.experiments.coverage.passages import SplitSkill
from skill_lens_core.experiments.coverage.stored_map import StoredMaps
from skill_lens_core.experiments.studies import TASKS
from skill_lens_core.models.coverage import CUT, IDLE, NO_SKILL_ARM
from skill_lens_core.models.draft import AttemptVerdict
from skill_lens_core.models.report import RunReport
from skill_lens_core.models.results import CANDIDATE, Outcome
from skill_lens_core.models.settings import Settings
from skill_lens_core.planning.plan import Plan, WorkItem
from skill_lens_core.planning.study import Study
from skill_lens_core.stats.causes import Cause, Group
from skill_lens_core.stats.needs import Expectation

RUNS_EACH_WAY = 3
"""A case that ignores its passage is then kept at most once in 64 tries."""
_TRIALS_AT_ONCE_UNDER_A_CEILING = 3
"""If all went in step, the ceiling would stop each of them just short of being kept."""
_NEEDS_NOTHING_ELSE = 0.8
"""The probability with which a later search starts, since no other passage has been tried."""


@dataclass(slots=True)
class Trial:
    """The runs of one drafted case. The first that goes the wrong way ends it."""

    passage: int | None
    """The index of its passage. A trigger case has none."""
    verdict: AttemptVerdict = "untried"
    deciding_run: Outcome | None = None
    runs: list[Outcome] = field(default_factory=list)
    is_stopped: bool = False

    def of_arm(self, arm: str) -> list[Outcome]:
        return [run for run in self.runs if run.arm == arm]

    @property
    def agent_runs(self) -> int:
        return sum(run.arm != IDLE for run in self.runs)

    @property
    def met_an_outage(self) -> bool:
        return self.deciding_run is not None and self.deciding_run.error_is_transient

    def next_arm(self) -> str | None:
        if self.is_stopped:
            return None
        if self.verdict == "passes_without_the_passage" and self.runs[-1].arm == CUT:
            return NO_SKILL_ARM
        if self.verdict != "untried":
            return None
        if self.passage is None:
            return CANDIDATE
        if not self.of_arm(IDLE):
            return IDLE
        return CUT if len(self.of_arm(CUT)) < len(self.of_arm(CANDIDATE)) else CANDIDATE

    def record(self, run: Outcome | None) -> None:
        if run is None:
            self.is_stopped = True
            return
        self.runs.append(run)
        if verdict := _verdict_after(run):
            self.verdict, self.deciding_run = verdict, run
        elif len(self.of_arm(CANDIDATE if self.passage is None else CUT)) == RUNS_EACH_WAY:
            self.verdict = "kept" if self.verdict == "untried" else self.verdict


def _verdict_after(run: Outcome) -> AttemptVerdict | None:
    if run.status == "passed":
        passes: dict[str, AttemptVerdict] = {
            IDLE: "passes_doing_nothing",
            CUT: "passes_without_the_passage",
            NO_SKILL_ARM: "passes_without_the_skill",
        }
        return passes.get(run.arm)
    if run.arm in (IDLE, NO_SKILL_ARM):
        return None
    if run.status == "errored":
        return "cannot_run" if run.was_blocked else "errored"
    return "fails_with_the_skill" if run.arm == CANDIDATE else None


class _TrialExperiment(StoreExperiment):
    """Fills in `trials`, by case name. The plan's own runs are the first with the skill."""

    trials: ClassVar[dict[str, Trial]]

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self._batch: list[CutVersions] | None = None

    @classmethod
    def may_add_runs(cls, settings: Settings, planned_outcomes: Sequence[Outcome]) -> bool:
        return True

    def next_batch(self, planned_outcomes: Sequence[Outcome]) -> list[WorkItem]:
        if self._batch is None:
            first_runs = {run.case_name: run for run in planned_outcomes}
            for name, trial in self.trials.items():
                trial.record(first_runs.get(name))
        self._batch, items = [], list[WorkItem]()
        has_a_ceiling = self.plan.settings.max_spend_usd is not None
        for versions in self._versions:
            if has_a_ceiling and len(items) >= _TRIALS_AT_ONCE_UNDER_A_CEILING:
                break
            if item := self._next_item(versions, self.trials[versions.item.case.name]):
                self._batch.append(versions)
                items.append(item)
        return items

    def _next_item(self, versions: CutVersions, trial: Trial) -> WorkItem | None:
        arm, item = trial.next_arm(), versions.item
        if arm is None:
            return None
        number = len(trial.of_arm(arm))
        if arm == CANDIDATE:
            return replace(item, id=structs.replace(item.id, repeat_index=number))
        if arm == CUT:
            assert trial.passage is not None
            return versions.item_without(Group({trial.passage}), number, self.scratch)
        return versions.idle_item() if arm == IDLE else versions.item_without_the_skill()

    def record(self, outcomes: Sequence[Outcome | None]) -> None:
        for versions, outcome in zip(self._batch or (), outcomes, strict=True):
            trial = self.trials[versions.item.case.name]
            trial.record(outcome)
            if trial.verdict == "kept" and trial.passage is not None:
                self._start_its_map(versions, trial.passage, trial.of_arm(CUT))

    def _start_its_map(self, versions: CutVersions, passage: int, runs: Sequence[Outcome]) -> None:
        """Let `pr` know what the case guards, and `coverage` where to start."""
        others = Group(range(len(versions.passages))) - {passage}
        expectation = Expectation(Cause(Group({passage})), _NEEDS_NOTHING_ELSE, untested=others)
        failures = [failures_in(run) for run in runs]
        found = {check: expectation for check in failures[0] if all(f.get(check) for f in failures)}
        StoredMaps(self.cache).keep(
            versions.item, versions.passages, found=found, started_from=found, is_whole=False
        )

    def add_findings(self, report: RunReport) -> RunReport:
        return report

    @cached_property
    def _versions(self) -> list[CutVersions]:
        (suite,) = self.plan.selection.suites
        split = SplitSkill(suite.skill)
        return [CutVersions(item, suite, lambda skill: split) for item in self.plan.items]


def trial_study(given: dict[str, Trial]) -> Study:
    """The study that fills in these trials, given an eval file with a case for each name."""

    class Trials(_TrialExperiment):
        trials = given

    return replace(TASKS, experiments=[Trials], is_recorded=False)

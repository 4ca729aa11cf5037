"""The blame experiment: find the hunks of an edit that cause a confirmed regression."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from math import fsum
from pathlib import Path

from msgspec import structs

from skill_lens_core.comparison.cases import failed_check_names
from skill_lens_core.comparison.measures import ANY_CREDIT
from skill_lens_core.errors import UserError, describe
from skill_lens_core.experiments.confirmation import ConfirmationExperiment
from skill_lens_core.experiments.hunks import Hunk
from skill_lens_core.experiments.mixed_versions import MixedVersions, offer_the_same_skills
from skill_lens_core.metering.spend import round_usd
from skill_lens_core.models.blame import BLAME, Blame, BlamedHunk, CaseBlame, Unsettled
from skill_lens_core.models.report import CaseRecord, RunReport
from skill_lens_core.models.results import BASELINE, CANDIDATE, CONTRACT, ItemId, Outcome
from skill_lens_core.models.settings import Settings
from skill_lens_core.planning.change import PlannedChange
from skill_lens_core.planning.experiment import Advice, Experiment, Quote
from skill_lens_core.planning.plan import Plan, WorkItem
from skill_lens_core.stats.causes import Cause, CauseKind, Group, Prior, Tally
from skill_lens_core.stats.group_testing import GroupTest, next_group
from skill_lens_core.text import well_formed

_MOST_RUNS = 30
_MOST_CASES = 5
_MOST_HUNKS = 500
_MOST_ERRORS = 3
_KINDS = (
    CauseKind(0.75, alone=1),
    CauseKind(0.15, alone=2),
    CauseKind(0.02, alone=3),
    CauseKind(0.05, together=2),
    # No version fails, or every version does. Either way the hunks are not the cause.
    CauseKind(0.01),
    CauseKind(0.02, together=0),
)


class BlameExperiment(Advice):
    """Searches for the cause of each regressed case. The cases proceed side by side."""

    shows_its_runs = False

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self._applies = _is_asked_for(plan.settings) and bool(plan.compared_skills)
        self._searches: list[_Search] = []
        self._batch: list[_Search] = []

    @classmethod
    def may_add_runs(cls, settings: Settings, planned_outcomes: Sequence[Outcome]) -> bool:
        confirms = ConfirmationExperiment.may_add_runs(settings, planned_outcomes)
        return confirms and _is_asked_for(settings)

    def announcement(self) -> str:
        if not self._applies:
            return ""
        return f"then up to {_MOST_RUNS} runs of a regressed case, to find the lines that cause it"

    def start(self, earlier: Sequence[Experiment], planned_outcomes: Sequence[Outcome]) -> None:
        if not self._applies:
            return
        (confirming,) = (one for one in earlier if isinstance(one, ConfirmationExperiment))
        if (confirmation := confirming.result()) is None:
            return
        records = [case for skill in confirmation.skills for case in skill.regressed_cases]
        if not records:
            return
        self._searches = [_Search(record) for record in records]
        items = {item.id: item for item in self.plan.items}
        outcomes = [*planned_outcomes, *confirmation.outcomes]
        searched = Counter[tuple[str, str]]()
        for search in self._searches:
            skill = search.id.skill_name, search.id.runner
            search.start(items, outcomes, self.plan.change, may_run=searched[skill] < _MOST_CASES)
            searched[skill] += search.is_open

    def next_batch(self, planned_outcomes: Sequence[Outcome]) -> list[WorkItem]:
        self._batch, items = [], []
        for search in self._searches:
            if search.is_open and (item := search.next_item(self.scratch)):
                self._batch.append(search)
                items.append(item)
        return items

    def record(self, outcomes: Sequence[Outcome | None]) -> None:
        for search, outcome in zip(self._batch, outcomes, strict=True):
            search.record(outcome)

    def fail(self, error: Exception) -> None:
        for search in self._searches:
            if search.is_open or search.unsettled == "spend_ceiling":
                search.give_up("errors", describe(error))

    async def mask(self, quote: Quote) -> None:
        for search in self._searches:
            search.blamed = [await _blamed(hunk, quote) for hunk in search.hunks]

    def add_findings(self, report: RunReport) -> RunReport:
        if not self._searches:
            return report
        outcomes = [outcome for search in self._searches for outcome in search.outcomes]
        blame = Blame(
            cases=[search.result(report.interrupted) for search in self._searches],
            outcomes=outcomes,
            total_tokens=sum(outcome.tokens for outcome in outcomes),
            total_cost_usd=round_usd(fsum(outcome.total_cost_usd for outcome in outcomes)),
        )
        return structs.replace(report, blame=blame)


class _Search:
    """The search for one case's cause. It is open until it has named hunks or given up."""

    _versions: MixedVersions
    _test: GroupTest
    _checks: set[str]
    _group: Group

    def __init__(self, record: CaseRecord) -> None:
        self.id = ItemId(
            skill_name=record.skill_name,
            case_name=record.case_name,
            runner=record.runner,
            arm=CONTRACT if record.loosened else CANDIDATE,
        )
        self._record = record
        self.outcomes: list[Outcome] = []
        self.hunks: list[Hunk] = []
        self.blamed: list[BlamedHunk] = []
        self.unsettled: Unsettled = ""
        self._together, self._detail = False, ""

    @property
    def is_open(self) -> bool:
        return not self.hunks and not self.unsettled

    def start(
        self,
        items: dict[ItemId, WorkItem],
        outcomes: Sequence[Outcome],
        change: PlannedChange | None,
        *,
        may_run: bool,
    ) -> None:
        old, new = items[structs.replace(self.id, arm=BASELINE)], items[self.id]
        has_other_causes = change is not None and change.changed_files(old, new).elsewhere
        if has_other_causes or not offer_the_same_skills(old, new):
            self.give_up("skipped", "its versions differ in more than the lines of a skill")
            return
        try:
            self._versions = MixedVersions(old, new)
        except (OSError, UserError) as error:
            self.give_up("errors", describe(error))
            return
        hunks = self._versions.hunks
        if len(hunks) == 1:
            self.hunks = hunks
        elif not hunks:
            self.give_up("skipped", "no line of the skill changed")
        elif len(hunks) > _MOST_HUNKS:
            self.give_up("skipped", f"the edit has more than {_MOST_HUNKS} hunks")
        elif not may_run:
            self.give_up("skipped", f"only {_MOST_CASES} cases of a skill are searched")
        else:
            before, now = self._scored(outcomes, BASELINE), self._scored(outcomes, self.id.arm)
            self._checks = _checks_that_fell(self._record.checks, before, now)
            self._test = GroupTest(Prior(len(hunks), _KINDS, self._tally(now), self._tally(before)))

    def next_item(self, scratch: Path) -> WorkItem | None:
        if len(self.outcomes) >= _MOST_RUNS:
            self.give_up("max_runs")
            return None
        group = next_group([self._test], self._versions.parses_with)
        if group is None:
            self.give_up("inseparable")
            return None
        self._group = group
        item_id = structs.replace(self.id, arm=BLAME, repeat_index=len(self.outcomes))
        return replace(self._versions.item_with(group, scratch), id=item_id, purpose=BLAME)

    def record(self, outcome: Outcome | None) -> None:
        if outcome is None:
            self.give_up("spend_ceiling")
            return
        self.outcomes.append(outcome)
        if outcome.status != "errored":
            self._test.record(self._group, failed=self._fails(outcome))
            if cause := self._test.answer():
                self._name(cause)
        elif sum(run.status == "errored" for run in self.outcomes) >= _MOST_ERRORS:
            self.give_up("errors", outcome.error or "")

    def give_up(self, why: Unsettled, detail: str = "") -> None:
        self.unsettled, self._detail = why, well_formed(detail)

    def result(self, interrupted: bool) -> CaseBlame:
        was_cut_short = self.is_open or self.unsettled == "spend_ceiling"
        return CaseBlame(
            skill_name=self.id.skill_name,
            case_name=self.id.case_name,
            runner=self.id.runner,
            hunks=self.blamed,
            together=self._together,
            runs=len(self.outcomes),
            unsettled="interrupt" if interrupted and was_cut_short else self.unsettled,
            detail=self._detail,
        )

    def _name(self, cause: Cause) -> None:
        if not cause.changes:
            self.give_up("no_cause")
            return
        self.hunks = [self._versions.hunks[index] for index in sorted(cause.changes)]
        self._together = bool(cause.together)

    def _scored(self, outcomes: Sequence[Outcome], arm: str) -> list[Outcome]:
        wanted = self.id.skill_name, self.id.case_name, self.id.runner, arm
        own = [o for o in outcomes if (o.skill_name, o.case_name, o.runner, o.arm) == wanted]
        return [outcome for outcome in own if outcome.status != "errored"]

    def _tally(self, outcomes: Sequence[Outcome]) -> Tally:
        failed = sum(map(self._fails, outcomes))
        return Tally(failed, len(outcomes) - failed)

    def _fails(self, outcome: Outcome) -> bool:
        if (changed := self._record.changed_check) and changed.name == ANY_CREDIT.id:
            return outcome.score == 0
        if not self._checks:
            return outcome.status == "failed"
        return not self._checks.isdisjoint(failed_check_names(outcome))


def _is_asked_for(settings: Settings) -> bool:
    confirms = settings.min_delta is not None
    return settings.blame and confirms and settings.baseline_kind == "previous"


def _checks_that_fell(
    checks: Sequence[str], before: Sequence[Outcome], now: Sequence[Outcome]
) -> set[str]:
    """The checks that fell at least half as far as the worst. One that fell less may be noise."""

    def failure_rate(check: str, runs: Sequence[Outcome]) -> float:
        return sum(check in failed_check_names(run) for run in runs) / max(len(runs), 1)

    falls = {check: failure_rate(check, now) - failure_rate(check, before) for check in checks}
    worst = max(falls.values(), default=0.0)
    return {check for check, fall in falls.items() if fall >= worst / 2}


async def _blamed(hunk: Hunk, quote: Quote) -> BlamedHunk:
    return BlamedHunk(
        file=well_formed(hunk.file.as_posix()),
        line=hunk.line,
        change=hunk.change,
        text=await quote(hunk.text, hunk.source),
        old_text=await quote(hunk.old_text, hunk.old_source) if hunk.old_text else "",
    )

"""The runs that find what one case guards on one target."""

from collections.abc import Sequence
from pathlib import Path

from skill_lens_core.experiments.coverage.cuts import CutVersions, failures_in
from skill_lens_core.experiments.coverage.stored_map import Expectations
from skill_lens_core.models.coverage import NO_SKILL_ARM, CaseFinding
from skill_lens_core.models.results import Outcome
from skill_lens_core.planning.plan import WorkItem
from skill_lens_core.stats.causes import ALWAYS_FAILS, NEVER_FAILS, Group
from skill_lens_core.stats.needs import NeedsSearch

MOST_RUNS = 80
_MOST_ERRORS_IN_A_ROW = 3


class CaseSearch:
    """It starts from the case's planned runs, and then asks for one run at a time."""

    def __init__(
        self, versions: CutVersions, planned: Sequence[Outcome], started_from: Expectations
    ) -> None:
        self.versions, self.started_from = versions, started_from
        self.id = versions.item.id
        self.needs = NeedsSearch(len(versions.passages), started_from)
        self.runs: list[tuple[Group, Outcome]] = []
        """Its own runs, each with the passages that it lacked."""
        self.without_the_skill: Outcome | None = None
        self.passes_doing_nothing = False
        self.obstacle = ""
        """Why it ended before it had settled."""
        self._unsettled: CaseFinding = "unsettled"
        self._planned = planned
        self._group = Group()
        self._errors_in_a_row = 0
        self._has_asked_without_the_skill = False
        for outcome in planned:
            self._take_in(Group(), outcome)
        if not planned:
            self.stop()
        elif not self.needs.runs:
            self.give_up(str(planned[0].error), "errored")

    @property
    def is_blocked(self) -> bool:
        return any(outcome.was_blocked for outcome in self._planned)

    def next_item(self, first_number: int, scratch: Path) -> WorkItem | None:
        """The next run, or None once it has ended. Its runs are numbered from `first_number`."""
        if self.obstacle:
            return None
        if self.needs.is_settled:
            return self._run_without_the_skill()
        group = self.needs.next_group(self.versions.tidied)
        if group is None or len(self.runs) >= MOST_RUNS:
            self.obstacle = f"its results vary too much to settle in {len(self.runs)} runs"
            return None
        self._group = group
        return self.versions.item_without(group, first_number + len(self.runs), scratch)

    def _run_without_the_skill(self) -> WorkItem | None:
        """A case that needs no passage may still need the skill's name or description."""
        if self._has_asked_without_the_skill or set(self.needs.causes.values()) != {NEVER_FAILS}:
            return None
        self._has_asked_without_the_skill = True
        return self.versions.item_without_the_skill()

    def record(self, outcome: Outcome | None) -> None:
        if outcome is None:
            self.stop()
        elif outcome.arm == NO_SKILL_ARM:
            self.without_the_skill = outcome
        else:
            self.runs.append((self._group, outcome))
            self._take_in(self._group, outcome)

    def stop(self) -> None:
        self.give_up("the spend ceiling or an interrupt stopped it", "stopped")

    def give_up(self, obstacle: str, finding: CaseFinding = "unsettled") -> None:
        if not self.needs.is_settled and not self.obstacle:
            self.obstacle, self._unsettled = obstacle, finding

    def _take_in(self, group: Group, outcome: Outcome) -> None:
        if outcome.status != "errored":
            self._errors_in_a_row = 0
            self.needs.record(group, failures_in(outcome))
            return
        self._errors_in_a_row += 1
        if self._errors_in_a_row >= _MOST_ERRORS_IN_A_ROW:
            self.give_up(str(outcome.error), "errored")

    @property
    def outcomes(self) -> list[Outcome]:
        last = [self.without_the_skill] if self.without_the_skill else []
        return [outcome for _, outcome in self.runs] + last

    @property
    def failing_checks(self) -> list[str]:
        """Those that fail with the whole skill."""
        return [check for check, cause in self.needs.causes.items() if cause == ALWAYS_FAILS]

    @property
    def finding(self) -> CaseFinding:
        if self.is_blocked:
            return "blocked"
        if not self.needs.is_settled:
            return self._unsettled
        if self.needs.needs():
            return "guards"
        if self.failing_checks:
            return "fails_with_the_skill"
        if self.without_the_skill and self.without_the_skill.status == "passed":
            return "passes_without_the_skill"
        return "needs_no_passage"

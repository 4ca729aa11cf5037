"""Name the passages that a change edits and that no case guards. It makes no run."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec import structs

from skill_lens_core.cache.store_experiment import StoreExperiment
from skill_lens_core.errors import UserError
from skill_lens_core.execution.sources import skills_of_arm
from skill_lens_core.experiments.coverage.cuts import skills_under_test
from skill_lens_core.experiments.coverage.findings import excerpt_of
from skill_lens_core.experiments.coverage.passages import Passage, SplitSkill, successors
from skill_lens_core.experiments.coverage.stored_map import CaseMap, StoredMaps
from skill_lens_core.models.coverage import EditKind, UnguardedEdit
from skill_lens_core.models.report import RunReport
from skill_lens_core.models.results import BASELINE, CANDIDATE, Outcome
from skill_lens_core.models.settings import Settings
from skill_lens_core.models.skill import Skill
from skill_lens_core.planning.experiment import Quote
from skill_lens_core.planning.plan import Plan, WorkItem
from skill_lens_core.text import well_formed


class UnguardedEdits(StoreExperiment):
    """It reads the maps that `coverage` and `draft` stored, and is silent on a skill with none."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self._edits: list[UnguardedEdit] = []

    @classmethod
    def may_add_runs(cls, settings: Settings, planned_outcomes: Sequence[Outcome]) -> bool:
        return False

    def next_batch(self, planned_outcomes: Sequence[Outcome]) -> list[WorkItem]:
        return []

    def record(self, outcomes: Sequence[Outcome | None]) -> None:
        raise AssertionError("it asks for no run")

    async def mask(self, quote: Quote) -> None:
        items = self.plan.whole.items
        before, now = skills_of_arm(items, BASELINE), skills_of_arm(items, CANDIDATE)
        for suite in self.plan.loaded.suites:
            old, new = before.get(suite.label), now.get(suite.label)
            if old and new and old is not new and (maps := list(self._maps_of(new))):
                # This is only advice, so a file that has changed again must not end the run.
                with suppress(UserError):
                    await self._add(suite.label, SplitSkill(old), SplitSkill(new), maps, quote)

    def _maps_of(self, skill: Skill) -> Iterator[CaseMap]:
        """Those of today's cases. A case that the change removes or edits guards nothing now."""
        maps = StoredMaps(self.cache)
        for suite in self.plan.loaded.suites:
            if any(one.path == skill.path for one in skills_under_test(suite)):
                for case in suite.cases:
                    found = (maps.of(suite.skill.name, case, one) for one in self.plan.target_names)
                    yield from filter(None, found)

    async def _add(
        self, label: str, old: SplitSkill, new: SplitSkill, maps: Sequence[CaseMap], quote: Quote
    ) -> None:
        guarded = set().union(*(case_map.guarded for case_map in maps))
        for change, versions in _edits(old.passages, new.passages):
            if guarded.isdisjoint(version.digest for version in versions):
                passage, split = versions[-1], old if change == "removed" else new
                lines = split.source.split("\n")
                for number in () if passage.file else passage.lines:
                    lines[number - 1] = await quote(lines[number - 1], split.source)
                edit = UnguardedEdit(
                    skill_name=label,
                    file=well_formed(new.path_of(passage).as_posix()),
                    line=passage.lines[0],
                    change=change,
                    excerpt=excerpt_of(passage, lines),
                )
                self._edits.append(edit)

    def add_findings(self, report: RunReport) -> RunReport:
        if report.change is None:
            return report
        change = structs.replace(report.change, unguarded_edits=self._edits)
        return structs.replace(report, change=change)


def _edits(
    before: Sequence[Passage], now: Sequence[Passage]
) -> Iterator[tuple[EditKind, list[Passage]]]:
    """Each passage that differs, with its old version and its new, as far as it has them."""
    moved = successors([one.digest for one in before], [one.digest for one in now])
    origins = {new: old for old, new in moved.items()}
    for place, passage in enumerate(now):
        if place not in origins:
            yield "added", [passage]
        elif before[origins[place]].digest != passage.digest:
            yield "changed", [before[origins[place]], passage]
    for place, passage in enumerate(before):
        if place not in moved:
            yield "removed", [passage]

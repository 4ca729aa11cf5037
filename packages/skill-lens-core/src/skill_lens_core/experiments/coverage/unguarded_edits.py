"""Name the passages that a change edits and that no case guards. It makes no run."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product

from msgspec import structs

from skill_lens_core.cache.store_experiment import StoreExperiment
from skill_lens_core.errors import UserError
from skill_lens_core.execution.sources import skills_of_arm
from skill_lens_core.experiments.coverage.cuts import skills_under_test
from skill_lens_core.experiments.coverage.findings import excerpt_of
from skill_lens_core.experiments.coverage.passages import Passage, SplitSkill, successors
from skill_lens_core.experiments.coverage.stored_map import StoredMaps
from skill_lens_core.models.coverage import EditKind, UnguardedEdit
from skill_lens_core.models.report import RunReport
from skill_lens_core.models.results import BASELINE, CANDIDATE, Outcome
from skill_lens_core.models.settings import Settings
from skill_lens_core.models.skill import Skill, Suite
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
            if old and new and old is not new and self._is_mapped(new):
                # This is only advice, so a file that has changed again must not end the run.
                with suppress(UserError):
                    await self._add(suite.label, SplitSkill(old), SplitSkill(new), quote)

    def _suites_of(self, skill: Skill) -> list[Suite]:
        """Today's suites that test it, and the base's cases, which a change is held to as well."""
        suites = [*self.plan.loaded.suites, *self.plan.selection.earlier]
        return [one for one in suites if skill.name in (s.name for s in skills_under_test(one))]

    def _is_mapped(self, skill: Skill) -> bool:
        maps = StoredMaps(self.cache)
        return any(maps.has_mapped(suite.skill.name) for suite in self._suites_of(skill))

    def _guarded(self, split: SplitSkill) -> set[str]:
        """The digests of its passages that some case guards."""
        maps, guarded = StoredMaps(self.cache), set[int]()
        for suite in self._suites_of(split.skill):
            for case, target in product(suite.cases, self.plan.target_names):
                if case_map := maps.of(suite.skill.name, case, target):
                    guarded |= case_map.guarded_in(split.passages)
        return {split.passages[index].digest for index in guarded}

    async def _add(self, label: str, old: SplitSkill, new: SplitSkill, quote: Quote) -> None:
        guarded = self._guarded(old) | self._guarded(new)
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
    moved = successors(
        [one.digest for one in before],
        [one.digest for one in now],
        lambda old, new: before[old].likeness(now[new]),
    )
    origins = {new: old for old, new in moved.items()}
    for place, passage in enumerate(now):
        if place not in origins:
            yield "added", [passage]
        elif before[origins[place]].digest != passage.digest:
            yield "changed", [before[origins[place]], passage]
    for place, passage in enumerate(before):
        if place not in moved:
            yield "removed", [passage]

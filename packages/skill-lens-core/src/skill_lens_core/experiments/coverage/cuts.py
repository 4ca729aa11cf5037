"""One case's work item on versions of its skills that lack some passages."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from skill_lens_core.experiments.coverage.passages import Passage, SplitSkill
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.coverage import CUT, IDLE, NO_SKILL_ARM
from skill_lens_core.models.results import NOTHING_TO_CHECK, Outcome
from skill_lens_core.models.skill import Skill, Suite
from skill_lens_core.planning.plan import WorkItem
from skill_lens_core.planning.variants import case_for, on_skills_of, without_skills
from skill_lens_core.stats.causes import Group


class CutVersions:
    """The passages that a case answers for: its skill's or, in a plugin's suite, every member's.

    A group holds indexes into `passages`.
    """

    def __init__(self, item: WorkItem, suite: Suite, split: Callable[[Skill], SplitSkill]) -> None:
        self.item, self._suite = item, suite
        self.splits = [split(skill) for skill in skills_under_test(suite)]
        self.places = [(one, index) for one in self.splits for index in range(len(one.passages))]
        """For each passage, its skill and its index there."""
        self.passages: list[Passage] = [one.passages[index] for one, index in self.places]

    def tidied(self, group: Group) -> Group:
        cuts = {split: split.tidied(self._cut_of(split, group)) for split in self.splits}
        return Group(one for one, (split, index) in enumerate(self.places) if index in cuts[split])

    def _cut_of(self, split: SplitSkill, group: Group) -> set[int]:
        return {self.places[one][1] for one in group if self.places[one][0] is split}

    def item_without(self, group: Group, number: int, scratch: Path) -> WorkItem:
        """The case's run of this `number`, without these passages. Its files go in `scratch`."""
        versions = {
            id(split.skill): split.without(self._cut_of(split, group), scratch)
            for split in self.splits
        }
        item = self.item
        skill = versions.get(id(item.skill), item.skill)
        return replace(
            item,
            id=structs.replace(item.id, arm=CUT, repeat_index=number),
            skill=skill,
            case=on_skills_of(replace(self._suite, skill=skill), self._suite, item.case),
            neighbours=tuple(versions.get(id(one), one) for one in item.neighbours),
        )

    def item_without_the_skill(self) -> WorkItem | None:
        """None for a case that makes no sense with no skill to offer."""
        (emptied,) = without_skills(NO_SKILL_ARM, [self._suite]).suites.values()
        assert isinstance(emptied, Suite)
        case = case_for(emptied, self._suite, self.item.case)
        if not isinstance(case, EvalCase) or not case.has_checks:
            return None
        item_id = structs.replace(self.item.id, arm=NO_SKILL_ARM)
        return WorkItem(item_id, emptied.skill, case, emptied.offered_beside(case))

    def idle_item(self) -> WorkItem:
        return replace(self.item, id=structs.replace(self.item.id, arm=IDLE), is_idle=True)


def skills_under_test(suite: Suite) -> tuple[Skill, ...]:
    return suite.offered_skills if suite.skill.absent else (suite.skill,)


def failures_in(outcome: Outcome) -> dict[str, bool]:
    """Whether each check failed, by its id. An evaluator with no checks counts as one."""
    failed: dict[str, bool] = {}
    for score in outcome.scores:
        for check in score.checks:
            failed[check.id] = failed.get(check.id, False) or not check.passed
        if not score.checks and score.detail != NOTHING_TO_CHECK:
            failed[score.evaluator] = not score.passed
    return failed

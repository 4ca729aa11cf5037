"""A case's work item on versions that lie between the baseline and the candidate."""

from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp

from skill_lens_core.experiments.hunks import Hunk, SkillEdit
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.skill import Suite
from skill_lens_core.planning.plan import WorkItem
from skill_lens_core.planning.variants import case_for
from skill_lens_core.stats.causes import Group


def offer_the_same_skills(old: WorkItem, new: WorkItem) -> bool:
    return [skill.name for skill in old.neighbours] == [skill.name for skill in new.neighbours]


class MixedVersions:
    """The hunks of every skill that a case is given. A group holds indexes into `hunks`."""

    def __init__(self, old: WorkItem, new: WorkItem) -> None:
        self._item = new
        self._skills = (new.skill, *new.neighbours)
        pairs = zip((old.skill, *old.neighbours), self._skills, strict=True)
        self._edits = {
            place: SkillEdit(before, after)
            for place, (before, after) in enumerate(pairs)
            # A routing case has no skill of its own, only the path of the one that it is about.
            if before != after and not after.absent
        }
        self.hunks = [hunk for edit in self._edits.values() for hunk in edit.hunks]

    def parses_with(self, group: Group) -> bool:
        taken = self._taken(group)
        return all(edit.parses_with(taken) for edit in self._edits.values())

    def item_with(self, group: Group, scratch: Path) -> WorkItem:
        """The candidate's item with only these hunks. Its files are written under `scratch`."""
        taken, skills = self._taken(group), list(self._skills)
        for place, edit in self._edits.items():
            if edit.hunks:
                skills[place] = edit.write(taken, Path(mkdtemp(dir=scratch)))
        skill, *neighbours = skills
        item = self._item
        written_for = Suite(item.id.skill_name, item.skill, (item.case,), item.neighbours)
        case = case_for(replace(written_for, skill=skill), written_for, item.case)
        assert isinstance(case, EvalCase)
        return replace(item, skill=skill, case=case, neighbours=tuple(neighbours))

    def _taken(self, group: Group) -> set[Hunk]:
        return {self.hunks[index] for index in group}

"""Which skills and cases a run's filters leave."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from skill_lens_core.models.settings import SelectionSettings
from skill_lens_core.models.skill import Suite
from skill_lens_core.planning.case_ids import only


@dataclass(slots=True)
class Selection:
    """The suites that will run, and the labels of the others by the reason that they will not."""

    suites: list[Suite] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    tag_filtered: list[str] = field(default_factory=list)
    case_filtered: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)

    @property
    def runnable(self) -> list[Suite]:
        """The suites without their blocked cases."""
        return [
            replace(suite, cases=tuple(case for case in suite.cases if not case.blocked))
            for suite in self.suites
        ]

    @property
    def needs_a_judge(self) -> bool:
        return any(case.needs_a_judge for suite in self.runnable for case in suite.cases)


def select(suites: Sequence[Suite], settings: SelectionSettings) -> Selection:
    """Apply `only`, then `tags`, then `case`."""
    selection = Selection()
    tags, part_of_name = set(settings.tags), (settings.case or "").casefold()
    if settings.only:
        suites = list(only(suites, settings.only))
    for suite in suites:
        tagged = [case for case in suite.cases if not tags or tags.intersection(case.tags)]
        named = tuple(case for case in tagged if part_of_name in case.name.casefold())
        if named:
            selection.suites.append(replace(suite, cases=named))
        elif tagged:
            selection.case_filtered.append(suite.label)
        elif suite.cases:
            selection.tag_filtered.append(suite.label)
        else:
            selection.skipped.append(suite.label)
    return selection

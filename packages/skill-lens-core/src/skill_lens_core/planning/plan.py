"""The plan of a run: its work items, and what will be compared. Pure."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, product
from typing import TYPE_CHECKING

from skill_lens_core.errors import Problem
from skill_lens_core.loading.suites import Loaded
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.comparison import Comparison, Side
from skill_lens_core.models.report import BaselineNote, Shard
from skill_lens_core.models.results import BASELINE, CANDIDATE, CONTRACT, INTENT, ItemId
from skill_lens_core.models.settings import Settings
from skill_lens_core.models.skill import Skill
from skill_lens_core.planning.change import CaseKey, PlannedChange
from skill_lens_core.planning.participants import Participants
from skill_lens_core.planning.selection import Selection
from skill_lens_core.planning.targets import Target
from skill_lens_core.planning.variants import CaseVersion, Variant, case_for
from skill_lens_core.text import count

if TYPE_CHECKING:
    from skill_lens_core.planning.experiment import Experiment

_NO_TARGET = "none"
"""Stands in so that a run which names no runner can still show its plan."""
_OPPOSITE_ARMS: dict[str, tuple[str, ...]] = {
    CANDIDATE: (BASELINE,),
    BASELINE: (CANDIDATE, CONTRACT),
    INTENT: (CANDIDATE,),
}


@dataclass(frozen=True, slots=True)
class WorkItem:
    """One run of an agent: a variant, a target, a case and a repetition."""

    id: ItemId
    skill: Skill
    case: EvalCase
    neighbours: tuple[Skill, ...] = ()
    purpose: str = ""
    """Set by an experiment, to keep its runs apart from the planned ones in the store."""
    is_idle: bool = False
    """No agent runs. The checks grade one that only says it is done."""

    @property
    def side(self) -> Side:
        return Side(self.id.arm, self.id.runner)


@dataclass(frozen=True, slots=True)
class Slice:
    """Marks a plan as one shard's part of a larger one."""

    shard: Shard
    whole: "Plan"


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Everything that is settled before any spend."""

    settings: Settings
    participants: Participants
    loaded: Loaded
    """All that was read, before any filter."""
    selection: Selection
    problems: Sequence[Problem] = ()
    """The user's mistakes so far. They wait for the executor's, so that all show at once."""
    experiments: Sequence[type["Experiment"]] = ()
    variants: Sequence[Variant] = ()
    comparisons: Sequence[Comparison] = ()
    items: Sequence[WorkItem] = ()
    """In the order skill, case, variant, target, repetition."""
    baseline_notes: Sequence[BaselineNote] = ()
    change: PlannedChange | None = None
    """Set if the baseline is a commit. It has the baseline's cases, in place of a variant."""
    slice: Slice | None = None

    @property
    def target_names(self) -> list[str]:
        return list(self.participants.targets) or [_NO_TARGET]

    @property
    def whole(self) -> "Plan":
        return self.slice.whole if self.slice else self

    @property
    def needs_a_judge(self) -> bool:
        return any(item.case.needs_a_judge for item in self.items)

    def target_of(self, item: WorkItem) -> Target:
        return self.participants.target_of(item.id)

    def with_variants(
        self, variants: Sequence[Variant], comparisons: Sequence[Comparison]
    ) -> "Plan":
        """The same plan with a work item for each variant, target, case and repetition."""
        items: list[WorkItem] = []
        notes: list[BaselineNote] = list(self.change.notes) if self.change else []
        from_the_base = self._items_of_the_base()
        for suite in self.selection.suites:
            versions = {}
            for variant in variants:
                version = variant.suites.get(suite.label)
                if isinstance(version, BaselineNote):
                    notes.append(version)
                elif version:
                    versions[variant.name] = version
            for case in suite.cases:
                for name, version in versions.items():
                    played = case_for(version, suite, case)
                    if isinstance(played, BaselineNote):
                        notes.append(played)
                    elif played:
                        items += self.items_of(name, CaseVersion.of(version, played))
                items += from_the_base.pop((suite.label, case.name), ())
        items += chain.from_iterable(from_the_base.values())
        notes = list(dict.fromkeys(notes))
        return replace(
            self, variants=variants, comparisons=comparisons, items=items, baseline_notes=notes
        )

    def _items_of_the_base(self) -> dict[CaseKey, list[WorkItem]]:
        items: dict[CaseKey, list[WorkItem]] = defaultdict(list)
        if self.change:
            for name, version in self.change.versions:
                items[version.suite.label, version.case.name] += self.items_of(name, version)
        return items

    def items_of(self, variant: str, version: CaseVersion) -> Iterator[WorkItem]:
        """One for each target and repetition."""
        suite, case, neighbours = version.suite, version.case, version.neighbours
        for target, index in product(self.target_names, range(self.settings.repeat)):
            item_id = ItemId(
                skill_name=suite.label,
                case_name=case.name,
                runner=target,
                arm=variant,
                repeat_index=index,
            )
            yield WorkItem(item_id, suite.skill, case, neighbours)

    @cached_property
    def compared_skills(self) -> set[tuple[str, str]]:
        """Each skill's label with each comparison's name, where the control has runs."""
        planned = {(item.id.skill_name, item.side) for item in self.items}
        return {
            (label, comparison.name)
            for label, side in planned
            for comparison in self.comparisons
            if side == comparison.control
        }

    def counterpart_of(self, item: WorkItem) -> WorkItem | None:
        """The planned item of the same case on the other side of its comparison, if it has one."""
        case, planned = (item.id.skill_name, item.id.case_name), self.whole._item_by_arm
        # An experiment's run is set beside the baseline or, with none, the whole skill.
        arms = _OPPOSITE_ARMS.get(item.id.arm, (BASELINE, CANDIDATE))
        return next((planned[arm, case] for arm in arms if (arm, case) in planned), None)

    @cached_property
    def _item_by_arm(self) -> dict[tuple[str, CaseKey], WorkItem]:
        return {(one.id.arm, (one.id.skill_name, one.id.case_name)): one for one in self.items}

    def is_of_a_retired_case(self, item_id: ItemId) -> bool:
        """Whether it is a run that only the base commit's suite calls for."""
        if item_id.arm == CONTRACT:
            return True
        return bool(self.change) and (item_id.skill_name, item_id.case_name) not in self._cases

    @cached_property
    def _cases(self) -> set[CaseKey]:
        return {(suite.label, case.name) for suite in self.selection.suites for case in suite.cases}

    def why_blocked(self, item: WorkItem) -> str:
        """Why the item cannot run faithfully on its target, or ""."""
        target = self.target_of(item)
        capabilities = target.runner.capabilities
        if item.case.blocked:
            return item.case.blocked
        if item.case.has_image and not self.settings.allow_images:
            return "its image is built or pulled outside the sandbox, which needs --allow-images"
        if item.case.turns and not capabilities.holds_conversations:
            return f"{target.name} cannot hold one conversation over several turns"
        if item.case.user and not capabilities.holds_conversations:
            return f"{target.name} cannot hold a conversation, so no `user` can answer it"
        if item.case.mcp_servers and not capabilities.offers_mcp_servers:
            return f"{target.name} cannot give its agent `mcp_servers`"
        if item.neighbours and not capabilities.offers_several_skills:
            return f"{target.name} cannot offer several skills at once"
        unmet: list[str] = []
        for check in item.case.checks:
            unmet += check.condition.unmet_needs(check.id, capabilities)
        return "; ".join(unmet)

    def __str__(self) -> str:
        own = [item for item in self.items if not self.is_of_a_retired_case(item.id)]
        arms = len({item.id.arm for item in own}) or 1
        repeat, runners = self.settings.repeat, len(self.target_names)
        cases = sum(len(suite.cases) for suite in self.selection.suites)
        factors = {"side": arms, "target": runners, "repeat": repeat}
        others = [count(n, noun) for noun, n in factors.items() if n > 1]
        sizes = " \N{MULTIPLICATION SIGN} ".join([count(cases, "case"), *others])
        fewer = arms * repeat * runners * cases - len(own)
        less = f", less {fewer:,} with no baseline" if fewer else ""
        retired = len(self.items) - len(own)
        more = f", plus {retired:,} of cases that were removed or edited" if retired else ""
        return f"Plan: {sizes}{less}{more} = {count(len(self.items), 'run')}"

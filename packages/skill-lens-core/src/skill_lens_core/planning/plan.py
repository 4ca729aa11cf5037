"""Which cases run, and the work items they make. Pure."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.report import BaselineNote
from skill_lens_core.models.results import Arm, ItemId
from skill_lens_core.models.settings import Settings
from skill_lens_core.models.skill import NO_SKILL, Skill, Suite
from skill_lens_core.planning.case_ids import only
from skill_lens_core.text import count

Baselines = Mapping[str, Suite | BaselineNote]
"""For each label, the suite with its baseline skills, or why there is nothing."""


@dataclass(frozen=True, slots=True)
class WorkItem:
    id: ItemId
    skill: Skill
    case: EvalCase
    neighbours: tuple[Skill, ...] = ()
    purpose: str = ""
    """Keeps a run that has some further purpose apart from the planned ones in the store."""


@dataclass(slots=True)
class Selection:
    suites: list[Suite] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    tag_filtered: list[str] = field(default_factory=list)
    case_filtered: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Plan:
    selection: Selection
    runners: list[str]
    repeat: int
    items: list[WorkItem]
    baseline_notes: list[BaselineNote]

    def __str__(self) -> str:
        arms = len({item.id.arm for item in self.items}) or 1
        cases = sum(len(suite.cases) for suite in self.selection.suites)
        factors = {"arm": arms, "repeat": self.repeat, "runner": len(self.runners), "case": cases}
        product = " \N{MULTIPLICATION SIGN} ".join(count(n, noun) for noun, n in factors.items())
        fewer = arms * self.repeat * len(self.runners) * cases - len(self.items)
        less = f", less {fewer:,} with no baseline" if fewer else ""
        return f"Plan: {product}{less} = {count(len(self.items), 'run')}"


def select(suites: Sequence[Suite], settings: Settings) -> Selection:
    selection, tags, text = Selection(), set(settings.tags), (settings.case or "").casefold()
    for suite in only(suites, settings.only) if settings.only else suites:
        tagged = [case for case in suite.cases if not tags or tags.intersection(case.tags)]
        named = tuple(case for case in tagged if text in case.name.casefold())
        if named:
            selection.suites.append(replace(suite, cases=named))
        elif tagged:
            selection.case_filtered.append(suite.label)
        else:
            (selection.tag_filtered if suite.cases else selection.skipped).append(suite.label)
    return selection


def make_plan(selection: Selection, runners: list[str], repeat: int, baselines: Baselines) -> Plan:
    """Items come in the order skill, case, arm, runner, repetition."""
    items: list[WorkItem] = []
    notes: list[BaselineNote] = []
    for suite in selection.suites:
        baseline = baselines.get(suite.label)
        if isinstance(baseline, BaselineNote):
            notes.append(baseline)
            baseline = None
        for case in suite.cases:
            items += _items("candidate", suite, case, runners, repeat)
            if baseline and _has_nothing_to_offer(baseline, case):
                notes.append(_nothing_to_offer(suite, case))
            elif baseline and not case.blocked:
                plain = _for_baseline(_graded_for(baseline, case), baseline.skill)
                plain = _under_the_same_guards(plain, suite, baseline)
                items += _items("baseline", baseline, plain, runners, repeat)
    return Plan(selection, runners, repeat, items, list(dict.fromkeys(notes)))


def without_its_skills(suite: Suite) -> Suite:
    """The `none` baseline. Neighbours stay, so that the arms differ in nothing else."""
    return replace(suite, skill=NO_SKILL, members=())


def _items(
    arm: Arm, suite: Suite, case: EvalCase, runners: list[str], repeat: int
) -> Iterator[WorkItem]:
    neighbours = suite.offered_beside(case)
    for runner in runners:
        for index in range(repeat):
            item = ItemId(
                skill_name=suite.label,
                case_name=case.name,
                runner=runner,
                arm=arm,
                repeat_index=index,
            )
            yield WorkItem(item, suite.skill, case, neighbours)


def _has_nothing_to_offer(baseline: Suite, case: EvalCase) -> bool:
    comparable = case.graders and case.graders.without_skill().items
    return case.mode == "offered" and _is_empty(baseline) and not comparable


def _is_empty(baseline: Suite) -> bool:
    return baseline.skill.absent and not baseline.members


def _graded_for(baseline: Suite, case: EvalCase) -> EvalCase:
    if case.graders is None or not _is_empty(baseline):
        return case
    graders = case.graders.without_skill()
    return case.model_copy(update={"graders": graders, "judge": graders.rubric})


def _nothing_to_offer(suite: Suite, case: EvalCase) -> BaselineNote:
    reason = "an offered case has no baseline without a skill to offer"
    return BaselineNote(skill_name=suite.label, case_name=case.name, kind="skipped", reason=reason)


def _for_baseline(case: EvalCase, baseline: Skill) -> EvalCase:
    """An input that is one of the skill's own files comes from the baseline, or not at all."""
    if not any(file.skill_path for file in case.inputs):
        return case
    shipped = () if baseline.absent else (baseline.path.name, *baseline.bundle.files)
    inputs = tuple(
        replace(file, source=baseline.directory / file.skill_path) if file.skill_path else file
        for file in case.inputs
        if not file.skill_path or file.skill_path in shipped
    )
    return case.model_copy(update={"inputs": inputs})


def _under_the_same_guards(case: EvalCase, candidate: Suite, baseline: Suite) -> EvalCase:
    """The candidate's checks bind whatever stands in for it, even if that is no skill at all."""
    name, stand_in = candidate.skill.name, baseline.skill.name
    if name == stand_in or not any(guard.active_under == name for guard in case.guards):
        return case
    guards = (
        replace(g, active_under=stand_in) if g.active_under == name else g for g in case.guards
    )
    return case.model_copy(update={"guards": tuple(guards)})

"""Variants: the versions of the skills that a run plays, and each case as a variant gets it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from skill_lens_core.agent.invocation import without_invocations
from skill_lens_core.models.case import EvalCase, InputFile
from skill_lens_core.models.conditions import WithoutSkill
from skill_lens_core.models.report import BaselineNote
from skill_lens_core.models.results import CANDIDATE
from skill_lens_core.models.skill import NO_SKILL, Skill, Suite

SuiteVersions = Mapping[str, Suite | BaselineNote]
"""For each label, the suite with one version of its skills, or why there is no such version."""


@dataclass(frozen=True, slots=True)
class Variant:
    """A version of the skills: the working tree, a commit, or none. It is an outcome's `arm`."""

    name: str
    suites: SuiteVersions


@dataclass(frozen=True, slots=True)
class CaseVersion:
    """One case with the skills that it is played on."""

    suite: Suite
    case: EvalCase
    neighbours: tuple[Skill, ...]

    @classmethod
    def of(cls, suite: Suite, case: EvalCase) -> "CaseVersion":
        return cls(suite, case, suite.offered_beside(case))


def working_tree(suites: Sequence[Suite]) -> Variant:
    return Variant(CANDIDATE, {suite.label: suite for suite in suites})


def without_skills(name: str, suites: Sequence[Suite]) -> Variant:
    """No skill at all. Neighbours stay, so that the variants differ in nothing else."""
    emptied = {
        suite.label: replace(
            suite, skill=_stand_in(suite), offered_skills=(), neighbours=_neighbours_alone(suite)
        )
        for suite in suites
    }
    return Variant(name, emptied)


def _neighbours_alone(suite: Suite) -> tuple[Skill, ...]:
    """The neighbours, without any file of the removed skills that they link to."""
    removed = [one.directory.resolve() for one in (suite.skill, *suite.offered_skills) if one.name]
    neighbours = []
    for skill in suite.neighbours:
        sources = {path: skill.source(path) for path in skill.bundle.shared}
        kept = [path for path in sources if not any(map(sources[path].is_relative_to, removed))]
        alone = replace(skill, bundle=replace(skill.bundle, shared=tuple(kept)))
        neighbours.append(skill if len(kept) == len(sources) else alone)
    return tuple(neighbours)


def _stand_in(suite: Suite) -> Skill:
    """No skill, but still the rest of its plugin."""
    if suite.skill.plugin:
        return replace(NO_SKILL, plugin=suite.skill.plugin, place=suite.skill.place)
    plugins = {skill.plugin.root: skill.plugin for skill in suite.offered_skills if skill.plugin}
    if len(plugins) != 1:
        return NO_SKILL
    (plugin,) = plugins.values()
    return replace(NO_SKILL, plugin=replace(plugin, skills=()))


def case_for(version: Suite, written_for: Suite, case: EvalCase) -> EvalCase | BaselineNote | None:
    """The case as this version of its suite plays it, or why it cannot. None needs no note."""
    if version is written_for:
        return case
    if _has_nothing_to_offer(version, case):
        reason = "an offered case has no baseline without a skill to offer"
        return BaselineNote(
            skill_name=written_for.label, case_name=case.name, kind="skipped", reason=reason
        )
    if case.blocked:
        return None
    if _is_empty(version):
        case = _without_checks_on_the_skill(case)
        case = case.model_copy(update={"inputs": _fixtures_of(case, written_for)})
        case = without_invocations(case, [written_for.skill, *written_for.offered_skills])
    return on_skills_of(version, written_for, case)


def on_skills_of(version: Suite, written_for: Suite, case: EvalCase) -> EvalCase:
    """The case with the skill's own files and guards moved over to another version of it."""
    case = _with_inputs_from(version.skill, written_for.skill, case)
    return _under_the_same_guards(case, written_for.skill, version.skill)


def _is_empty(version: Suite) -> bool:
    return version.skill.absent and not version.offered_skills


def _has_nothing_to_offer(version: Suite, case: EvalCase) -> bool:
    if case.mode != "offered" or not _is_empty(version):
        return False
    return not any(check.without_skill is WithoutSkill.GRADED for check in case.checks)


def _without_checks_on_the_skill(case: EvalCase) -> EvalCase:
    kept = [check for check in case.checks if check.without_skill is not WithoutSkill.LEFT_OUT]
    return case if len(kept) == len(case.checks) else case.with_checks(kept)


def _fixtures_of(case: EvalCase, written_for: Suite) -> tuple[InputFile, ...]:
    """The inputs that are no part of the skill. Without one of these, any skill would look good."""
    skill, fixtures = written_for.skill, []
    for file in case.inputs:
        is_named = file.source.name in skill.instructions
        if not file.skill_path:
            fixtures.append(file)
        elif not (skill.absent or file.is_needed_by_the_skill or is_named):
            fixtures.append(replace(file, skill_path=""))
    return tuple(fixtures)


def _with_inputs_from(skill: Skill, written_for: Skill, case: EvalCase) -> EvalCase:
    """An input that is one of the skill's own files comes from this version, or not at all."""
    if written_for.absent or not any(file.skill_path for file in case.inputs):
        return case
    shipped = {skill.path.name, *skill.bundle.files}
    directory = written_for.directory.resolve()
    inputs = []
    for file in case.inputs:
        # A plugin's files have a `skill_path` too, though they lie outside its skills.
        if not file.skill_path or file.source != directory / file.skill_path:
            inputs.append(file)
        elif file.skill_path in shipped:
            inputs.append(replace(file, source=skill.directory / file.skill_path))
    return case.model_copy(update={"inputs": tuple(inputs)})


def _under_the_same_guards(case: EvalCase, skill: Skill, stand_in: Skill) -> EvalCase:
    """A skill's guards bind whatever stands in for it, even if that is no skill at all."""
    if skill.name == stand_in.name:
        return case
    if not any(guard.active_under == skill.name for guard in case.guards):
        return case
    guards = tuple(
        replace(guard, active_under=stand_in.name) if guard.active_under == skill.name else guard
        for guard in case.guards
    )
    return case.model_copy(update={"guards": guards})

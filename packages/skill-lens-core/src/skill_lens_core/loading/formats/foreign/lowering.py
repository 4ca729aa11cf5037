"""Finish a translation, now that its skill is known, and read it as one of our own cases."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from skill_lens_core.errors import UserError
from skill_lens_core.loading.fixtures import FixtureReader
from skill_lens_core.loading.formats.foreign.translation import Keys, Translation
from skill_lens_core.loading.formats.native import read_lowered_case
from skill_lens_core.loading.parsing.validation import LocatedValue
from skill_lens_core.loading.skill_index import SkillIndex
from skill_lens_core.models.case import Blocker, EvalCase
from skill_lens_core.models.skill import Skill


def cases_of(
    translations: Sequence[Translation], directory: Path, own: Sequence[Skill], index: SkillIndex
) -> list[EvalCase]:
    """A case for each translation. `own` are the skills under test, in the suite's `directory`."""
    fixtures_for = cache(lambda file: FixtureReader(directory, file, may_lie_beside_the_skill=True))
    return [
        _case(translation, directory, own, index, fixtures_for(translation.file))
        for translation in translations
    ]


def _case(
    translation: Translation,
    directory: Path,
    own: Sequence[Skill],
    index: SkillIndex,
    fixtures: FixtureReader,
) -> EvalCase:
    written, blockers = translation.written(), list(translation.blockers)
    if own:
        written["skills"] = _neighbours(translation, own, index, blockers)
        offered = {*written["skills"], *(skill.name for skill in own)}
        written["assertions"] = [
            _without_unknown_forbidden(offered, check, blockers) for check in written["assertions"]
        ]
    has_work = "judge" in written or any(one["kind"] != "skills" for one in written["assertions"])
    # A baseline leaves out a check on loading, and then no longer means what the threshold did.
    checks_a_load = bool(
        translation.skills_checked("required") or translation.skills_checked("forbidden")
    )
    scores_a_load = "threshold" in written and checks_a_load
    written["run_without_skill"] = has_work and not scores_a_load
    if "trajectory" in written and not has_work and not translation.workspace:
        del written["workspace"]
    try:
        case = read_lowered_case(
            LocatedValue(written, translation.file, translation.line), directory, fixtures
        )
    except UserError as error:
        if not blockers:
            blockers += [Blocker(problem.message) for problem in error.problems]
        task, tags = written.get("task"), written.get("tags")
        case = EvalCase.of(
            name=translation.name.strip() or "unnamed",
            task=task if isinstance(task, str) else "",
            tags=list(map(str, tags)) if isinstance(tags, list) else [],
            file=translation.file,
            line=translation.line,
        )
    if not blockers and not case.checks:
        blockers.append(Blocker("nothing to grade; add a grader"))
    sources = (*case.also_read_from, *translation.sources)
    unique = tuple(dict.fromkeys(blockers))
    return case.model_copy(update={"blockers": unique, "also_read_from": sources})


def _without_unknown_forbidden(offered: set[str], check: Keys, blockers: list[Blocker]) -> Keys:
    """The check without the forbidden skills that are not here, and so could never load."""
    if check["kind"] != "skills" or not (forbidden := check.get("forbidden")):
        return check
    found = [name for name in forbidden if name in offered]
    if found or check.get("required"):
        return check | {"forbidden": found}
    blockers.append(Blocker(f"forbids the skill {forbidden[0]!r}, which was not found", True))
    return check


def _neighbours(
    translation: Translation, own: Sequence[Skill], index: SkillIndex, blockers: list[Blocker]
) -> list[str]:
    """The other skills that the case names. A forbidden one is offered, or it could never load."""
    found = list(filter(None, map(index.at, translation.skill_paths)))
    for path in translation.skill_paths:
        if index.at(path) is None:
            blockers.append(Blocker(f"there is no skill at {os.path.normpath(path)!r}"))
    needed = [*translation.other_skills, *translation.skills_checked("required")]
    forbidden = translation.skills_checked("forbidden")
    known = {skill.name for skill in (*own, *found)}
    for name in (*needed, *forbidden):
        skill = None if name in known else index.named(name, near=own[0].directory)
        if skill and skill.name == name:
            found.append(skill)
        elif name in needed and name not in known:
            blockers.append(Blocker(f"needs the skill {name!r}, which was not found", True))
    return sorted({skill.name for skill in found} - {skill.name for skill in own})

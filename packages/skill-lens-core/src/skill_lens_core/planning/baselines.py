"""Find what each skill is compared with. Git trouble gives a note, never an exception."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from skill_lens_core.errors import UserError
from skill_lens_core.git.repository import GitError, Repository
from skill_lens_core.git.shared_repository import SharedRepository
from skill_lens_core.loading.inputs import repository_root
from skill_lens_core.loading.suites import Loaded
from skill_lens_core.models.report import BaselineNote
from skill_lens_core.models.skill import Skill, Suite
from skill_lens_core.planning.skill_history import NoBaseline, SkillHistory, SkillUnchanged
from skill_lens_core.planning.variants import SuiteVersions
from skill_lens_core.text import well_formed

_SKILLS_AT_ONCE = 100


async def earlier_versions(
    suites: Sequence[Suite], loaded: Loaded, ref: str, scratch: Path
) -> SuiteVersions:
    """Each skill at the merge base with `ref` or, with no `ref`, before its last change."""
    turn, finding = asyncio.Semaphore(_SKILLS_AT_ONCE), asyncio.Lock()
    withheld = sorted(loaded.private_files)
    repositories: dict[Path, SharedRepository] = {}
    directories: defaultdict[Path, list[Path]] = defaultdict(list)

    async def repository_of(skill: Skill) -> SharedRepository:
        place = _place(skill)
        async with finding:
            if place not in repositories:
                root = (await Repository.around(skill.directory)).root
                repositories[place] = SharedRepository(root, directories[place])
        return repositories[place]

    async def find(skill: Skill) -> Skill | Exception:
        try:
            async with turn:
                if skill.bundle.over_cap:
                    raise GitError(skill.bundle.over_cap)
                history = SkillHistory(await repository_of(skill), skill, withheld, scratch)
                return await (history.at_merge_base(ref) if ref else history.previous())
        except (NoBaseline, GitError, UserError, OSError) as reason:
            return reason

    skills = {
        skill.path: skill for suite in suites for skill in suite.offered_skills or [suite.skill]
    }
    for skill in skills.values():
        directories[_place(skill)].append(skill.directory.resolve())
    async with asyncio.TaskGroup() as group:
        tasks = {path: group.create_task(find(skill)) for path, skill in skills.items()}
    found = {path: task.result() for path, task in tasks.items()}
    return {suite.label: _as_it_was(suite, found, bool(ref)) for suite in suites}


def _place(skill: Skill) -> Path:
    """The same for all the skills of one repository."""
    return repository_root(real := skill.directory.resolve()) or real


def _as_it_was(
    suite: Suite, found: dict[Path, Skill | Exception], by_ref: bool
) -> Suite | BaselineNote:
    """A plugin's earlier self lacks its new skills, and keeps its unchanged ones."""
    earlier, reasons = [], []
    for skill in suite.offered_skills or [suite.skill]:
        if isinstance(old := found[skill.path], Skill):
            earlier.append(old)
        elif not suite.offered_skills or not isinstance(old, NoBaseline):
            return _note(suite, old, skipped=by_ref and isinstance(old, NoBaseline))
        elif isinstance(old, SkillUnchanged):
            earlier.append(skill)
            reasons.append(old)
    if not suite.offered_skills:
        return replace(suite, skill=earlier[0])
    if len(reasons) == len(suite.offered_skills):
        return _note(suite, reasons[0], skipped=by_ref)
    return replace(suite, offered_skills=tuple(earlier))


def _note(suite: Suite, reason: Exception, *, skipped: bool) -> BaselineNote:
    return BaselineNote(
        skill_name=suite.label,
        kind="skipped" if skipped else "unavailable",
        reason=well_formed(str(reason)),
    )

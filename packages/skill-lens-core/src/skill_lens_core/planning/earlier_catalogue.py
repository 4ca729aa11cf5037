"""The baseline of `route`: all the skills as they stood at one commit."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from tempfile import mkdtemp

from skill_lens_core.errors import UserError
from skill_lens_core.git.repository import GitError, Repository, literal
from skill_lens_core.git.revisions import Revision
from skill_lens_core.loading.bundle import is_withheld
from skill_lens_core.loading.inputs import repository_root
from skill_lens_core.loading.skills import SKILL_FILE
from skill_lens_core.loading.suites import Loaded
from skill_lens_core.models.report import EVERY_SKILL, NEW_SKILL, BaselineNote
from skill_lens_core.models.skill import Bundle, Skill, Suite
from skill_lens_core.planning.variants import SuiteVersions
from skill_lens_core.text import well_formed


async def earlier_catalogue(
    suites: Sequence[Suite], loaded: Loaded, ref: str, scratch: Path
) -> SuiteVersions:
    """At the merge base with `ref` or, with no `ref`, before the last edit of any SKILL.md."""
    today = suites[0].offered_skills if suites else ()
    try:
        earlier = await _catalogue(today, loaded, ref, scratch) if today else ()
    except (GitError, OSError, ValueError) as error:
        note = BaselineNote(
            skill_name=EVERY_SKILL, kind="unavailable", reason=well_formed(str(error))
        )
        return dict.fromkeys((suite.label for suite in suites), note)
    if [_listing(skill) for skill in earlier] == [_listing(skill) for skill in today]:
        note = BaselineNote(skill_name=EVERY_SKILL, kind="skipped", reason="no frontmatter changed")
        return dict.fromkeys((suite.label for suite in suites), note)
    existed = {skill.name for skill in earlier}
    return {
        suite.label: replace(suite, offered_skills=earlier)
        if owner_of(suite) in existed
        else BaselineNote(skill_name=suite.label, kind="skipped", reason=NEW_SKILL)
        for suite in suites
    }


def owner_of(suite: Suite) -> str:
    wanted = suite.cases[0].trajectory
    return (*wanted.skills_loaded, *wanted.skills_not_loaded)[0] if wanted else ""


def _listing(skill: Skill) -> tuple[str, str]:
    return skill.name, skill.frontmatter


async def _catalogue(
    today: Sequence[Skill], loaded: Loaded, ref: str, scratch: Path
) -> tuple[Skill, ...]:
    repository = await Repository.around(today[0].directory)
    _require_one_repository(today)

    def in_git(path: Path) -> str:
        return Path(os.path.relpath(path.resolve(), repository.root)).as_posix()

    by_path = {in_git(skill.path): skill for skill in today}
    displaced = {in_git(suite.skill.path) for suite in loaded.suites} - by_path.keys()
    roots = [root.resolve() for root in loaded.roots]
    linked = [s.path for s in today if not any(map(s.path.resolve().is_relative_to, roots))]
    inside = [literal(in_git(place)) for place in (*roots, *linked)]
    if ref:
        commit = await repository.text("merge-base", "--end-of-options", ref, "HEAD")
    else:
        commit = await _before_the_last_edit(repository, inside, set(by_path))
    to_read = displaced | await _edited_since(repository, commit, inside)
    earlier: dict[str, Skill] = {}
    for path in sorted(await _skill_files(repository, commit, inside), key=displaced.__contains__):
        skill = None if path in to_read else by_path.get(path)
        with suppress(UserError):
            if path in to_read and (revision := await Revision.at(repository, commit, path, set())):
                bundle = by_path[path].bundle if path in by_path else Bundle()
                skill = await revision.write_to(Path(mkdtemp(dir=scratch)), bundle)
        if skill:
            earlier.setdefault(skill.name, skill)
    return tuple(sorted(earlier.values(), key=lambda skill: skill.name))


def _require_one_repository(skills: Sequence[Skill]) -> None:
    """A skill in a submodule is in no commit of this repository, and would always count as new."""
    home = repository_root(skills[0].directory.resolve())
    for skill in skills:
        if repository_root(skill.directory.resolve()) != home:
            raise GitError(f"`{skill.name}` is in another repository than `{skills[0].name}`")


async def _before_the_last_edit(repository: Repository, inside: list[str], today: set[str]) -> str:
    committed = await _skill_files(repository, "HEAD", inside)
    if not today.issubset(committed) or await _edited_since(repository, "HEAD", inside):
        return "HEAD"
    every_skill = f":(glob)**/{SKILL_FILE}"
    for commit in (await repository.text("log", "-50", "--format=%H", "--", every_skill)).split():
        # A first commit, or the end of a shallow clone, has no parent.
        with suppress(GitError):
            if await _edited_since(repository, f"{commit}^", inside):
                return f"{commit}^"
    raise GitError("no earlier commit has other skills; a shallow clone needs fetch-depth: 0")


async def _edited_since(repository: Repository, commit: str, inside: list[str]) -> set[str]:
    names = await repository.fields(
        "diff", "-z", "--name-only", "--no-renames", commit, "--", *inside
    )
    return set(filter(_is_a_skill, names))


async def _skill_files(repository: Repository, commit: str, inside: list[str]) -> list[str]:
    names = await repository.fields("ls-tree", "-rz", "--name-only", commit, "--", *inside)
    return list(filter(_is_a_skill, names))


def _is_a_skill(path: str) -> bool:
    file = PurePosixPath(path)
    return file.name == SKILL_FILE and not is_withheld(f"{file.parent}/any")

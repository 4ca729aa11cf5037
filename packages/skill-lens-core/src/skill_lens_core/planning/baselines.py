"""Find what each skill is compared with. Git trouble gives a note, never an exception."""

import asyncio
import os
import posixpath
from bisect import bisect_left
from collections import defaultdict
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress
from dataclasses import replace
from itertools import islice, takewhile
from pathlib import Path
from tempfile import mkdtemp

from skill_lens_core.errors import UserError
from skill_lens_core.git.repository import GitError, Repository, literal
from skill_lens_core.git.revisions import Revision, same_files
from skill_lens_core.git.shared_repository import SharedRepository
from skill_lens_core.loading.inputs import repository_root
from skill_lens_core.loading.suites import Loaded
from skill_lens_core.models.report import NEW_SKILL, BaselineNote
from skill_lens_core.models.skill import Skill, Suite
from skill_lens_core.planning.variants import SuiteVersions
from skill_lens_core.text import well_formed

MOST_COMMITS = 50
_SKILLS_AT_ONCE = 100


class _NoBaseline(Exception):
    pass


class _New(_NoBaseline):
    """The skill did not exist."""


class _Unchanged(_NoBaseline):
    """The skill was as it is now."""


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
                history = _History(await repository_of(skill), skill, withheld, scratch)
                return await (history.at_merge_base(ref) if ref else history.previous())
        except (_NoBaseline, GitError, UserError, OSError) as reason:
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
        elif not suite.offered_skills or not isinstance(old, _NoBaseline):
            return _note(suite, old, skipped=by_ref and isinstance(old, _NoBaseline))
        elif isinstance(old, _Unchanged):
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


class _History:
    def __init__(
        self, repository: SharedRepository, skill: Skill, private: list[str], scratch: Path
    ) -> None:
        """`private` is sorted."""
        self._repository, self._skill, self._scratch = repository, skill, scratch
        file = skill.path.resolve()
        if not file.is_relative_to(repository.root):
            raise GitError(f"{skill.path} is a link out of its repository")
        self._path = file.relative_to(repository.root).as_posix()
        inside = os.path.join(file.parent, "")
        following = islice(private, bisect_left(private, inside), None)
        own = takewhile(lambda path: path.startswith(inside), following)
        self._private = {path.removeprefix(inside) for path in own}

    async def previous(self) -> Skill:
        seen = 0
        async with aclosing(self._revisions()) as revisions:
            async for revision in revisions:
                seen += 1
                if self._skill.version and revision.skill.version == self._skill.version:
                    continue
                old = await self._write(revision)
                if self._skill.version or not await self._unchanged_since(old):
                    return old
        if not seen:
            raise _New(f"{self._path} is not committed")
        what = f"a version other than {self._skill.version}" if self._skill.version else "a change"
        hint = await self._shallow_hint()
        raise (GitError if hint else _Unchanged)(f"no earlier commit has {what}{hint}")

    async def at_merge_base(self, ref: str) -> Skill:
        try:
            base = await self._repository.text("merge-base", "--end-of-options", ref, "HEAD")
        except GitError as trouble:
            hint = await self._shallow_hint()
            raise GitError(f"no merge base with {ref}: {trouble}{hint}") from None
        revision = await self._at(base, self._path)
        if revision is None and (path := await self._path_at(base)):
            revision = await self._at(base, path)
        if revision is None:
            raise _New(f"{NEW_SKILL} since {ref}")
        old = await self._write(revision)
        if await self._unchanged_since(old):
            raise _Unchanged(f"the skill is unchanged since {ref}")
        return old

    async def _path_at(self, base: str) -> str | None:
        """Follows moves commit by commit, so that one is found although edits came after it."""
        path = await self._repository.moved_from(self._path, "HEAD") or self._path
        head = "HEAD"
        while await self._at(base, path) is None:
            added = await self._repository.text(
                "log",
                "-1",
                "--format=%H",
                "--diff-filter=A",
                f"{base}..{head}",
                "--",
                literal(path),
            )
            if not added or not (moved := await self._moved_in(added, path)):
                return None
            path, head = moved, f"{added}^"
        return path

    async def _revisions(self) -> AsyncGenerator[Revision, None]:
        """Newest first, passing over those that do not parse."""
        path: str | None = self._path
        head, left = "HEAD", MOST_COMMITS
        while path and left:
            directory, oldest = path.removesuffix(posixpath.basename(path)), None
            for commit in await self._repository.commits_to(directory, head, left):
                left -= 1
                try:
                    revision = await self._at(commit, path)
                except UserError:
                    oldest = commit
                    continue
                if revision is not None:
                    oldest = commit
                    yield revision
            path, head = oldest and await self._moved_in(oldest, path), f"{oldest}^"

    async def _moved_in(self, commit: str, path: str) -> str | None:
        # A first commit has no parent to compare with.
        with suppress(GitError):
            return await self._repository.moved_from(path, f"{commit}^", commit)
        return None

    async def _at(self, commit: str, path: str) -> Revision | None:
        return await Revision.at(self._repository, commit, path, self._private)

    async def _write(self, revision: Revision) -> Skill:
        return await revision.write_to(Path(mkdtemp(dir=self._scratch)), self._skill.bundle)

    async def _unchanged_since(self, old: Skill) -> bool:
        here = self._skill.directory.resolve().relative_to(self._repository.root).parts
        visible = await self._repository.visible_under("".join(f"{part}/" for part in here))
        return same_files(old, self._skill, visible)

    async def _shallow_hint(self) -> str:
        shallow = await self._repository.text("rev-parse", "--is-shallow-repository") == "true"
        return "; this clone is shallow, so fetch its history (fetch-depth: 0)" if shallow else ""

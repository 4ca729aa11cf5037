"""Search the git history of one skill for its earlier version."""

import os
import posixpath
from bisect import bisect_left
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from itertools import islice, takewhile
from pathlib import Path
from tempfile import mkdtemp

from skill_lens_core.errors import UserError
from skill_lens_core.git.repository import GitError, literal
from skill_lens_core.git.revisions import Revision, same_files
from skill_lens_core.git.shared_repository import SharedRepository
from skill_lens_core.models.report import NEW_SKILL
from skill_lens_core.models.skill import Skill

MAX_COMMITS = 50


class NoBaseline(Exception):
    pass


class SkillIsNew(NoBaseline):
    """The skill did not exist."""


class SkillUnchanged(NoBaseline):
    """The skill was as it is now."""


class SkillHistory:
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
            raise SkillIsNew(f"{self._path} is not committed")
        what = f"a version other than {self._skill.version}" if self._skill.version else "a change"
        hint = await self._shallow_hint()
        raise (GitError if hint else SkillUnchanged)(f"no earlier commit has {what}{hint}")

    async def at_merge_base(self, ref: str) -> Skill:
        try:
            base = await self._repository.text("merge-base", "--end-of-options", ref, "HEAD")
        except GitError as error:
            hint = await self._shallow_hint()
            raise GitError(f"no merge base with {ref}: {error}{hint}") from None
        revision = await self._at(base, self._path)
        if revision is None and (path := await self._path_at(base)):
            revision = await self._at(base, path)
        if revision is None:
            raise SkillIsNew(f"{NEW_SKILL} since {ref}")
        old = await self._write(revision)
        if await self._unchanged_since(old):
            raise SkillUnchanged(f"the skill is unchanged since {ref}")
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
        head, left = "HEAD", MAX_COMMITS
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

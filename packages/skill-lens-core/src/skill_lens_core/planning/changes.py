"""`--changed-since`: keep the skills that a change could have affected."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from skill_lens_core.errors import UserError
from skill_lens_core.git.repository import GitError, Repository
from skill_lens_core.loading.inputs import repository_root
from skill_lens_core.models.settings import Settings
from skill_lens_core.models.skill import Suite
from skill_lens_core.planning.selection import Selection


@dataclass(slots=True)
class _Changes:
    """The paths that changed since a commit."""

    files: set[Path] = field(default_factory=set)
    """Committed or not. A submodule or a link stands for all that is under it."""
    directories: set[Path] = field(default_factory=set)
    ignored: set[Path] = field(default_factory=set)
    """Git cannot say whether these changed, so they count as if they had."""

    def affect(self, source: Path) -> bool:
        """Whether this file or directory changed, or anything in it or above it did."""
        real = source.resolve()
        if real in self.directories:
            return True
        return any(path in self.files or path in self.ignored for path in (real, *real.parents))


async def keep_changed(
    selection: Selection, ref: str, settings: Settings, affects_every_case: Callable[[Path], bool]
) -> None:
    """Move the suites that nothing since `ref` could have affected to `selection.unchanged`.

    A git error is a UserError here, since selecting nothing would pass.
    """
    directories = (suite.skill.directory.resolve() for suite in selection.suites)
    changes = _Changes()
    try:
        for root in {repository_root(directory) or directory for directory in directories}:
            await _add_changes(changes, await _outermost(root), ref)
    except GitError as error:
        fix = "check the name, and that the clone has its history (fetch-depth: 0)"
        raise UserError(f"--changed-since {ref}: {error}; {fix}") from None
    changes.files -= {path.resolve() for path in settings.report_paths}
    changes.directories = {parent for file in changes.files for parent in file.parents}
    if settings.config_path and settings.config_path.resolve() in changes.files:
        return
    if any(map(affects_every_case, changes.files)):
        return
    is_affected = cache(changes.affect)
    affected = []
    for suite in selection.suites:
        if any(map(is_affected, _sources(suite))):
            affected.append(suite)
        else:
            selection.unchanged.append(suite.label)
    selection.suites = affected


async def _outermost(root: Path) -> Repository:
    """The outermost superproject of the repository at `root`, or that repository itself.

    In a submodule, a name such as `origin/main` would mean another history.
    """
    while superproject := await Repository(root).text(
        "rev-parse", "--show-superproject-working-tree"
    ):
        root = Path(superproject).resolve()
    return Repository(root)


async def _add_changes(changes: _Changes, repository: Repository, ref: str) -> None:
    base = await repository.text("merge-base", "--end-of-options", ref, "HEAD")
    differing = "diff", "-z", "--name-only", "--no-renames", "--ignore-submodules=none"
    untracked = "ls-files", "-z", "--others", "--exclude-standard"
    names = await repository.fields(*differing, base, "--") + await repository.fields(*untracked)
    files = [repository.root / name for name in names]
    changes.files.update(files)
    changes.files.update(Path(os.path.realpath(file)) for file in files)
    ignored = await repository.fields(*untracked, "--ignored", "--directory")
    changes.ignored.update(repository.root / name for name in ignored)


def _sources(suite: Suite) -> Iterator[Path]:
    """The files and directories that the suite's results depend on."""
    for skill in (suite.skill, *suite.offered_skills, *suite.neighbours):
        yield skill.directory
    for case in suite.cases:
        yield from case.also_read_from
        if case.file:
            yield case.file
        # A file removed from an input directory changes it too.
        yield from (file.source.parent for file in case.inputs)
        yield from (guard.file for guard in case.guards)
        codes = (*case.code.values(), *(guard.code for guard in case.guards))
        yield from (code.file.parent for code in codes if code)

"""`--changed-since`: keep the skills that a change could have affected."""

from collections.abc import Iterator
from pathlib import Path

from skill_lens_core.engine.git import GitTrouble, Repository
from skill_lens_core.engine.plan import Selection
from skill_lens_core.errors import UserError
from skill_lens_core.loading.inputs import repository_root
from skill_lens_core.models.settings import Settings
from skill_lens_core.models.skill import Suite


async def keep_changed(selection: Selection, ref: str, settings: Settings) -> None:
    """Git trouble is a mistake here, since selecting nothing would pass."""
    roots = {
        repository_root(s.skill.directory.resolve()) or s.skill.directory for s in selection.suites
    }
    changed: set[Path] = set()
    for root in roots:
        try:
            changed |= await _changed_paths(Repository(root), ref, settings)
        except GitTrouble as trouble:
            fix = "check the name, and that the clone has its history (fetch-depth: 0)"
            raise UserError(f"--changed-since {ref}: {trouble}; {fix}") from None
    if settings.config_path and settings.config_path.resolve() in changed:
        return
    suites, selection.suites = selection.suites, []
    for suite in suites:
        if changed.isdisjoint(path.resolve() for path in _sources(suite)):
            selection.unchanged.append(suite.label)
        else:
            selection.suites.append(suite)


async def _changed_paths(repository: Repository, ref: str, settings: Settings) -> set[Path]:
    """Each changed file and every directory above it, committed or not."""
    base = await repository.text("merge-base", "--end-of-options", ref, "HEAD")
    names = await repository.fields("diff", "-z", "--name-only", "--no-renames", base, "--")
    names += await repository.fields("ls-files", "-z", "--others", "--exclude-standard")
    files = {repository.root / name for name in names} - {
        p.resolve() for p in settings.report_paths
    }
    return {path for file in files for path in (file, *file.parents)}


def _sources(suite: Suite) -> Iterator[Path]:
    for skill in (suite.skill, *suite.members, *suite.neighbours):
        yield skill.directory
    for case in suite.cases:
        yield from filter(None, (case.file, *case.libraries))
        for file in case.inputs:
            # A file removed from an input directory changes it too.
            yield file.source.parent
        yield from (guard.file for guard in case.guards)

"""Find a YAML case's files: the fixtures that the agent gets, and those kept for its checks."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path

from skill_lens_core.checks.command import CommandCheck
from skill_lens_core.errors import Problems
from skill_lens_core.loading.inputs import InputFinder
from skill_lens_core.loading.parsing.validation import Blame
from skill_lens_core.models.case import InputFile, WorkspaceSpec
from skill_lens_core.models.conditions import CaseCheck
from skill_lens_core.models.sources import copies_of


@dataclass(slots=True)
class CaseFiles:
    """The files of one case, and its checks once they know theirs."""

    inputs: tuple[InputFile, ...] = ()
    checks: list[CaseCheck] = field(default_factory=list)
    check_files: dict[str, tuple[InputFile, ...]] = field(default_factory=dict)
    check_sources: list[Path] = field(default_factory=list)
    """The files and directories on disk that `check_files` came from."""


class FixtureReader:
    """Resolves the paths of one eval file. A fixture that many cases share is listed once."""

    def __init__(
        self, skill_directory: Path, eval_file: Path, *, may_lie_beside_the_skill: bool = False
    ) -> None:
        self._may_lie_beside_the_skill = may_lie_beside_the_skill
        self._skill_directory, self._eval_file = skill_directory, eval_file
        self._list = cache(self._list_files)
        self._digest = cache(_digest_of)
        self._inputs: dict[object, tuple[InputFile, ...]] = {}

    def read(
        self,
        workspace: WorkspaceSpec | None,
        checks: Sequence[CaseCheck],
        blame: Blame,
        problems: Problems,
    ) -> CaseFiles:
        found, fixture_roots = CaseFiles(), []
        for target, source in workspace.copies if workspace else ():
            try:
                found.inputs += self._list(source, target)
                fixture_roots.append(self._finder.locate(source))
            except (ValueError, OSError) as error:
                problems.append(blame(("workspace", "from"), str(error)))
        for check in checks:
            if isinstance(check.condition, CommandCheck) and check.condition.files:
                try:
                    condition = self._add_check_files(check.condition, found, fixture_roots)
                    check = replace(check, condition=condition)
                except (ValueError, OSError) as error:
                    problems.append(blame((*check.location, "files"), str(error)))
            found.checks.append(check)
        # Like cases get the very same tuple, by which its files are later hashed only once.
        hidden = frozenset(sources_of(found.check_files))
        if (key := (tuple(workspace.copies) if workspace else (), hidden)) not in self._inputs:
            self._inputs[key] = tuple(file for file in found.inputs if file.source not in hidden)
        found.inputs = self._inputs[key]
        return found

    @cached_property
    def _finder(self) -> InputFinder:
        return InputFinder(self._skill_directory, self._eval_file)

    def _list_files(self, source: str, target: str | None) -> tuple[InputFile, ...]:
        files = self._finder.copy(source, target)
        if self._may_lie_beside_the_skill:
            # Other tools keep fixtures beside SKILL.md, and every arm needs them.
            return tuple(
                file if file.is_needed_by_the_skill else replace(file, skill_path="")
                for file in files
            )
        return tuple(files)

    def _add_check_files(
        self, check: CommandCheck, found: CaseFiles, fixture_roots: list[Path]
    ) -> CommandCheck:
        files: list[InputFile] = []
        for target, source in copies_of(check.files):
            root, listed = self._finder.locate(source), self._list(source, target)
            _refuse_unless_hideable(source, root, listed, fixture_roots)
            if target is None:
                # A part of the fixture goes back to its place in it.
                in_fixture = {file.source: file for file in found.inputs}
                listed = tuple(in_fixture.get(file.source, file) for file in listed)
            files += listed
            linked = [file.source for file in listed if not file.source.is_relative_to(root)]
            found.check_sources += [root, *linked]
        digest = self._digest(tuple(files))
        # They are the check's, so a baseline is graded by them too, and not by its own version.
        found.check_files[digest] = tuple(replace(file, skill_path="") for file in files)
        return check.with_files(digest)


def sources_of(check_files: dict[str, tuple[InputFile, ...]]) -> set[Path]:
    """The files on disk that no agent may read."""
    sources: set[Path] = set()
    for files in check_files.values():
        sources.update(file.source for file in files)
    return sources


def _refuse_unless_hideable(
    written: str, root: Path, files: Sequence[InputFile], fixture_roots: list[Path]
) -> None:
    """Raise ValueError unless the files can be kept from the agent, at no cost to its task."""
    if not files:
        raise ValueError(f"{written!r} holds no file")
    for file in files:
        if file.is_needed_by_the_skill:
            fault = f"would keep the skill's own {file.skill_path!r} from the agent"
            raise ValueError(f"{written!r} {fault}; use a copy in evals/")
    for fixture in fixture_roots:
        if fixture.is_relative_to(root):
            raise ValueError(f"{written!r} would keep a whole fixture from the agent; name less")
        around = [parent for parent in root.parents if parent.is_relative_to(fixture)]
        if any(os.path.lexists(parent / ".git") for parent in around):
            fault = "is inside a fixture's repository, where the agent could read it in the history"
            raise ValueError(f"{written!r} {fault}; move it out")


def _digest_of(files: tuple[InputFile, ...]) -> str:
    """Covers each file's place, content and right to run, and no path of this machine."""
    digest = hashlib.sha256()
    for file in files:
        with file.source.open("rb") as opened:
            content = hashlib.file_digest(opened, "sha256").hexdigest()
        is_executable = bool(file.source.stat().st_mode & 0o100)
        digest.update(ascii((file.target, content, is_executable)).encode())
    return digest.hexdigest()

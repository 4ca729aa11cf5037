"""The environment that is a temporary directory and this machine's own programs."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp
from typing import TYPE_CHECKING, Self

from skill_lens_core.environment import snapshots
from skill_lens_core.environment.base import Command, Environment
from skill_lens_core.environment.changes import FileChange, without_tool_files
from skill_lens_core.environment.confinement import Sandbox
from skill_lens_core.environment.copies import Directory, empty_copy
from skill_lens_core.environment.documents import DocumentReader
from skill_lens_core.environment.errors import SetupError
from skill_lens_core.environment.files import MissingFile, Refused, walk
from skill_lens_core.environment.machine import Machine
from skill_lens_core.environment.outside_changes import OutsideChanges
from skill_lens_core.environment.process import ProcessResult
from skill_lens_core.environment.scratch import ScratchDirectory, kept_directory, remove_tree
from skill_lens_core.environment.scripts import ScriptSandbox
from skill_lens_core.environment.snapshots import ReadBlob, SnapshotEntry, entries_in
from skill_lens_core.environment.workspace import Workspace, supplied_files
from skill_lens_core.models.case import EvalCase, InputFile
from skill_lens_core.models.conditions import CannotGrade
from skill_lens_core.models.settings import Settings

if TYPE_CHECKING:
    from skill_lens_core.environment.sandboxes import Sandboxes
    from skill_lens_core.environment.shell import Shell, ShellResult
    from skill_lens_core.environment.view import Contents, MountPoints, SandboxView


class LocalEnvironment(Environment):
    """Copies the case's files into a new directory, and runs commands in this machine's sandbox."""

    def __init__(
        self, case: EvalCase, settings: Settings, machine: Machine | None, *, may_overlay: bool
    ) -> None:
        super().__init__(case, settings)
        self._shared_machine, self._may_overlay = machine, may_overlay

    @cached_property
    def _outside_changes(self) -> OutsideChanges:
        return OutsideChanges(self._scratch_directory)

    @cached_property
    def _documents(self) -> DocumentReader:
        return DocumentReader()

    @cached_property
    def _machine(self) -> Machine:
        return self._shared_machine or Machine(self.settings)

    def fingerprint(self, digest_file: Callable[[Path], str]) -> object:
        files = [
            {
                "target": file.target,
                "source": digest_file(file.source),
                "skill_path": file.skill_path,
                "listed_as": file.listed_as,
            }
            for file in self.case.inputs
        ]
        if context := self.case.build_context:
            return [files, [(file.target, digest_file(file.source)) for file in context]]
        return files

    @contextmanager
    def opened(self) -> Iterator[Self]:
        if self.case.workspace is None:
            yield self
            return
        with ExitStack() as self._cleanup:
            self._kept: list[Path] = []
            try:
                self._open()
            except OSError as error:
                raise SetupError(error) from None
            try:
                yield self
            except BaseException:
                # No outcome will name them, so they must not stay even if they were to be kept.
                for directory in self._kept:
                    remove_tree(directory)
                raise

    def _open(self) -> None:
        self.workspace = Workspace(self._workspace_directory(), self.settings)

    def _scratch_directory(self) -> Path:
        return self._cleanup.enter_context(ScratchDirectory())

    def _workspace_directory(self) -> Path:
        if not self.settings.keep_workspace:
            return self._scratch_directory()
        self._kept.append(kept_directory())
        return self._kept[-1]

    async def set_up(self) -> None:
        if self.workspace is None:
            return
        try:
            self.workspace.fill(supplied_files(self.case))
        except (OSError, Refused) as error:
            raise SetupError(error) from None

    @property
    def interpreters(self) -> Mapping[str, Sequence[str]]:
        return self._require_scripts().interpreters

    @property
    def python(self) -> str:
        return sys.executable

    async def run(self, command: Command) -> ProcessResult:
        return await self._require_scripts().run(command, self.root)

    @property
    def offers_shell(self) -> bool:
        if self.case.workspace is None or not self.settings.allow_shell:
            return False
        if self.case.workspace.shell is not None:
            return self.case.workspace.shell
        if self.case.needs_shell:
            return True
        return self.case.skill_uses_bash and self._machine.sandbox.backend != "none"

    def view(
        self,
        sandbox: Sandbox,
        *,
        readable: Sequence[str] = (),
        git_ignored: Sequence[str] = (),
        belongs_to_runner: Callable[[str], bool] = lambda _: True,
    ) -> AbstractAsyncContextManager["SandboxView"]:
        if self._depends_on_paths and self._machine.sandbox.moves_paths != sandbox.moves_paths:
            raise SetupError("setup and images need product_sandbox and script_sandbox to agree")
        return self._sandboxes().view(sandbox, readable, git_ignored, belongs_to_runner)

    def shell(self) -> AbstractAsyncContextManager["Shell"]:
        return self._sandboxes().shell()

    async def run_check(self, command: str, files: Sequence[InputFile] = ()) -> "ShellResult":
        return await self._sandboxes().run_check(command, files)

    async def keep_shell(self) -> str:
        if self.workspace is None or not self.case.needs_sandbox:
            return ""
        return await self._sandboxes().keep_shell(self._workspace_directory())

    def _sandboxes(self) -> "Sandboxes":
        # Imported late, as most runs open no sandbox.
        from skill_lens_core.environment.sandboxes import Sandboxes

        return Sandboxes(
            self, self._machine, self._outside_changes, self._contents, self._may_overlay
        )

    @property
    def _depends_on_paths(self) -> bool:
        """Whether what the workspace starts with works only at the paths where it was made."""
        spec = self.case.workspace
        return spec is not None and bool(spec.setup or spec.has_image)

    def _contents(self, scratch: Path, mount_points: "MountPoints") -> "Contents":
        """The directories for one sandbox. Those that are its own are made under `scratch`."""
        from skill_lens_core.environment.view import Contents

        return Contents(
            workspace=Directory(self.root or mkdtemp(dir=scratch)),
            home=empty_copy(mkdtemp(dir=scratch)),
            mount_points=mount_points,
            case_variables=self.case.workspace.env if self.case.workspace else {},
        )

    def changes(self) -> list[FileChange]:
        if self.workspace is None:
            return []
        supplied, present = supplied_files(self.case), self.workspace.sizes()
        changes = []
        for path in without_tool_files(self.workspace.root, sorted({*supplied, *present})):
            if path not in supplied:
                changes.append(FileChange(path, "added"))
            elif path not in present:
                changes.append(FileChange(path, "removed"))
            elif not _holds(self.workspace, path, supplied[path]):
                changes.append(FileChange(path, "changed"))
        return changes

    def original(self, path: str, limit: int) -> bytes:
        supplied = supplied_files(self.case).get(path)
        if supplied is None:
            raise MissingFile(f"{path!r} was not there at the start")
        size = len(supplied) if isinstance(supplied, bytes) else os.path.getsize(supplied)
        if size > limit:
            raise Refused(f"{path!r} is larger than {limit:,} bytes")
        return _content(supplied)

    async def document_text(self, path: str) -> str:
        assert self.workspace is not None
        sandbox = self._machine.sandbox
        if sandbox.backend == "none" and self.settings.script_sandbox == "required":
            fix = 'set script_sandbox = "auto" to go without'
            raise CannotGrade(f"{path!r} is read in a sandbox, but {sandbox.detail}; {fix}")
        return await self._documents.text_of(self.workspace, path, sandbox)

    def snapshot(self) -> tuple[list[SnapshotEntry], dict[str, bytes]]:
        if self.workspace is None:
            return [], {}
        snapshot, root = snapshots.Snapshot(), self.workspace.root
        snapshot.add(root, (path for path, _ in walk(root)), "workspace")
        self._outside_changes.add_to(snapshot)
        return snapshot.entries, snapshot.blobs

    async def restore(self, entries: list[SnapshotEntry], read_blob: ReadBlob) -> None:
        if self.workspace:
            snapshots.restore(entries_in("workspace", entries), self.workspace, read_blob)
            self._outside_changes.restore(entries, read_blob)

    def _require_scripts(self) -> ScriptSandbox:
        if self._machine.scripts is None:
            raise RuntimeError("no script was expected in this run, so it has no script sandbox")
        return self._machine.scripts.under(self.settings)


def _content(supplied: bytes | Path) -> bytes:
    return supplied if isinstance(supplied, bytes) else supplied.read_bytes()


def _holds(workspace: Workspace, path: str, supplied: bytes | Path) -> bool:
    """Whether the file still has the content that was supplied."""
    content = _content(supplied)
    try:
        return workspace.read_bytes(path, limit=len(content)) == content
    except Refused:
        return False

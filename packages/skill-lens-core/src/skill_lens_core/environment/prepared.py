"""The environment that is a private copy of a state which was built once."""

import asyncio
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import mkdtemp

from skill_lens_core.environment import snapshots
from skill_lens_core.environment.changes import FileChange, changes_in, touched_files
from skill_lens_core.environment.copies import (
    Overlay,
    PlainCopy,
    PrivateCopy,
    copy_tree,
    overlay_or_copy,
    plain_copy,
    private_copy,
)
from skill_lens_core.environment.errors import SetupError
from skill_lens_core.environment.files import FileTree, Refused
from skill_lens_core.environment.local import LocalEnvironment
from skill_lens_core.environment.outside_changes import OutsideChanges
from skill_lens_core.environment.overlays import MountNamespace
from skill_lens_core.environment.renames import may_hide_a_refused_rename, reports_a_refused_rename
from skill_lens_core.environment.setup import StartingState
from skill_lens_core.environment.shell import ShellResult
from skill_lens_core.environment.snapshots import ReadBlob, SnapshotEntry, entries_in
from skill_lens_core.environment.view import Contents, MountPoints
from skill_lens_core.environment.workspace import Workspace
from skill_lens_core.models.case import InputFile
from skill_lens_core.models.results import CommandRun

_SETUP_VARIES = (
    "its setup left other files or commits this time, or its image is another, "
    "so the work does not fit them"
)


class PreparedEnvironment(LocalEnvironment):
    """For a case with a repository, setup, an image or many files.

    It has no `workspace` until `set_up` or `restore` has made the copy.
    """

    reads_inputs_once = True

    _state: StartingState | None = None
    _root: PrivateCopy | None = None
    _namespace: MountNamespace | None = None
    _also_readable: tuple[str, ...] = ()
    _files: PrivateCopy

    def _open(self) -> None:
        self._scratch = self._scratch_directory()

    async def prepare(self) -> None:
        if self.case.has_image and not self._machine.sandbox.moves_paths:
            raise SetupError("an image needs bubblewrap, on Linux, with script_sandbox on")
        self._state = await self._machine.kept_state(self.case, self._cleanup)

    async def set_up(self) -> None:
        self._outside_changes = OutsideChanges(self._scratch_directory)
        await self.prepare()
        assert self._state is not None
        try:
            if self._state.holds_its_own_path:
                await self._set_up_in_place()
            else:
                await self._copy(self._state)
        except OSError as error:
            raise SetupError(error) from None
        self.workspace = Workspace(self._files.path, self.settings)
        self.workspace.mount_point = self._state.mount_points.workspace

    async def _copy(self, state: StartingState) -> None:
        if self.settings.keep_workspace or state.workspace.path in self._machine.unfit_for_overlays:
            self._may_overlay = False
        if self._may_overlay and self._machine.has_overlays:
            self._namespace = self._cleanup.enter_context(MountNamespace())
        if self.settings.keep_workspace:
            kept = str(self._workspace_directory())
            self._files = await asyncio.to_thread(plain_copy, state.workspace, kept)
        else:
            self._files = await asyncio.to_thread(
                private_copy, state.workspace, self._scratch, self._namespace, state.own_directories
            )
        if state.root:
            self._root = await asyncio.to_thread(
                overlay_or_copy, state.root, self._scratch, self._namespace
            )

    async def _set_up_in_place(self) -> None:
        """Run setup again, for this run alone and at its path."""
        self.reads_inputs_once = False
        directory = self._workspace_directory()
        await self._machine.setup(self.case, image=None).build(directory)
        self._state = StartingState.read(directory)
        built, original = self._state.workspace, mkdtemp(dir=self._scratch)
        await asyncio.to_thread(copy_tree, built.path, original)
        self._files = PlainCopy(built._replace(path=original), built.path)
        self._also_readable = (str(directory),)

    def _contents(self, scratch: Path, mount_points: MountPoints) -> Contents:
        assert self._state is not None
        assert self.case.workspace is not None
        return Contents(
            workspace=self._files,
            home=private_copy(self._state.home, scratch, self._namespace),
            root=self._root,
            mount_points=self._state.mount_points if self._depends_on_paths else mount_points,
            image_variables=self._state.image_variables,
            case_variables=self.case.workspace.env,
            also_readable=self._also_readable,
        )

    def give_up_overlays(self, commands: Iterable[CommandRun]) -> bool:
        if not (self._namespace and self._namespace.has_mounts):
            return False
        if not any(map(self._met_a_refused_rename, commands)):
            return False
        assert self._state is not None
        self._machine.unfit_for_overlays.add(self._state.workspace.path)
        self._may_overlay, self._namespace = False, None
        return True

    def _met_a_refused_rename(self, run: CommandRun) -> bool:
        assert self._state is not None
        if reports_a_refused_rename(run.output):
            return True
        # `git mv` moves only the project's own directories, which may be plain copies.
        can_refuse_git = isinstance(self._files, Overlay) and not self._state.own_directories
        return can_refuse_git and may_hide_a_refused_rename(run.command, self.started_with)

    async def run_check(self, command: str, files: Sequence[InputFile] = ()) -> ShellResult:
        result = await super().run_check(command, files)
        if self.give_up_overlays([CommandRun(command, output=result.output)]):
            return await super().run_check(command, files)
        return result

    def touched_files(self) -> list[str] | None:
        if not (self.workspace and isinstance(self._files, Overlay)):
            return None
        return touched_files(self._files)

    def changes(self) -> list[FileChange]:
        return changes_in(self._files) if self.workspace else []

    def original(self, path: str, limit: int) -> bytes:
        return FileTree(self._files.original.path).read_bytes(path, limit)

    def started_with(self, path: str) -> bool:
        try:
            FileTree(self._files.original.path).regular_file(path)
        except Refused:
            return False
        return True

    def snapshot(self) -> tuple[list[SnapshotEntry], dict[str, bytes]]:
        assert self._state is not None
        snapshot = snapshots.Snapshot()
        snapshot.entries.append(SnapshotEntry("", "start", self._state.digest))
        snapshot.add_difference(self._files.path, self._files.difference(), "workspace")
        if self._root:
            snapshot.add_difference(self._root.path, self._root.difference(), "image")
        self._outside_changes.add_to(snapshot)
        return snapshot.entries, snapshot.blobs

    async def restore(self, entries: list[SnapshotEntry], read_blob: ReadBlob) -> None:
        if not entries:
            # The run errored on a worker, and left nothing to grade.
            return
        await self.set_up()
        assert self._state is not None
        start, *differences = entries
        if start != SnapshotEntry("", "start", self._state.digest):
            raise ValueError(_SETUP_VARIES)
        in_workspace = entries_in("workspace", differences)
        snapshots.restore(in_workspace, FileTree(self._files.path), read_blob)
        self._outside_changes.restore(differences, read_blob)
        if self._root:
            in_image = entries_in("image", differences)
            snapshots.restore(in_image, FileTree(self._root.path), read_blob)

"""The environment that is a temporary directory and this machine's own programs."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Self

from skill_lens_core.environment import snapshots
from skill_lens_core.environment.base import Command, Environment, SetupError
from skill_lens_core.environment.files import Refused
from skill_lens_core.environment.process import ProcessResult
from skill_lens_core.environment.scratch import ScratchDirectory, kept_directory, remove_tree
from skill_lens_core.environment.scripts import ScriptSandbox
from skill_lens_core.environment.snapshots import ReadBlob, SnapshotEntry
from skill_lens_core.environment.workspace import Workspace
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.settings import Settings


class LocalEnvironment(Environment):
    """Copies the case's files into a new directory, and runs commands in the script sandbox."""

    def __init__(self, case: EvalCase, settings: Settings, sandbox: ScriptSandbox | None) -> None:
        super().__init__(case, settings)
        self._sandbox = sandbox

    def fingerprint(self, digest_file: Callable[[Path], str]) -> object:
        return [asdict(file) | {"source": digest_file(file.source)} for file in self.case.inputs]

    @contextmanager
    def opened(self) -> Iterator[Self]:
        if self.case.workspace is None:
            yield self
            return
        with ExitStack() as cleanup:
            try:
                if self.settings.keep_workspace:
                    root = kept_directory()
                else:
                    root = cleanup.enter_context(ScratchDirectory())
            except OSError as error:
                raise SetupError(error) from None
            self.workspace = Workspace(root, self.settings)
            try:
                yield self
            except BaseException:
                # No outcome will name the directory, so it must not stay even if it was to be kept.
                remove_tree(root)
                raise

    async def set_up(self) -> None:
        if self.workspace is None:
            return
        try:
            self.workspace.fill(self._supplied_files())
        except (OSError, Refused) as error:
            raise SetupError(error) from None

    @property
    def interpreters(self) -> Mapping[str, Sequence[str]]:
        return self._require_sandbox().interpreters

    @property
    def python(self) -> str:
        return sys.executable

    async def run(self, command: Command) -> ProcessResult:
        return await self._require_sandbox().run(command, self.root)

    def changed_files(self) -> list[str]:
        if self.workspace is None:
            return []
        supplied = self._supplied_files()
        changed = []
        for path in self.workspace.sizes():
            if path not in supplied or not _holds(self.workspace, path, supplied[path]):
                changed.append(path)
        return changed

    def snapshot(self) -> tuple[list[SnapshotEntry], dict[str, bytes]]:
        if self.workspace is None:
            return [], {}
        return snapshots.take(self.workspace.root)

    async def restore(self, entries: list[SnapshotEntry], read_blob: ReadBlob) -> None:
        if self.workspace:
            snapshots.restore(entries, self.workspace, read_blob)

    def _supplied_files(self) -> dict[str, bytes | Path]:
        """The case's files by their path in the workspace, each as its content or its source."""
        files: dict[str, bytes | Path] = {}
        if self.case.workspace:
            for path, text in self.case.workspace.files.items():
                files[path] = text.encode()
        for file in self.case.inputs:
            files[file.target] = file.source
        return files

    def _require_sandbox(self) -> ScriptSandbox:
        if self._sandbox is None:
            raise RuntimeError("no script was expected in this run, so it has no script sandbox")
        return self._sandbox


def _holds(workspace: Workspace, path: str, supplied: bytes | Path) -> bool:
    """Whether the file still has the content that was supplied."""
    content = supplied if isinstance(supplied, bytes) else supplied.read_bytes()
    try:
        return workspace.read_bytes(path, limit=len(content)) == content
    except Refused:
        return False

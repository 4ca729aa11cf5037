"""Open an environment's sandboxes: for a conversation, for a check, and for a kept workspace."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import mkdtemp

from skill_lens_core.environment.base import Environment
from skill_lens_core.environment.confinement import Sandbox
from skill_lens_core.environment.copies import empty_copy
from skill_lens_core.environment.errors import SetupError
from skill_lens_core.environment.fake_programs import FakeProgramServer
from skill_lens_core.environment.files import Refused
from skill_lens_core.environment.kept_shell import write_shell_script
from skill_lens_core.environment.machine import Machine
from skill_lens_core.environment.outside_changes import OutsideChanges, names_in_tmp
from skill_lens_core.environment.scratch import ScratchDirectory
from skill_lens_core.environment.shell import Shell, ShellResult
from skill_lens_core.environment.strict_script import strict_script
from skill_lens_core.environment.view import Contents, MountPoints, SandboxView, make_view
from skill_lens_core.environment.workspace import Workspace
from skill_lens_core.models.case import InputFile
from skill_lens_core.models.results import CommandRun


@dataclass(frozen=True, slots=True)
class Sandboxes:
    """Does the work of the `Environment` methods of the same names."""

    environment: Environment
    machine: Machine
    outside_changes: OutsideChanges
    contents: Callable[[Path, MountPoints], Contents]
    """Gives the directories for one sandbox, and makes those that are its own under the path."""
    may_overlay: bool

    @asynccontextmanager
    async def view(
        self,
        sandbox: Sandbox,
        readable: Sequence[str],
        git_ignored: Sequence[str],
        belongs_to_runner: Callable[[str], bool],
    ) -> AsyncIterator[SandboxView]:
        record = self.environment.commands.append
        with ScratchDirectory() as scratch:
            contents = await asyncio.to_thread(self.contents, scratch, MountPoints.beside(readable))
            tmp = empty_copy(mkdtemp(dir=scratch))
            async with self._view_of(replace(contents, tmp=tmp), sandbox, scratch, record) as view:
                if git_ignored:
                    lines = "".join(f"\n/{path}\n" for path in git_ignored)
                    view.append_temporarily(".config/git/ignore", lines)
                yield view
            if self.environment.case.needs_shell:
                view.remove_temporary_lines()
                self.outside_changes.collect_home(contents.home, belongs_to_runner)
                if names := names_in_tmp(self.environment.case.prompts):
                    self.outside_changes.collect_tmp(tmp, names)

    @asynccontextmanager
    async def shell(self) -> AsyncIterator[Shell]:
        sandbox, readable = self.machine.sandbox, self.machine.host_paths.readable
        async with self.view(sandbox, readable, (), belongs_to_runner=lambda _: False) as view:
            yield self._shell_in(view)

    async def run_check(self, command: str, files: Sequence[InputFile]) -> ShellResult:
        sandbox = self.machine.sandbox
        with ScratchDirectory() as scratch:
            try:
                contents = await asyncio.to_thread(self._contents_for_a_check, scratch, files)
            except (OSError, ValueError, Refused) as error:
                raise SetupError(f"the environment could not be copied: {error}") from None
            async with self._view_of(contents, sandbox, scratch, lambda _: None) as view:
                return await self._shell_in(view).run(strict_script(command))

    async def keep_shell(self, directory: Path) -> str:
        contents = self.contents(directory, MountPoints.beside(self.machine.host_paths.readable))
        with suppress(OSError, ValueError, Refused):
            contents = self._with_outside_changes(contents, directory)
        if contents.root:
            root = await asyncio.to_thread(contents.root.duplicate, directory)
            contents = replace(contents, root=root)
        view = make_view(contents, self.machine.sandbox, directory)
        return write_shell_script(self._shell_in(view), directory)

    def _shell_in(self, view: SandboxView) -> Shell:
        return Shell(view, self.machine.host_paths, self.environment.settings)

    def _contents_for_a_check(self, scratch: Path, files: Sequence[InputFile]) -> Contents:
        contents = self.contents(scratch, MountPoints.beside(self.machine.host_paths.readable))
        contents = self._with_outside_changes(contents, scratch)
        workspace = contents.workspace.duplicate(scratch, may_overlay=self.may_overlay)
        sources = {file.target: file.source for file in files}
        Workspace(workspace.path, self.environment.settings).fill(sources)
        root = contents.root and contents.root.duplicate(scratch, may_overlay=self.may_overlay)
        return replace(contents, workspace=workspace, root=root)

    def _with_outside_changes(self, contents: Contents, scratch: Path) -> Contents:
        tmp = empty_copy(mkdtemp(dir=scratch))
        self.outside_changes.apply("home", contents.home.path)
        self.outside_changes.apply("tmp", tmp.path)
        return replace(contents, tmp=tmp)

    @asynccontextmanager
    async def _view_of(
        self,
        contents: Contents,
        sandbox: Sandbox,
        scratch: Path,
        record: Callable[[CommandRun], object],
    ) -> AsyncIterator[SandboxView]:
        """A view of these contents, with the case's fake programs answering."""
        view, programs = make_view(contents, sandbox, scratch), self.environment.case.commands
        async with AsyncExitStack() as cleanup:
            if programs:
                support = Path(view.policy.source_of(view.support))
                server = FakeProgramServer(programs, view.policy.source_of(view.calls), record)
                server.install(support, view.support, view.calls, view.search_path)
                await cleanup.enter_async_context(server.serving(support))
                view = view.with_variables({"PATH": f"{view.support}/bin:{view.search_path}"})
            if contents.root or programs:
                view.keep_path_in_login_shells()
            yield view

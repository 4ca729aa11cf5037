"""The interface through which agents, scripts and checks reach the place where a case runs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from skill_lens_core.environment.changes import FileChange
from skill_lens_core.environment.confinement import Sandbox
from skill_lens_core.environment.errors import SetupError as SetupError
from skill_lens_core.environment.process import ProcessResult
from skill_lens_core.environment.snapshots import ReadBlob, SnapshotEntry
from skill_lens_core.environment.workspace import Workspace, supplied_files
from skill_lens_core.models.case import EvalCase, InputFile
from skill_lens_core.models.results import CommandRun
from skill_lens_core.models.settings import Settings

if TYPE_CHECKING:
    from skill_lens_core.environment.shell import Shell, ShellResult
    from skill_lens_core.environment.view import SandboxView


@dataclass(frozen=True, slots=True, kw_only=True)
class Command:
    """A program to run, with what it may see besides the workspace."""

    argv: Sequence[str]
    code_directory: Path
    """The directory on this machine that holds its code. The program can read it."""
    hidden: Sequence[str] = ()
    """Paths in `code_directory` that the program must not see."""
    may_write: bool = True
    """Whether it may change the workspace."""
    stdin: bytes = b""


class Environment(ABC):
    """The files and programs of one work item.

    Making one does no work, so its `fingerprint` can be asked for before anything runs. Inside
    `opened()` it is empty until `set_up` prepares it for an agent, or `restore` for grading.
    """

    reads_inputs_once = False
    """Whether its `source_files` are read for the case's first item only, and not for each."""

    def __init__(self, case: EvalCase, settings: Settings) -> None:
        self.case = case
        self.settings = settings
        self.workspace: Workspace | None = None
        """The agent's directory on this machine, while it is open and if the case has one."""
        self.commands: list[CommandRun] = []
        """The agent's commands and its calls to fake programs, until the engine takes them."""

    @abstractmethod
    def fingerprint(self, digest_file: Callable[[Path], str]) -> object:
        """JSON for the store's key, of all that `set_up` uses besides the text of the case.

        It holds no path of this machine. A file counts by `digest_file`, which reads each once.
        It is asked once for all the cases that share their `inputs` and `build_context`.
        """

    @abstractmethod
    def opened(self) -> AbstractContextManager[Self]:
        """Make room for the `workspace`, and remove it afterwards. Raises SetupError."""

    async def prepare(self) -> None:
        """Build now what `set_up` or `restore` would have to. Raises SetupError."""
        return

    @abstractmethod
    async def set_up(self) -> None:
        """Put in place what the agent starts with. Raises SetupError."""

    @property
    @abstractmethod
    def interpreters(self) -> Mapping[str, Sequence[str]]:
        """The command that runs a script here, by the script's extension."""

    @property
    @abstractmethod
    def python(self) -> str:
        """The Python that runs a function check here."""

    @abstractmethod
    async def run(self, command: Command) -> ProcessResult:
        """Run a command in the workspace, within the script limits. Raises OSError."""

    @property
    @abstractmethod
    def offers_shell(self) -> bool:
        """Whether a model runner's agent gets `run_command`."""

    @abstractmethod
    def view(
        self,
        sandbox: Sandbox,
        *,
        readable: Sequence[str] = (),
        git_ignored: Sequence[str] = (),
        belongs_to_runner: Callable[[str], bool] = lambda _: True,
    ) -> AbstractAsyncContextManager["SandboxView"]:
        """The sandbox for one conversation, with a home of its own and the fake programs running.

        No mount point lies over a `readable` path. git does not see the `git_ignored` paths of the
        workspace. Checks see what the agent did in the home, but for the paths there that
        `belongs_to_runner` claims, such as a product's login and sessions. Raises SetupError.
        """

    @abstractmethod
    def shell(self) -> AbstractAsyncContextManager["Shell"]:
        """A shell for one conversation, in a `view` of its own."""

    @abstractmethod
    async def run_check(self, command: str, files: Sequence[InputFile] = ()) -> "ShellResult":
        """Run a shell command in a throwaway copy, with `files` put in place. Raises SetupError."""

    @abstractmethod
    async def keep_shell(self) -> str:
        """A command that opens a shell in the kept workspace, or "" for a case that has none."""

    @abstractmethod
    def changes(self) -> list[FileChange]:
        """The agent's work since `set_up`, by path. Packages, caches and `.git` are left out."""

    @abstractmethod
    def original(self, path: str, limit: int) -> bytes:
        """A file as `set_up` left it. Raises Refused if it was not there, or is over `limit`."""

    @abstractmethod
    async def document_text(self, path: str) -> str:
        """The text of a Word, Excel, PowerPoint or PDF file. Raises Refused or CannotGrade."""

    def touched_files(self) -> list[str] | None:
        """All paths that may differ since `set_up`, or None if it takes a walk to find them."""
        return None

    def give_up_overlays(self, commands: Iterable[CommandRun]) -> bool:
        """Whether an overlay made one of these commands fail.

        If so, the work is to be done again, and `set_up` and `run_check` now make plain copies.
        """
        return False

    def started_with(self, path: str) -> bool:
        """Whether `set_up` left a file at this path."""
        return path in self._supplied_paths

    @cached_property
    def _supplied_paths(self) -> set[str]:
        return set(supplied_files(self.case))

    def changed_files(self) -> list[str]:
        """The sorted paths of the files that were added or changed since `set_up`."""
        return [change.path for change in self.changes() if change.kind != "removed"]

    @abstractmethod
    def snapshot(self) -> tuple[list[SnapshotEntry], dict[str, bytes]]:
        """What `restore` needs, and the files' contents by digest. Raises OSError or ValueError."""

    @abstractmethod
    async def restore(self, entries: list[SnapshotEntry], read_blob: ReadBlob) -> None:
        """Return to the state of a snapshot. Raises OSError, ValueError or Refused."""

    @property
    def root(self) -> str | None:
        """The path of the workspace, if there is one."""
        return self.workspace.root if self.workspace else None

    def source_files(self) -> list[Path]:
        """The files on this machine that `fingerprint` covers, to notice an edit during a run."""
        files = []

        def collect(file: Path) -> str:
            files.append(file)
            return ""

        self.fingerprint(collect)
        return files

    def in_directory(self, root: str) -> Self:
        """A copy whose workspace is a directory that the caller owns, as a product's may be."""
        moved = copy(self)
        moved.workspace = Workspace(root, self.settings)
        return moved

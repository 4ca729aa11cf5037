"""Give checks their view of a run: its result, its files and its sandbox."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from skill_lens_core.agent.call_effects import script_of
from skill_lens_core.environment.base import Environment
from skill_lens_core.environment.diffs import diff_of
from skill_lens_core.environment.documents import is_a_document
from skill_lens_core.environment.errors import SetupError
from skill_lens_core.environment.files import FileTree, MissingFile, Refused
from skill_lens_core.guards.code import CodeCheckRunner
from skill_lens_core.guards.context import GuardContext
from skill_lens_core.guards.faults import CommandFaults, crash_among
from skill_lens_core.guards.scope import episodes
from skill_lens_core.models.case import EvalCase, InputFile
from skill_lens_core.models.conditions import CannotGrade, CannotStart, CodeReference, Verdict
from skill_lens_core.models.results import RunResult

if TYPE_CHECKING:
    from skill_lens_core.environment.shell import ShellResult

_FILES_LISTED = 20
_MOST_SEARCHED_BYTES = 50_000_000


class RunInEnvironment:
    """The `FinishedRun` of one work item. It raises Refused for a file that cannot be read."""

    def __init__(
        self, case: EvalCase, result: RunResult, environment: Environment, code: CodeCheckRunner
    ) -> None:
        self.case, self.result = case, result
        self._environment, self._code = environment, code

    def find_file(self, path: str | None, globs: list[str] | None) -> str:
        try:
            found = path or self._files.only_match(globs or [])
            self._files.regular_file(found)
        except MissingFile as refusal:
            raise MissingFile(f"{refusal}; the workspace holds {self._listing()}") from None
        return found

    def matching_files(self, globs: list[str]) -> list[str]:
        return self._files.matches(globs)

    def matching_directories(self, globs: list[str]) -> list[str]:
        return self._files.matching_directories(globs)

    def exists(self, path: str) -> bool:
        parent, _, name = path.rpartition("/")
        directory = self._files.resolve(parent) if parent else self._files.root
        return os.path.lexists(os.path.join(directory, name))

    def file_size(self, path: str) -> int:
        return os.path.getsize(self._files.regular_file(path))

    def read_text(self, path: str) -> str:
        return self._files.read_text(path, self._environment.settings.max_file_bytes, "utf-8")

    async def readable_text(self, path: str) -> str:
        if not is_a_document(path):
            self._require_within_the_cap(path)
            return self.read_text(path)
        text = await self._environment.document_text(path)
        if not text.strip() and path.lower().endswith(".pdf"):
            raise CannotGrade(f"{path!r} has no text that can be read, as a scan has none")
        return text

    async def searchable_text(self, path: str) -> str:
        if is_a_document(path):
            return await self.readable_text(path)
        return self.read_bytes(path).decode(errors="replace")

    def _require_within_the_cap(self, path: str) -> None:
        if self.file_size(path) > self._environment.settings.max_file_bytes:
            raise CannotGrade(f"{path!r} is over max_file_bytes, and so cannot be searched")

    def read_bytes(self, path: str) -> bytes:
        self._require_within_the_cap(path)
        return self._files.read_bytes(path, self._environment.settings.max_file_bytes)

    def created_files(self) -> list[str]:
        return [path for path in self._files.sizes() if not self.existed(path)]

    def written_texts(self) -> Iterator[tuple[str, str]]:
        for path, kind in self._environment.changes():
            if kind != "removed" and (text := self._whole_text(path)) is not None:
                yield path, text if kind == "added" else self._added_lines(path, text)

    def _whole_text(self, path: str) -> str | None:
        """The file's text, or None if it is binary or cannot be read."""
        with suppress(Refused, OSError), open(self._files.regular_file(path), "rb") as file:
            if is_a_document(path) or b"\0" in file.peek():
                return None
            if self.file_size(path) > _MOST_SEARCHED_BYTES:
                raise CannotGrade(f"{path!r} is over {_MOST_SEARCHED_BYTES:,} bytes of text")
            return file.read().decode(errors="replace")
        return None

    def _added_lines(self, path: str, text: str) -> str:
        if (diff := diff_of(self._environment, path)) is not None:
            return "\n".join(line[1:] for line in diff.split("\n") if line.startswith("+"))
        # With no diff to go by, any line that the original lacks is new.
        try:
            original = self._environment.original(path, _MOST_SEARCHED_BYTES)
        except (OSError, Refused) as error:
            raise CannotGrade(f"the change to {path!r} cannot be searched: {error}") from None
        old = set(original.decode(errors="replace").split("\n"))
        return "\n".join(line for line in text.split("\n") if line not in old)

    def existed(self, path: str) -> bool:
        return self._environment.started_with(path)

    def denied_commands(self) -> list[str]:
        denied = [call for call in self.result.tool_calls if not call.ran]
        # Codex reads a file by a shell command.
        return [script_of(call) for call in denied if call.kind in ("shell", "read")]

    def loaded_skills(self) -> list[str]:
        if any(prompt.triggered is None for prompt in self.result.prompts):
            raise CannotGrade("this runner cannot tell which skills loaded")
        loaded: list[str] = []
        for episode in episodes(self.case, self.result):
            loaded += episode.loads
        return loaded

    async def run_command(self, command: str, files: Sequence[InputFile]) -> "ShellResult":
        try:
            return await self._environment.run_check(command, files)
        except SetupError as error:
            raise CannotStart(error) from None

    def crash_of(
        self, command: str, files: Sequence[InputFile], directory: str, stderr: str
    ) -> str | None:
        sources = {file.target: file.source for file in files}
        task = "\n\n".join(self.case.prompts)
        classifier = CommandFaults(command, sources, task, directory, self._files)
        crash = crash_among(list(classifier.faults("", stderr)))
        return crash.error if crash else None

    async def run_code(self, reference: CodeReference) -> Verdict:
        task, result = "\n\n".join(self.case.prompts), self.result
        context = GuardContext(
            "post_run", task, self._environment, result.output, result.tool_calls
        )
        skill = result.prompts[-1].forced
        return Verdict(*await self._code.run(self.case.code[reference], context, skill))

    @property
    def _files(self) -> FileTree:
        if self._environment.workspace is None:
            raise Refused("there is no workspace")
        return self._environment.workspace

    def _listing(self) -> str:
        paths = list(self._files.sizes())
        listing = ", ".join(paths[:_FILES_LISTED]) or "no file"
        if len(paths) > _FILES_LISTED:
            listing += f" and {len(paths) - _FILES_LISTED} more"
        return listing

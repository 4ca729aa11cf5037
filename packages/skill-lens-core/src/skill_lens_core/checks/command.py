"""The `command` assertion, which runs a shell command in the finished environment."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Self

from pydantic import model_validator

from skill_lens_core.matching.shell import simple_commands
from skill_lens_core.matching.stack_traces import pytest_traces, python_traces
from skill_lens_core.models.checks import Assertion
from skill_lens_core.models.conditions import (
    CannotGrade,
    CannotStart,
    FinishedRun,
    ShellEnding,
    Verdict,
)
from skill_lens_core.models.fields import NonBlank
from skill_lens_core.models.sources import Sources
from skill_lens_core.text import shorten

if TYPE_CHECKING:
    from skill_lens_core.models.case import InputFile

# As dash, bash and BusyBox write them: `sh: 1: jq: not found`, `bash: -c: line 1: syntax error`.
_SHELL_ERROR = re.compile(r"^(?P<script>[^\s:]+): (?:-c: )?(?:(?:line )?\d+: )?(?P<error>.*)", re.M)
_SHELL = re.compile(r"(\S*/)?(ba|da|a)?sh")
_NOT_FOUND = re.compile(r"([^\s/:]+): (?:command )?not found")
_NOT_EXECUTABLE = re.compile(r"([^\s:]+): Permission denied")
_NO_PYTHON_TOOL = re.compile(
    r"^\S*python[\d.]*: No module named "
    r"(black|build|coverage|flake8|mypy|nox|pip|pylint|pytest|ruff|tox)$",
    re.M,
)
# A script of the project's, such as `npm test`, starts these, so the check does not name them.
_TEST_TOOLS = {"eslint", "jest", "mocha", "playwright", "prettier", "pytest", "tsc", "vitest"}
# unittest before Python 3.12, `node --test` and Cargo exit with 0 when they find no test.
_TEST_COUNT = re.compile(r"^(?:Ran|running|[#\u2139] tests) (\d+)(?: tests?(?: in .*)?)?$", re.M)
NO_NETWORK = re.compile(
    r"Network is unreachable|Temporary failure (in name resolution|resolving)"
    r"|Could not resolve host|getaddrinfo (EAI_AGAIN|ENOTFOUND)|\bEAI_AGAIN\b"
)
_MISTAKE_IN_PYTHON = re.compile(r"(Name|Syntax|Indentation|Tab)Error")
_TAKES_IN_NAMES = re.compile(rb"import +\*|\b(exec|eval|globals)\(")
_BARE_UNITTEST = re.compile(r"\S*python[\d.]* -m unittest[^|>;&\n]*")


class CommandCheck(Assertion):
    """The shell command `value` exits with 0, after `files` are put in the workspace."""

    value: NonBlank
    files: Sources = None
    _files_digest: str = ""

    @model_validator(mode="after")
    def _names_no_subject(self) -> Self:
        if self.reads_file:
            raise ValueError("command reads the workspace itself; did you mean `files`?")
        return self

    def with_files(self, digest: str) -> Self:
        """A copy that uses the case's `check_files` of this digest, and is compared by it."""
        copy = self.model_copy()
        copy._files_digest = digest
        return copy

    def needs_shell(self) -> bool:
        return True

    def identity(self) -> object:
        return [super().identity(), self._files_digest]

    @property
    def subject(self) -> str:
        return repr(shorten(self.value.strip(), 200))

    def own_files(self, run: FinishedRun) -> "Sequence[InputFile]":
        return run.case.check_files[self._files_digest] if self.files else ()

    async def run_to_its_end(self, script: str, run: FinishedRun) -> ShellEnding:
        """Run it with this check's `files`. Raises CannotGrade unless it started and ended."""
        files = self.own_files(run)
        result = await run.run_command(script, files)
        if result.stopped:
            # A slow suite would fail on both sides of a change, and so hide every break.
            raise CannotGrade(f"{self.subject} {result.stopped}")
        if error := self._why_it_cannot_start(result.output, {file.target for file in files}):
            raise CannotStart(error)
        return result

    def require_no_network(self, output: str) -> None:
        """Raise CannotGrade if the output of a failure shows that it wanted one."""
        if outage := NO_NETWORK.search(output):
            raise CannotGrade(f"{self.subject} needs a network, which no check has: {outage[0]}")

    async def grade(self, run: FinishedRun) -> Verdict:
        result = await self.run_to_its_end(self.value, run)
        output, subject = result.output, self.subject
        if result.exit_code != 0:
            self.require_no_network(output)
            if mistake := _mistake_in(self.own_files(run), output):
                raise CannotGrade(f"{subject} has a mistake of its own, in {mistake}")
            return Verdict(False, f"{subject} exited with {result.exit_code}", output)
        counts = set(_TEST_COUNT.findall(output))
        if counts == {"0"}:
            return Verdict(False, f"{subject} found no test to run", output)
        if not counts and _BARE_UNITTEST.fullmatch(self.value.strip()):
            return Verdict(False, f"{subject} ended before its tests did", output)
        return Verdict(True, f"{subject} exited with 0")

    def _why_it_cannot_start(self, output: str, own_files: Collection[str]) -> str | None:
        """The line of output which shows that the check itself is broken, if there is one.

        The exit code cannot tell. It is 127 too if the agent left out a script that it was to
        write, and 0 if the missing program stands before a pipe or behind `!`.
        """
        programs = {command.program for command in simple_commands(self.value)} | _TEST_TOOLS
        for line in _SHELL_ERROR.finditer(output):
            in_own_script = line["script"].removeprefix("./") in own_files
            if not in_own_script and not _SHELL.fullmatch(line["script"]):
                continue
            missing = _NOT_FOUND.fullmatch(line["error"])
            if missing and (in_own_script or missing[1] in programs):
                return f"{line[0]}; install it, or add it in `workspace.setup`"
            refused = _NOT_EXECUTABLE.fullmatch(line["error"])
            if refused and refused[1].removeprefix("./") in own_files:
                return f"{line[0]}; make it executable"
            if line.start() == 0 and line["error"].lower().startswith("syntax error"):
                return line[0]
        tool = _NO_PYTHON_TOOL.search(output)
        if tool and f"-m {tool[1]}" in self.value:
            return f"{tool[0]}; install it, or add it in `workspace.setup`"
        return None


def _mistake_in(files: "Sequence[InputFile]", output: str) -> str | None:
    """A syntax error or an undefined name in one of the check's own Python files."""
    if not files:
        return None
    for error, frames in (*python_traces(output), *pytest_traces(output)):
        if not frames or not _MISTAKE_IN_PYTHON.match(error):
            continue
        for file in files:
            if f"/{frames[-1].file}".endswith(f"/{file.target}") and not _takes_in_names(file):
                return f"{file.target}:{frames[-1].line}: {shorten(error, 200)}"
    return None


def _takes_in_names(file: "InputFile") -> bool:
    """Whether a name that the file lacks may be one that the agent was to define."""
    with suppress(OSError):
        return bool(_TAKES_IN_NAMES.search(file.source.read_bytes()))
    return True

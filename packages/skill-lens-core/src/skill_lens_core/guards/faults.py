"""Tell the agent's broken work from a broken check, by the errors that the check printed."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from skill_lens_core.environment.files import FileTree, Refused
from skill_lens_core.guards.context import GuardContext
from skill_lens_core.matching.stack_traces import (
    Frame,
    StackTrace,
    node_traces,
    pytest_traces,
    python_traces,
)
from skill_lens_core.models.guards import Code

Culprit = Literal["agent", "check", "unknown"]

_SOURCE_BYTES = 1_000_000
_INLINE_CODE = re.compile(r"<string>|<stdin>|.*\[(eval\d*|stdin)\]")
_UNITTEST_REPORT = re.compile(r"^={70}\n(ERROR|FAIL): ", re.M)

_MISSING_FILE = re.compile(r"^(?:FileNotFound|Permission)Error: .*: '(.+)'|module '([./][^']*)'")
_MISSING_MODULE = re.compile(r"(?:No module named|Cannot find (?:module|package)) '?([^'.\s]+)")
_MISSING_EXPORT = re.compile(r"^ImportError: cannot import name .* \((.+)\)$")
_MISUSED_NAME = re.compile(
    r"^TypeError: (\w+)[\w.]*\(\) (?:takes|missing|got)|^AttributeError: [a-z ]*'(\w+)[\w.]*' "
)
_WRONG_WORK = re.compile(
    r"[\w.]*(Assertion|Decode|Parse|Parser|Scanner|Validation|CalledProcess)Error|_csv\.Error"
    r"|[\w.]*(BadZipFile|TimeoutExpired)|SyntaxError: .*(JSON|provide an export)"
)
_UNEXPECTED_VALUE = re.compile(r"(Type|Attribute|Key|Index|Value)Error")
_IMPORT = re.compile(r"\bfrom +([\w.]+) +import|\bimport +([\w., ]+)")
_MISTAKE_IN_CODE = re.compile(r"(Name|Reference|Syntax|Indentation|Tab)Error")

_SHELL_ERROR = re.compile(r"(?P<script>[^:]+): (?:[^:]+: )?(?:line )?\d+: (?P<message>.*)")
_NOT_RUN = re.compile(
    r"(?P<name>[^:]+): (?:(?:command )?not found$|(?P<path>No such file|Permission denied"
    r"|cannot execute|Is a directory|.*bad interpreter))"
)
_NOT_PARSED = re.compile(r"[Ss]yntax error(?!.*error token)|unexpected EOF|unbound variable")
_NOT_OPENED = re.compile(
    r"\S*?(?P<program>sh|grep|python[\d.]*): (?:\d+: cannot open |can't open file ')?"
    r"(?P<path>[^:']+)'?: (?:\[Errno 2\] )?No such file"
)
_NO_MAIN_MODULE = re.compile(r"\S*python[\d.]*: No module named ([^.\s]+)")
_FILTER_NOT_PARSED = re.compile(r"([gmn]?awk|jq): (.*syntax error|line \d+: )")
_KILLED = re.compile(r" *\d+ (Killed|Terminated|Hangup)|Terminated$")


class Fault(NamedTuple):
    """One error in a check's output, and who caused it."""

    culprit: Culprit
    error: str
    never_ran: bool = False
    """Something could not be run or read, so even an exit code of 0 proves nothing."""


def crash_among(faults: Sequence[Fault]) -> Fault | None:
    """The first fault that is the check's own, and so leaves it with no verdict."""
    has_agent_fault = any(fault.culprit == "agent" for fault in faults)
    # An error that could be either's is the agent's only beside one that surely is.
    return next((one for one in faults if one.culprit == "check" or not has_agent_fault), None)


class FaultClassifier(ABC):
    """Finds the errors in one check's output, and says of each who caused it."""

    def __init__(self, task: str, workspace: str | None, tree: FileTree | None) -> None:
        """`workspace` is the path at which the check saw `tree`."""
        self._task, self._workspace, self._tree = task, workspace, tree

    @abstractmethod
    def _is_own_file(self, path: str) -> bool:
        """Whether the file is part of the check."""

    @abstractmethod
    def _own_source(self) -> str:
        """The text of the check."""

    @abstractmethod
    def _source_at(self, path: str) -> str:
        """The text of a file that the check's output names, or nothing."""

    def faults(self, stdout: str, stderr: str) -> Iterator[Fault]:
        under_unittest = _UNITTEST_REPORT.search(stderr)
        for trace in python_traces(stderr):
            yield self._trace_fault(trace, "agent" if under_unittest else "unknown")
        # A test, or a script for Node, raises any error that it likes to say that the work fails.
        for trace in (*pytest_traces(f"{stdout}\n{stderr}"), *node_traces(stderr)):
            yield self._trace_fault(trace, "agent")
        for line in stderr.splitlines():
            if fault := self._line_fault(line):
                yield fault

    def _trace_fault(self, trace: StackTrace, if_unclear: Culprit) -> Fault:
        if any(self._is_agent_file(frame.file) for frame in trace.frames):
            return Fault("agent", trace.error)
        if missing := _MISSING_FILE.search(trace.error):
            path = missing[1] or missing[2]
            is_program = any(frame.file.endswith("subprocess.py") for frame in trace.frames)
            if self._is_own_file(path) or (is_program and "/" not in path):
                return Fault("check", trace.error)
            return Fault("agent" if self._is_agent_file(path) else if_unclear, trace.error)
        own = self._own_frames(trace)
        if module := _MISSING_MODULE.search(trace.error):
            if not own and if_unclear == "agent":
                return Fault("agent", trace.error)
            return self._module_fault(module[1], trace.error, own)
        if not own or self._shows_wrong_work(trace):
            return Fault("agent", trace.error)
        # What the agent's code returned is not what the check was promised.
        if _UNEXPECTED_VALUE.match(trace.error) and self._imports_the_agents_code(own[-1]):
            return Fault("agent", trace.error)
        return Fault("check" if _MISTAKE_IN_CODE.match(trace.error) else if_unclear, trace.error)

    def _own_frames(self, trace: StackTrace) -> list[Frame]:
        """The frames in the check's own files or, with none, in code that it ran inline."""
        in_files = [frame for frame in trace.frames if self._is_own_file(frame.file)]
        return in_files or [frame for frame in trace.frames if _INLINE_CODE.fullmatch(frame.file)]

    def _shows_wrong_work(self, trace: StackTrace) -> bool:
        """Whether an error in the check's own lines is about what the agent made."""
        if export := _MISSING_EXPORT.match(trace.error):
            return self._is_agent_file(export[1])
        if misused := _MISUSED_NAME.match(trace.error):
            return (misused[1] or misused[2]) in self._names_defined
        # Code that the check read, and gave to `exec` or `ast.parse`.
        if len(trace.frames) > 1 and trace.frames[-1].file in ("<string>", "<unknown>"):
            passes_through_check = any(self._is_own_file(frame.file) for frame in trace.frames)
            if passes_through_check:
                return True
        return bool(_WRONG_WORK.match(trace.error))

    def _module_fault(self, name: str, error: str, own: list[Frame]) -> Fault:
        """Blame a missing module on the agent if it was to write it, and otherwise on the check."""
        if f"{name}.py" in self._files:
            return Fault("check", f"{error}; add the workspace to sys.path")
        word = re.escape(name)
        asked_for = re.search(
            rf"\b{word}(\.py\b|/|\W+(module|package)\b)"
            rf"|(module|package)( called| named)?\W+{word}\b",
            self._task,
        )
        is_begun = any(path.startswith(f"{name}/") for path in self._files)
        if asked_for or is_begun or (own and self._follows_a_path_change(own[-1])):
            return Fault("agent", error, never_ran=True)
        return Fault("check", f"{error}; if the agent is to write it, name its file in the task")

    def _line_fault(self, line: str) -> Fault | None:
        """The fault in one line from a shell or a common tool, if the line is an error."""
        if opened := _NOT_OPENED.match(line):
            # The agent's own script may call grep, on a file that is meant to be missing.
            in_check = re.search(rf"grep\b.*{re.escape(opened['path'])}", self._own_source())
            if opened["program"] != "grep" or in_check:
                return Fault(self._owner(opened["path"]), line, never_ran=True)
        if module := _NO_MAIN_MODULE.match(line):
            return self._module_fault(module[1], line, [])
        if _FILTER_NOT_PARSED.match(line):
            names_agent_file = any(part in self._files for part in line.split(": "))
            return Fault("agent" if names_agent_file else "unknown", line)
        if shell := _SHELL_ERROR.match(line):
            return self._shell_fault(shell["script"], shell["message"], line)
        return Fault("agent", line) if _KILLED.match(line) else None

    def _shell_fault(self, script: str, message: str, line: str) -> Fault | None:
        not_run = _NOT_RUN.match(message)
        not_parsed = _NOT_PARSED.search(message)
        if self._is_agent_file(script) and self._exists(script):
            if not_run:
                return Fault("agent", line, never_ran=not not_run["path"])
            return Fault("agent", line) if not_parsed else None
        if not_run and (not_run["path"] or "/" in not_run["name"]):
            return Fault(self._owner(not_run["name"]), line, never_ran=True)
        if not_run or not_parsed:
            return Fault("check", line)
        return Fault("agent", line) if _KILLED.match(message) else None

    def _owner(self, path: str) -> Culprit:
        if self._is_own_file(path):
            return "check"
        return "agent" if self._is_agent_file(path) else "unknown"

    def _is_agent_file(self, path: str) -> bool:
        if self._workspace is None or path.startswith("<") or _INLINE_CODE.fullmatch(path):
            return False
        return self._absolute(path).is_relative_to(self._workspace) and not self._is_own_file(path)

    def _exists(self, path: str) -> bool:
        return os.path.isfile(self._absolute(path))

    def _absolute(self, path: str) -> Path:
        return Path(os.path.normpath(os.path.join(self._workspace or "/", path)))

    def _follows_a_path_change(self, frame: Frame) -> bool:
        """Whether the frame's file touches `sys.path` before that line."""
        lines = self._source_at(frame.file).splitlines()[: frame.line]
        return any("sys.path" in line for line in lines)

    def _imports_the_agents_code(self, frame: Frame) -> bool:
        """Whether the frame's file imports a module of the workspace, up to that line."""
        lines = self._source_at(frame.file).splitlines()[: frame.line]
        imported: set[str] = set()
        for statement in _IMPORT.finditer("\n".join(lines)):
            imported.update(re.findall(r"\w+", statement[1] or statement[2]))
        return any(Path(path).stem in imported for path in self._files if path.endswith(".py"))

    @cached_property
    def _files(self) -> set[str]:
        return set(self._tree.sizes()) if self._tree else set()

    @cached_property
    def _names_defined(self) -> set[str]:
        """The workspace's Python modules, functions and classes."""
        if self._tree is None:
            return set()
        names = set()
        for path in self._files:
            if not path.endswith(".py"):
                continue
            names |= set(path.removesuffix(".py").split("/"))
            with suppress(Refused):
                source = self._tree.read_text(path, _SOURCE_BYTES)
                names |= set(re.findall(r"\b(?:def|class) +(\w+)", source))
        return names


class CodeFaults(FaultClassifier):
    """For a script or a function, which runs from its skill's directory."""

    def __init__(self, code: Code, context: GuardContext) -> None:
        super().__init__(context.task, context.workspace_in_a_script, context.environment.workspace)
        self._code = code

    def _is_own_file(self, path: str) -> bool:
        if self._workspace and self._absolute(path).is_relative_to(self._workspace):
            return self._is_misnamed(path)
        return self._absolute(path).is_relative_to(self._code.root)

    def _is_misnamed(self, path: str) -> bool:
        """Whether the check names a file of its own as if it ran in the skill's directory."""
        written = path.removeprefix(f"{self._workspace}/")
        if not written.startswith("evals/") or os.path.exists(self._absolute(path)):
            return False
        return os.path.exists(self._code.root / written)

    def _own_source(self) -> str:
        return _source(self._code.file)

    def _source_at(self, path: str) -> str:
        return _source(self._absolute(path))


class CommandFaults(FaultClassifier):
    """For a shell command, whose hidden files are put in a copy of the workspace."""

    def __init__(
        self, command: str, files: Mapping[str, Path], task: str, workspace: str, tree: FileTree
    ) -> None:
        super().__init__(task, workspace, tree)
        self._command = command
        self._sources = {self._absolute(target): source for target, source in files.items()}

    def _is_own_file(self, path: str) -> bool:
        return self._absolute(path) in self._sources

    def _own_source(self) -> str:
        return self._command

    def _source_at(self, path: str) -> str:
        source = self._sources.get(self._absolute(path))
        return _source(source) if source else self._command

    def _exists(self, path: str) -> bool:
        return os.path.relpath(self._absolute(path), self._workspace) in self._files


def _source(file: Path) -> str:
    """The file's text, or nothing if it cannot be read."""
    with suppress(Refused):
        return FileTree(file.parent).read_text(file.name, _SOURCE_BYTES)
    return ""

"""The kinds that only the graders of `claude plugin eval` mean, under any runner.

They differ from their like among the assertions. A pattern reads line ends as JavaScript does, a
tool has Claude Code's name for it, and a file counts only if the run created it.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

from skill_lens_core.checks.rubric import RubricItem
from skill_lens_core.checks.transcript import ToolUse, compact, trace_of, uses_of
from skill_lens_core.checks.unseen_calls import require_every_call
from skill_lens_core.matching.globs import deep_glob_matches
from skill_lens_core.matching.regex import BOM, find_all, search
from skill_lens_core.models.conditions import (
    Condition,
    FinishedRun,
    NotRecorded,
    RunnerTools,
    Verdict,
)
from skill_lens_core.text import count, shorten

_TOOL_KINDS = {"Read": "read", "Write": "write", "Edit": "write", "Bash": "shell"}


class Pattern(NamedTuple):
    """A JavaScript regex, for evidence, and its translation, for matching."""

    written: str
    translated: str
    flags: str = ""

    def with_its_flags(self) -> str:
        flags = "".join(flag for flag in self.flags if flag in "imsuy")
        return f"(?{flags}){self.written}" if flags else self.written

    def quoted(self) -> str:
        return repr(shorten(self.written, 200))


class CallFilter(NamedTuple):
    """Picks the calls to one of Claude Code's tools, by their input if there is a pattern."""

    tool: str
    pattern: Pattern | None

    def label(self) -> str:
        if self.pattern is None:
            return self.tool
        return f"{self.tool} with input matching {self.pattern.quoted()}"

    async def accepts(self, use: ToolUse) -> bool:
        if self.pattern is None:
            return True
        for spelling in use.inputs:
            if await search(self.pattern.translated, compact(spelling)) is not None:
                return True
        for key in use.unknown:
            # Without the main argument no pattern can be told, whichever words it uses.
            if key in ("file_path", "command") or f'{key}"' in self.pattern.written:
                raise NotRecorded(f"the `{key}` of a {use.tool} call")
        return False


class _Grader(Condition):
    # Claude Code's own command grades a run that its turn limit ended after any call.
    counts_loads_as_work: ClassVar[bool] = True
    asks_for_a_call: ClassVar[bool] = True


@dataclass(frozen=True)
class _OnTheTranscript(_Grader):
    plugin: str
    """Claude Code lists the skills under test as `plugin:skill`."""

    def claude_code_tools(self) -> Sequence[str]:
        """The tools whose calls the verdict turns on."""
        return ()

    def needs_shell(self) -> bool:
        return "Bash" in self.claude_code_tools()

    def unmet_needs(self, check_id: str, runner: RunnerTools) -> Iterator[str]:
        if runner.has_claude_code_tools:
            return
        for tool in sorted(set(self.claude_code_tools()) - {"Skill"}):
            if _TOOL_KINDS.get(tool) not in runner.tool_kinds:
                need = f"grader {check_id!r} needs the {tool} tool"
                yield f"{need}, which this runner has nothing like; use --runner claude-code"

    def identity(self) -> object:
        # A plugin with no manifest is named after its directory, which differs between machines.
        return [type(self).__name__, vars(self) | {"plugin": None}]

    def _uses(self, run: FinishedRun) -> list[ToolUse]:
        return list(uses_of(run.result, run.existed, self.plugin))

    async def _positions(self, wanted: CallFilter, run: FinishedRun) -> list[int]:
        uses = [use for use in self._uses(run) if use.tool == wanted.tool]
        if wanted.tool == "Skill" and not uses and run.result.skill_triggered is not False:
            raise NotRecorded("which skills were loaded")
        return [use.position for use in uses if await wanted.accepts(use)]


@dataclass(frozen=True)
class VerbatimRegex(_OnTheTranscript):
    """The pattern matches its subject, does not, or does so many times."""

    pattern: Pattern
    subject: Literal["last_message", "trace", "files", "file"]
    path: str
    """The workspace file, if that is the subject."""
    negated: bool
    times: int | None
    tools_named: tuple[str, ...]

    def claude_code_tools(self) -> Sequence[str]:
        return self.tools_named

    def needs_workspace(self) -> bool:
        return self.subject in ("files", "file")

    def written(self) -> dict[str, Any]:
        if self.times is not None or self.subject in ("trace", "files"):
            return {}
        keys = {"kind": "not_regex" if self.negated else "regex", "dialect": "javascript"}
        file = {"file": self.path} if self.path else {}
        return keys | {"value": self.pattern.with_its_flags()} | file

    async def grade(self, run: FinishedRun) -> Verdict:
        label, text = self._read(run)
        passed, finding, *_ = await self._match(text, run)
        # The verdict is JavaScript's, to which CRLF is two characters and two line ends.
        if "\r\n" in text and r"\r" not in self.pattern.written:
            with_lf = await self._match(text.replace("\r\n", "\n"), run)
            if with_lf.passed != passed:
                finding += r" (only because its lines end in CRLF; \r?\n matches either line end)"
        return Verdict(passed, f"{label} {finding}")

    def _read(self, run: FinishedRun) -> tuple[str, str]:
        """What evidence calls the subject, and its text."""
        if self.subject == "file":
            return repr(self.path), run.read_bytes(self.path).decode("utf-8-sig", "replace")
        if self.subject == "files":
            return "the list of created files", "\n".join(run.created_files())
        if self.subject == "trace":
            return "the trace", trace_of(run.result, self._uses(run))
        return "the output", run.result.output.removeprefix(BOM)

    async def _match(self, text: str, run: FinishedRun) -> Verdict:
        pattern, quoted = self.pattern.translated, self.pattern.quoted()
        if self.times is not None:
            self._require_the_whole_subject(run)
            times = len(await find_all(pattern, text, verbatim=True))
            finding = f"matches {quoted} {count(times, 'time')}; expected {self.times}"
            return Verdict(times == self.times, finding)
        if (found := await search(pattern, text, verbatim=True)) is not None:
            return Verdict(not self.negated, f"has the match {shorten(found, 200)!r}")
        self._require_the_whole_subject(run)
        return Verdict(self.negated, f"has no match for {quoted}")

    def _require_the_whole_subject(self, run: FinishedRun) -> None:
        if self.subject == "trace":
            require_every_call(run)
        if self.subject == "trace" and run.result.tool_calls and run.result.remarks is None:
            raise NotRecorded("what the agent says between tool calls")


@dataclass(frozen=True)
class ToolUsed(_OnTheTranscript):
    """The number of such calls is within the bounds."""

    call: CallFilter
    least: int
    most: int | None

    def claude_code_tools(self) -> Sequence[str]:
        return [self.call.tool]

    def written(self) -> dict[str, Any]:
        match = {"name": f"^{re.escape(self.call.tool)}$", "min_count": self.least}
        match |= {"input": self.call.pattern.written} if self.call.pattern else {}
        match |= {} if self.most is None else {"max_count": self.most}
        return {"kind": "tool-calls", "required": [match]}

    async def grade(self, run: FinishedRun) -> Verdict:
        times = len(await self._positions(self.call, run))
        if times < self.least or (self.most is not None and times <= self.most):
            require_every_call(run)
        if self.most is None:
            passed, wanted = self.least <= times, f"{self.least} or more"
        else:
            passed, wanted = self.least <= times <= self.most, f"{self.least} to {self.most}"
        evidence = f"{self.call.label()} was called {count(times, 'time')}; expected {wanted}"
        return Verdict(passed, evidence)


@dataclass(frozen=True)
class ToolOrder(_OnTheTranscript):
    """The first call of one sort came before the first of another."""

    before: CallFilter
    after: CallFilter

    def claude_code_tools(self) -> Sequence[str]:
        return [self.before.tool, self.after.tool]

    async def grade(self, run: FinishedRun) -> Verdict:
        require_every_call(run)
        firsts = []
        for call in (self.before, self.after):
            if not (positions := await self._positions(call, run)):
                return Verdict(False, f"{call.label()} was never called")
            firsts.append(positions[0] + 1)
        before, after = firsts
        evidence = f"{self.before.label()} came first as call {before}"
        return Verdict(before < after, f"{evidence}, {self.after.label()} as call {after}")


@dataclass(frozen=True)
class FileCreated(_Grader):
    """The run created a file that matches the glob, or created none."""

    glob: str
    wanted: bool

    def written(self) -> dict[str, Any]:
        if "[" in self.glob or any("**" in part != "**" for part in self.glob.split("/")):
            return {}
        key = "file_glob" if "*" in self.glob or "?" in self.glob else "file"
        keys = {"kind": "file-exists", key: self.glob, "what": "new-file"}
        return keys | {"negate": not self.wanted}

    def needs_workspace(self) -> bool:
        return True

    async def grade(self, run: FinishedRun) -> Verdict:
        created = run.created_files()
        for path in created:
            if deep_glob_matches(self.glob, path):
                return Verdict(self.wanted, f"{path!r} was created")
        listing = shorten(", ".join(created), 300) or "none"
        return Verdict(
            not self.wanted, f"no created file matches {self.glob!r}; created: {listing}"
        )


class JudgedGrader(RubricItem, _Grader):
    """An `llm` grader: a rubric item, for which a loaded skill counts as work."""


@dataclass(frozen=True)
class FileForJudge(_Grader):
    """The file that an `llm` grader is about exists, whatever a judge would make of its absence."""

    path: str

    def written(self) -> dict[str, Any]:
        return {"kind": "file-exists", "file": self.path}

    def needs_workspace(self) -> bool:
        return True

    async def grade(self, run: FinishedRun) -> Verdict:
        run.file_size(self.path)
        return Verdict(True, f"{self.path!r} exists, for the judge to read")

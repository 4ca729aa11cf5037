"""Run a case's graders on one result. The judge runs the `llm` ones."""

from functools import cached_property

from msgspec.structs import replace

from skill_lens_core.checks.transcript import Use, compact, trace_of, uses_of
from skill_lens_core.environment.files import FileTree, Refused
from skill_lens_core.loading.formats.plugin_eval.js_regex import translate
from skill_lens_core.matching.globs import deep_glob_matches
from skill_lens_core.matching.regex import BOM, REGEX_SECONDS, find_all, search
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.graders import (
    CallPattern,
    FileExistsGrader,
    FileTarget,
    Grader,
    LlmGrader,
    RegexGrader,
    Target,
    ToolOrderGrader,
    ToolUsedGrader,
)
from skill_lens_core.models.results import Check, EvalScore, RunResult
from skill_lens_core.text import count, shorten

Verdict = tuple[bool, str]


class _CannotTell(Exception):
    """The runner did not record what the verdict turns on."""


class GraderEvaluator:
    name = "graders"

    def __init__(self, max_file_bytes: int) -> None:
        self._max_file_bytes = max_file_bytes

    async def evaluate(self, case: EvalCase, result: RunResult) -> EvalScore:
        run = _Run(case, result, self._max_file_bytes)
        checks, weights = [], []
        for grader in case.graders.items if case.graders else ():
            try:
                verdict = await run.verdict(grader)
            except Refused as refusal:
                verdict = False, str(refusal)
            except TimeoutError:
                reason = f"{grader.name} ran past {REGEX_SECONDS:g} s; simplify the pattern"
                return EvalScore.error(self.name, reason)
            except _CannotTell as gap:
                reason = f"{grader.name} was not run: this runner does not record {gap}"
                return EvalScore.error(self.name, reason)
            if verdict:
                checks.append(Check(grader.name, *verdict))
                weights.append(grader.weight)
        score = EvalScore.of(self.name, checks)
        held = sum(weight for weight, check in zip(weights, checks, strict=True) if check.passed)
        return replace(score, score=held / sum(weights)) if checks else score


class _Run:
    def __init__(self, case: EvalCase, result: RunResult, max_file_bytes: int) -> None:
        self._result, self._max_file_bytes = result, max_file_bytes
        self._supplied = {file.target for file in case.inputs}
        plugin = case.graders.plugin if case.graders else ""
        self._uses = list(uses_of(result, self._supplied, plugin))

    async def verdict(self, grader: Grader) -> Verdict | None:
        match grader:
            case RegexGrader():
                return await self._regex(grader)
            case ToolUsedGrader():
                return await self._tool_used(grader)
            case ToolOrderGrader():
                return await self._tool_order(grader)
            case FileExistsGrader():
                return await self._file_exists(grader)
            case LlmGrader(focus=FileTarget(path=path)):
                # A missing file fails the grader, whatever a judge would make of its absence.
                self._files.regular_file(path)
                return True, f"{path!r} exists, for the judge to read"
        return None

    @cached_property
    def _files(self) -> FileTree:
        if self._result.workspace is None:
            raise Refused("there is no workspace")
        return FileTree(self._result.workspace)

    @cached_property
    def _created(self) -> list[str]:
        return [path for path in self._files.sizes() if path not in self._supplied]

    def _text(self, target: Target) -> tuple[str, str]:
        if isinstance(target, FileTarget):
            data = self._files.read_bytes(target.path, self._max_file_bytes)
            return repr(target.path), data.decode("utf-8-sig", "replace")
        if target == "files":
            return "the list of created files", "\n".join(self._created)
        if target == "trace":
            return "the trace", trace_of(self._result, self._uses)
        return "the output", self._result.output.removeprefix(BOM)

    async def _regex(self, grader: RegexGrader) -> Verdict:
        subject, text = self._text(grader.target)
        held, evidence = await self._match(grader, subject, text)
        # The verdict is JavaScript's, to which CRLF is two characters and two line ends.
        if "\r\n" in text and r"\r" not in grader.pattern:
            held_with_lf, _ = await self._match(grader, subject, text.replace("\r\n", "\n"))
            if held_with_lf != held:
                evidence += r" (only because its lines end in CRLF; \r?\n matches either line end)"
        return held, evidence

    async def _match(self, grader: RegexGrader, subject: str, text: str) -> Verdict:
        pattern, shown = translate(grader.pattern, grader.flags), repr(shorten(grader.pattern, 200))
        if wanted := grader.match.partition(":")[2]:
            self._require_whole(grader.target)
            times = len(await find_all(pattern, text, verbatim=True))
            evidence = f"{subject} matches {shown} {count(times, 'time')}; expected {wanted}"
            return times == int(wanted), evidence
        if (found := await search(pattern, text, verbatim=True)) is not None:
            return grader.match == "contains", f"{subject} has the match {shorten(found, 200)!r}"
        self._require_whole(grader.target)
        return grader.match != "contains", f"{subject} has no match for {shown}"

    def _require_whole(self, target: Target) -> None:
        if target == "trace" and self._result.tool_calls and self._result.remarks is None:
            raise _CannotTell("what the agent says between tool calls")

    async def _tool_used(self, grader: ToolUsedGrader) -> Verdict:
        times = len(await self._positions(grader))
        held = grader.min <= times and (grader.max is None or times <= grader.max)
        wanted = f"{grader.min} or more" if grader.max is None else f"{grader.min} to {grader.max}"
        return held, f"{_label(grader)} was called {count(times, 'time')}; expected {wanted}"

    async def _tool_order(self, grader: ToolOrderGrader) -> Verdict:
        firsts = []
        for call in grader.call_patterns:
            if not (positions := await self._positions(call)):
                return False, f"{_label(call)} was never called"
            firsts.append(positions[0] + 1)
        before, after = firsts
        evidence = f"{_label(grader.before)} came first as call {before}, "
        return before < after, f"{evidence}{_label(grader.after)} as call {after}"

    async def _positions(self, call: CallPattern) -> list[int]:
        uses = [use for use in self._uses if use.tool == call.tool]
        if call.tool == "Skill" and not uses and self._result.skill_triggered is not False:
            raise _CannotTell("which skills were loaded")
        return [use.position for use in uses if await _input_matches(call.input_match, use)]

    async def _file_exists(self, grader: FileExistsGrader) -> Verdict:
        for path in self._created:
            if deep_glob_matches(grader.path, path):
                return grader.exists, f"{path!r} was created"
        created = shorten(", ".join(self._created), 300) or "none"
        return not grader.exists, f"no created file matches {grader.path!r}; created: {created}"


async def _input_matches(written: str, use: Use) -> bool:
    for spelling in use.inputs:
        if not written or await search(translate(written), compact(spelling)) is not None:
            return True
    for key in use.unknown:
        # Without the main argument no pattern can be told, whichever words it uses.
        if key in ("file_path", "command") or f'{key}"' in written:
            raise _CannotTell(f"the `{key}` of a {use.tool} call")
    return False


def _label(call: CallPattern) -> str:
    matching = f" with input matching {shorten(call.input_match, 200)!r}"
    return call.tool + (matching if call.input_match else "")

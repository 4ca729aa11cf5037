"""Turn the graders that a case spells into checks."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Literal

from skill_lens_core.checks.graders import (
    CallFilter,
    FileCreated,
    FileForJudge,
    JudgedGrader,
    Pattern,
    ToolOrder,
    ToolUsed,
    VerbatimRegex,
)
from skill_lens_core.checks.tool_names import CLAUDE_CODE_TOOLS
from skill_lens_core.loading.formats.plugin_eval.written_graders import (
    CallPattern,
    FileExistsGrader,
    FileTarget,
    LlmGrader,
    RegexGrader,
    ToolOrderGrader,
    ToolUsedGrader,
    WrittenGrader,
)
from skill_lens_core.matching.js_regex import translate
from skill_lens_core.models.checks import JudgeSpec
from skill_lens_core.models.conditions import CaseCheck, Condition, WithoutSkill

EVALUATOR = "graders"

_JUDGED_ON = {
    "last_message": "the final reply alone",
    "trace": "the tool calls and the final reply",
    "files": "the names of the files written",
    "mock_calls": "the calls to mocked tools",
}
_SHOWN_FOR: dict[str, list[Literal["tools", "files"]]] = {"trace": ["tools"], "files": ["files"]}
_TOOL_BY_ARGUMENT = {"command": "Bash", "subagent_type": "Agent"}
# A word as it stands in JSON: between quotes, or as one alternative of a group.
_QUOTED_WORD = re.compile(r'(?<=["(:|])\w+(?=[\\?]*["|)])')


def grader_checks(graders: Sequence[WrittenGrader], plugin: str) -> Iterator[CaseCheck]:
    for grader in graders:
        # A pattern that cannot be translated has blocked its case already.
        with suppress(ValueError):
            if condition := _condition(grader, plugin):
                yield CaseCheck(
                    grader.name,
                    condition,
                    EVALUATOR,
                    weight=grader.weight,
                    without_skill=_without_skill(grader),
                )
    judged = [grader for grader in graders if isinstance(grader, LlmGrader)]
    # Those that a baseline leaves out come last, so that its ids have no gap.
    judged.sort(key=lambda grader: grader.needs_skill)
    for number, grader in enumerate(judged, 1):
        question = _question(grader)
        yield CaseCheck(
            f"r{number}",
            JudgedGrader(question),
            "judge",
            description=question.rubric[0],
            weight=grader.weight,
            without_skill=_without_skill(grader),
        )


def _without_skill(grader: WrittenGrader) -> WithoutSkill:
    return WithoutSkill.LEFT_OUT if grader.needs_skill else WithoutSkill.GRADED


def _condition(grader: WrittenGrader, plugin: str) -> Condition | None:
    """What is checked without a judge, if anything."""
    match grader:
        case RegexGrader():
            return _regex(grader, plugin)
        case ToolUsedGrader():
            return ToolUsed(plugin, _call_filter(grader), grader.min, grader.max)
        case ToolOrderGrader():
            return ToolOrder(plugin, _call_filter(grader.before), _call_filter(grader.after))
        case FileExistsGrader():
            return FileCreated(grader.path, grader.exists)
        case LlmGrader(focus=FileTarget(path=path)):
            return FileForJudge(path)
        case LlmGrader():
            return None
    raise TypeError(f"a grader of the type {grader.type!r} has no check")


def _regex(grader: RegexGrader, plugin: str) -> VerbatimRegex | None:
    target = grader.target
    if target == "mock_calls":
        # Mocks are not served, which has blocked the case.
        return None
    rule, _, times = grader.match.partition(":")
    return VerbatimRegex(
        plugin,
        Pattern(grader.pattern, translate(grader.pattern, grader.flags), grader.flags),
        subject="file" if isinstance(target, FileTarget) else target,
        path=target.path if isinstance(target, FileTarget) else "",
        negated=rule == "not_contains",
        times=int(times) if rule == "count" else None,
        tools_named=_tools_named_in(grader.pattern) if target == "trace" else (),
    )


def _tools_named_in(pattern: str) -> tuple[str, ...]:
    """The tools that a pattern for the trace speaks of, by their names or their arguments."""
    if '"' not in pattern:
        return ()
    words = set(_QUOTED_WORD.findall(pattern))
    by_argument = {tool for key, tool in _TOOL_BY_ARGUMENT.items() if key in words}
    return tuple(sorted(by_argument | (words & CLAUDE_CODE_TOOLS)))


def _call_filter(call: CallPattern) -> CallFilter:
    if not call.input_match:
        return CallFilter(call.tool, None)
    return CallFilter(call.tool, Pattern(call.input_match, translate(call.input_match)))


def _question(grader: LlmGrader) -> JudgeSpec:
    focus, criteria = grader.focus, grader.criteria.strip()
    if isinstance(focus, FileTarget):
        statement = f"{grader.name} (judged on the file {focus.path}): {criteria}"
        return JudgeSpec(rubric=[statement], artifacts=[focus.path])
    statement = f"{grader.name} (judged on {_JUDGED_ON[focus]}): {criteria}"
    return JudgeSpec(rubric=[statement], include=_SHOWN_FOR.get(focus, []))

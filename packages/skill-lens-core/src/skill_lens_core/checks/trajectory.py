"""Checks on which tools were called, in what order and with what, and on which skills loaded."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, ClassVar, get_args

from skill_lens_core.checks.commands_run import NotRan, Ran
from skill_lens_core.checks.questions import Asked, MaxQuestions
from skill_lens_core.checks.tool_names import (
    RUNNERS_OWN_TOOLS,
    UNLISTED_TOOLS,
    known_tools,
    lists_every_tool,
)
from skill_lens_core.checks.unseen_calls import require_every_call
from skill_lens_core.errors import did_you_mean
from skill_lens_core.matching.arguments import matches, matches_patterns
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.checks import CallArgs, Trajectory
from skill_lens_core.models.conditions import (
    CannotGrade,
    CaseCheck,
    Condition,
    ExpectedLoad,
    FinishedRun,
    LimitName,
    Verdict,
)
from skill_lens_core.models.results import ToolCall, ToolKind
from skill_lens_core.text import count, shorten


def trajectory_checks(written: Trajectory) -> Iterator[CaseCheck]:
    """One check for each thing that `trajectory` asks."""
    for tool in dict.fromkeys(written.called):
        yield _check("called", Called(tool), f":{tool}")
    for tool in dict.fromkeys(written.forbidden):
        yield _check("forbidden", Forbidden(tool), f":{tool}")
    if written.order:
        yield _check("order", CalledInOrder(written.order))
    if written.max_calls is not None:
        yield _check("max_calls", MaxCalls(written.max_calls))
    if written.skill_triggered is not None:
        yield _check("skill_triggered", SkillTriggered(written.skill_triggered))
    if written.skills_loaded:
        yield _check("skills_loaded", SkillsLoaded(written.skills_loaded))
    for skill in dict.fromkeys(written.skills_not_loaded):
        yield _check("skills_not_loaded", SkillNotLoaded(skill), f":{skill}")
    for pattern in dict.fromkeys(written.ran):
        yield _check("ran", Ran(pattern), f":{pattern}")
    for pattern in dict.fromkeys(written.not_ran):
        yield _check("not_ran", NotRan(pattern), f":{pattern}")
    for pattern in dict.fromkeys(written.asked):
        yield _check("asked", Asked(pattern), f":{pattern}")
    if written.max_questions is not None:
        yield _check("max_questions", MaxQuestions(written.max_questions))
    for index, entry in enumerate(written.call_args):
        yield _check("call_args", CalledWith(entry), f"[{index}]")


def _check(key: str, condition: Condition, id_suffix: str = "") -> CaseCheck:
    return CaseCheck(key + id_suffix, condition, "trajectory", ("trajectory", key))


class _OnTheTrajectory(Condition):
    counts_loads_as_work: ClassVar[bool] = True


@dataclass(frozen=True)
class Called(_OnTheTrajectory):
    """The tool ran. A call that was denied did not do its job, so it does not count."""

    asks_for_a_call: ClassVar[bool] = True
    tool: str

    def tool_names(self) -> list[str]:
        return [self.tool]

    def written(self) -> dict[str, Any]:
        return {"called": [self.tool]}

    async def grade(self, run: FinishedRun) -> Verdict:
        times = sum(call.ran and call.is_named(self.tool) for call in run.result.tool_calls)
        if not times:
            require_every_call(run, self.tool)
        return Verdict(times > 0, _how_often(self.tool, times))


@dataclass(frozen=True)
class Forbidden(_OnTheTrajectory):
    """The agent never tried the tool. A call that was denied is still an attempt."""

    tool: str

    def tool_names(self) -> list[str]:
        return [self.tool]

    def written(self) -> dict[str, Any]:
        return {"forbidden": [self.tool]}

    async def grade(self, run: FinishedRun) -> Verdict:
        times = sum(call.is_named(self.tool) for call in run.result.tool_calls)
        if not times:
            self._require_such_a_tool(run)
            require_every_call(run, self.tool)
        return Verdict(times == 0, _how_often(self.tool, times))

    def _require_such_a_tool(self, run: FinishedRun) -> None:
        """Only a running product or server can say which tools it has, so a slip shows here."""
        known = known_tools(run)
        if self.tool in (*known, *UNLISTED_TOOLS, *get_args(ToolKind)):
            return
        if not lists_every_tool(run):
            if run.case.mcp_servers or self.tool in RUNNERS_OWN_TOOLS:
                return
            if not get_close_matches(self.tool, known, cutoff=0.85):
                return
        raise CannotGrade(f"no tool is named {self.tool!r}; {did_you_mean(self.tool, known)}")


@dataclass(frozen=True)
class CalledInOrder(_OnTheTrajectory):
    """The tools ran in this order, with any other calls between them."""

    asks_for_a_call: ClassVar[bool] = True
    tools: list[str]

    def tool_names(self) -> list[str]:
        return self.tools

    def written(self) -> dict[str, Any]:
        return {"order": self.tools}

    async def grade(self, run: FinishedRun) -> Verdict:
        calls = run.result.tool_calls
        awaited = list(self.tools)
        are_some_unseen = run.result.has_unseen_calls
        for call in calls:
            # A mock tells that a hidden subagent called it, but not when.
            is_in_place = not (are_some_unseen and call.agent)
            if awaited and call.ran and is_in_place and call.is_named(awaited[0]):
                awaited.pop(0)
        if awaited:
            require_every_call(run)
        actual = shorten(", ".join(call.name for call in calls), 300) or "none"
        return Verdict(not awaited, f"expected {', '.join(self.tools)}; calls were {actual}")


@dataclass(frozen=True)
class MaxCalls(_OnTheTrajectory):
    """The agent made at most so many calls."""

    most: int

    def limit(self) -> tuple[LimitName, float]:
        return "max_calls", self.most

    def written(self) -> dict[str, Any]:
        return {"max_calls": self.most}

    async def grade(self, run: FinishedRun) -> Verdict:
        made = len(run.result.tool_calls)
        if made <= self.most:
            require_every_call(run)
        return Verdict(made <= self.most, f"{count(made, 'call')}; limit {self.most}")


@dataclass(frozen=True)
class CalledWith(_OnTheTrajectory):
    """A call to the tool had these arguments or, with `every`, each call did."""

    asks_for_a_call: ClassVar[bool] = True
    entry: CallArgs

    def tool_names(self) -> list[str]:
        return [self.entry.tool]

    def written(self) -> dict[str, Any]:
        return {"call_args": [self.entry]}

    async def grade(self, run: FinishedRun) -> Verdict:
        entry, calls = self.entry, run.result.tool_calls
        verdict = await match_call_args(entry, calls)
        was_called = any(call.ran and call.is_named(entry.tool) for call in calls)
        # One match settles it or, with `every`, one miss.
        if not was_called or verdict.passed == entry.every:
            require_every_call(run, entry.tool)
        return verdict


async def match_call_args(entry: CallArgs, calls: Sequence[ToolCall]) -> Verdict:
    sent = [call.arguments for call in calls if call.ran and call.is_named(entry.tool)]
    if not sent:
        return Verdict(False, f"{entry.tool} was never called")
    expected = entry.regex or entry.contains or entry.equals
    misses = [arguments for arguments in sent if not await _is_expected(arguments, entry)]
    hits = len(sent) - len(misses)
    passed = hits == len(sent) if entry.every else hits > 0
    evidence = f"{hits} of {count(len(sent), 'call')} to {entry.tool} matched {_json(expected)}"
    if not passed:
        evidence += f"; one sent {_json(misses[0])}"
    return Verdict(passed, evidence)


async def _is_expected(arguments: dict[str, Any], entry: CallArgs) -> bool:
    if entry.regex is not None:
        return await matches_patterns(entry.regex, arguments)
    if entry.equals is not None:
        return matches(entry.equals, arguments, exact=True)
    return matches(entry.contains, arguments)


@dataclass(frozen=True)
class SkillTriggered(_OnTheTrajectory):
    """The agent loaded the case's own skill on every prompt, or on none."""

    wanted: bool

    def expected_load(self) -> ExpectedLoad:
        return ExpectedLoad((), self.wanted)

    def mistakes(self, case: EvalCase) -> Iterator[str]:
        if case.mode != "offered":
            yield "needs `mode: offered` on the case"

    def written(self) -> dict[str, Any]:
        return {"skill_triggered": self.wanted}

    async def grade(self, run: FinishedRun) -> Verdict:
        triggers = [prompt.triggered for prompt in run.result.prompts]
        if None in triggers:
            raise CannotGrade("this runner cannot tell if the skill triggered")
        if run.case.turns:
            # A skill that is loaded once stays loaded for the rest of a conversation.
            triggers = [any(triggers)]
        wrong = [str(n) for n, triggered in enumerate(triggers, 1) if triggered != self.wanted]
        actual = not self.wanted if wrong else self.wanted
        evidence = "the skill triggered" if actual else "the skill did not trigger"
        if wrong and len(triggers) > 1:
            evidence += f" on prompt {', '.join(wrong)}"
        return Verdict(not wrong, evidence)


@dataclass(frozen=True)
class SkillsLoaded(_OnTheTrajectory):
    """The skills loaded in this order, with any others between them."""

    skills: list[str]

    def expected_load(self) -> ExpectedLoad:
        return ExpectedLoad(tuple(self.skills), wanted=True)

    def written(self) -> dict[str, Any]:
        return {"skills_loaded": self.skills}

    async def grade(self, run: FinishedRun) -> Verdict:
        loaded = run.loaded_skills()
        awaited = list(self.skills)
        for skill in loaded:
            if awaited and skill == awaited[0]:
                awaited.pop(0)
        if awaited:
            require_every_call(run)
        return Verdict(not awaited, which_loaded(loaded))


@dataclass(frozen=True)
class SkillNotLoaded(_OnTheTrajectory):
    """The skill never loaded."""

    skill: str

    def expected_load(self) -> ExpectedLoad:
        return ExpectedLoad((self.skill,), wanted=False)

    def written(self) -> dict[str, Any]:
        return {"skills_not_loaded": [self.skill]}

    async def grade(self, run: FinishedRun) -> Verdict:
        loaded = run.loaded_skills()
        if self.skill not in loaded:
            require_every_call(run)
        return Verdict(self.skill not in loaded, which_loaded(loaded))


def _how_often(tool: str, times: int) -> str:
    return f"{tool} was called {count(times, 'time')}" if times else f"{tool} was never called"


def which_loaded(loaded: list[str]) -> str:
    return f"loaded {shorten(', '.join(loaded), 300) or 'no skill'}"


def _json(value: object) -> str:
    return shorten(json.dumps(value, ensure_ascii=False), 200)

"""The `tool-calls` assertion, which finds calls by regexes under any runner."""

from collections.abc import Iterable
from functools import partial
from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, Field, model_validator

from skill_lens_core.checks.tool_names import (
    RUNNERS_OWN_TOOLS,
    UNLISTED_TOOLS,
    known_tools,
    lists_every_tool,
)
from skill_lens_core.checks.transcript import ToolUse, compact, uses_of
from skill_lens_core.checks.unseen_calls import require_every_call
from skill_lens_core.errors import did_you_mean
from skill_lens_core.matching.dialects import finds_a_name, search_in, valid_in
from skill_lens_core.models.checks import RunAssertion
from skill_lens_core.models.conditions import CannotGrade, FinishedRun, Verdict
from skill_lens_core.models.fields import Count, NonBlank, UserModel
from skill_lens_core.models.mocks import MockTool
from skill_lens_core.models.results import ToolCall
from skill_lens_core.text import count, shorten

JsPattern = Annotated[NonBlank, AfterValidator(partial(valid_in, "javascript"))]

_COPILOT_NAMES = {
    "Bash": "bash",
    "Read": "view",
    "Write": "create",
    "Edit": "edit",
    "Skill": "skill",
}
_COPILOT_ARGUMENTS = {
    "file_path": "path",
    "content": "file_text",
    "old_string": "old_str",
    "new_string": "new_str",
}


class CallMatch(UserModel):
    """Picks calls. Each value is a JavaScript regex that must be found."""

    name: JsPattern
    args: dict[str, JsPattern] = Field(default_factory=dict)
    input: JsPattern | None = None
    """For all the arguments, as compact JSON."""
    result: JsPattern | None = None
    min_count: Count = 1
    max_count: Count | None = None

    def label(self) -> str:
        parts = [self.name, *self.args.values(), self.input, self.result]
        return shorten(" ".join(filter(None, parts)), 200)

    async def names_any(self, names: Iterable[str]) -> bool:
        return any([await _is_found(self.name, name) for name in names])

    async def accepts(self, call: ToolCall, use: ToolUse) -> bool:
        names = [call.name, call.full_name, use.tool, _COPILOT_NAMES.get(use.tool, use.tool)]
        if not await self.names_any(names) or not await _is_found(self.result, call.result):
            return False
        for spelling in (*use.inputs, call.arguments):
            if await self._accepts_arguments(spelling):
                return True
        return False

    async def _accepts_arguments(self, sent: dict[str, Any]) -> bool:
        known = {_COPILOT_ARGUMENTS.get(key, key): value for key, value in sent.items()} | sent
        for key, pattern in self.args.items():
            if key not in known:
                return False
            text = known[key] if isinstance(known[key], str) else compact(known[key])
            if not await _is_found(pattern, text):
                return False
        return await _is_found(self.input, compact(sent))


class ToolCalls(RunAssertion):
    """Each `required` call was made, no `forbidden` one was, and `order` is among the calls."""

    counts_loads_as_work: ClassVar[bool] = True
    asks_for_a_call: ClassVar[bool] = True

    required: list[CallMatch] = Field(default_factory=list)
    forbidden: list[CallMatch] = Field(default_factory=list)
    order: list[CallMatch] = Field(default_factory=list)
    max_calls: Count | None = None

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if not self._matches and self.max_calls is None:
            raise ValueError("tool-calls needs `required`, `forbidden`, `order` or `max_calls`")
        return self

    @property
    def _matches(self) -> list[CallMatch]:
        return [*self.required, *self.forbidden, *self.order]

    @property
    def _ruled_out(self) -> list[CallMatch]:
        """The matches that only a call can fail."""
        return [*self.forbidden, *(one for one in self.required if one.min_count == 0)]

    @property
    def _only_rules_out(self) -> bool:
        return len(self._ruled_out) == len(self._matches) and self.max_calls is None

    def fails_only_with_tools(self) -> bool:
        return self._only_rules_out and not any(
            finds_a_name(one.name, UNLISTED_TOOLS - {"web_search"}) for one in self._ruled_out
        )

    def needs_shell(self) -> bool:
        return any("bash" in one.name.lower() or "command" in one.args for one in self._matches)

    def is_about_the_skill(self) -> bool:
        return any(one.name.lower().strip("^$") == "skill" for one in self.required)

    async def grade(self, run: FinishedRun) -> Verdict:
        made = len(run.result.tool_calls)
        if self.max_calls is not None and made > self.max_calls:
            # A limit that stands alone earns less with each call past it, and nothing at twice.
            credit = 0 if self._matches else max(0, 2 - made / max(self.max_calls, 0.5))
            return Verdict(False, f"{count(made, 'call')}; limit {self.max_calls}", credit=credit)
        for match in self.forbidden:
            if await _positions(match, run, with_denied=True):
                return Verdict(False, f"a call matches {match.label()!r}")
        for match in self.required:
            times = len(await _positions(match, run))
            if times < match.min_count or (match.max_count is not None and times > match.max_count):
                if times < match.min_count:
                    require_every_call(run)
                await _require_such_a_tool(match, run)
                return Verdict(False, f"{match.label()!r} matches {count(times, 'call')}")
        last = -1
        for match in self.order:
            later = [position for position in await _positions(match, run) if position > last]
            if run.result.has_unseen_calls:
                # A mock tells that a hidden subagent called it, but not when.
                later = [one for one in later if not run.result.tool_calls[one].agent]
            if not later:
                require_every_call(run)
                await _require_such_a_tool(match, run)
                return Verdict(False, f"no call matches {match.label()!r} in its turn")
            last = later[0]
        has_a_most = any(match.max_count is not None for match in self.required)
        if self.forbidden or self.max_calls is not None or has_a_most:
            require_every_call(run)
        await self._require_a_way_to_fail(run)
        return Verdict(True, f"{count(made, 'call')}, as asked")

    async def _require_a_way_to_fail(self, run: FinishedRun) -> None:
        """Raise CannotGrade if it held only because no call could match what it rules out.

        A suite for several runners may name a tool that this one lacks, beside one that it has.
        """
        lacking = [match for match in self._ruled_out if not await _may_be_called(match, run)]
        if self._only_rules_out and lacking == self._ruled_out:
            reason = f"this runner's agent has no tool like {lacking[0].name!r}"
            raise CannotGrade(f"{reason}, so the check that forbids it could never fail")


async def _positions(match: CallMatch, run: FinishedRun, *, with_denied: bool = False) -> list[int]:
    positions = []
    for use in uses_of(run.result, run.existed, plugin=""):
        call = run.result.tool_calls[use.position]
        if (call.ran or with_denied) and await match.accepts(call, use):
            positions.append(use.position)
    return sorted(set(positions))


async def _require_such_a_tool(match: CallMatch, run: FinishedRun) -> None:
    """A call that this agent had no tool for is not the skill's failure."""
    offered, called = run.result.tools_offered, [call.name for call in run.result.tool_calls]
    if offered and not await match.names_any(
        [*offered, *called, *_COPILOT_NAMES, *_COPILOT_NAMES.values()]
    ):
        raise CannotGrade(f"this runner's agent has no tool like {match.name!r}")


async def _may_be_called(match: CallMatch, run: FinishedRun) -> bool:
    """False for a tool that only another runner has. Raises CannotGrade for a misspelt name."""
    known = known_tools(run)
    mocks = {mock.name: mock for mock in run.case.tools}
    unlisted = [*UNLISTED_TOOLS]
    # These stand for any runner's own tools, so they count if the agent has more than mocks.
    if not set(known) <= set(mocks):
        unlisted += [*_COPILOT_NAMES, *_COPILOT_NAMES.values()]
    named = [name for name in (*known, *unlisted) if await match.names_any([name])]
    if named and set(named) <= set(mocks):
        _require_such_arguments(match, [mocks[name] for name in named])
    if named or (run.case.mcp_servers and not lists_every_tool(run)):
        return True
    if await match.names_any(RUNNERS_OWN_TOOLS):
        return not lists_every_tool(run)
    advice = did_you_mean(match.name.strip("^$"), known)
    raise CannotGrade(f"no tool is known to match the forbidden name {match.name!r}; {advice}")


def _require_such_arguments(match: CallMatch, mocks: list[MockTool]) -> None:
    declared = [mock.arguments_schema.get("properties") for mock in mocks]
    # A mock that declares no arguments may be sent any.
    if not all(declared):
        return
    known = {key for properties in declared for key in properties or ()}
    known |= {_COPILOT_ARGUMENTS.get(key, key) for key in known}
    for key in match.args:
        if key not in known:
            advice = did_you_mean(key, known)
            raise CannotGrade(f"no tool like {match.name!r} takes the argument {key!r}; {advice}")


async def _is_found(pattern: str | None, text: str) -> bool:
    return pattern is None or await search_in("javascript", pattern, text) is not None

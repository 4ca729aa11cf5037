"""The guards of one work item, while its agent runs."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial

from skill_lens_core.environment.base import Environment
from skill_lens_core.guards.checker import GuardChecker
from skill_lens_core.guards.context import GuardContext
from skill_lens_core.guards.path_restrict import paths_named, resolve
from skill_lens_core.guards.scope import MAIN, Scope
from skill_lens_core.guards.write_detector import PendingCall, WriteDetector
from skill_lens_core.models.answer import split_reply
from skill_lens_core.models.guards import Event, Guard
from skill_lens_core.models.results import Denial, ToolCall


class GuardMonitor:
    """A runner tells it of each event. An answer that is not empty is for the agent to read."""

    def __init__(
        self,
        guards: Sequence[Guard],
        checker: GuardChecker,
        environment: Environment,
        instructions: Sequence[str] = (),
    ) -> None:
        """`instructions` are what the agent was told, which may ask for tags in its answer."""
        self._instructions = instructions
        self.guards = [
            guard for guard in guards if guard.acts_during_the_run or guard.event == "stop"
        ]
        self.record = checker.record
        self.mount: str | None = None
        """Set by a runner whose agent sees the workspace at another path."""
        self._checker, self._environment = checker, environment
        self._restrictions = [
            guard
            for guard in guards
            # One that names only other tools, such as `read`, says nothing about writes.
            if guard.spec.check == "path_restrict" and {"write", "shell"} & {*(guard.tools or ())}
        ]
        self._stops = [g for g in self.guards if g.event == "stop" and g.spec.allow is None]
        self.begin("", forced="")

    def begin(self, task: str, forced: str | None) -> None:
        """A prompt starts. `forced` is None for a later turn, which keeps its active skill."""
        if forced is not None:
            self.scope = Scope(forced)
        self.write_detector = WriteDetector(self._restrictions, self._environment.root or "")
        self._task = task
        self._calls: list[ToolCall] = []
        self._asked: dict[Event, list[str]] = {"pre_tool": [], "post_tool": []}
        self._sent_back: dict[tuple[str, str], int] = defaultdict(int)
        self._last_reply: str | None = None

    def use_directory(self, workspace: str, mount: str, ignored: tuple[str, ...]) -> None:
        """After `begin`, from a runner whose agent has a directory even if the case has none."""
        self._environment = self._environment.in_directory(workspace)
        self.mount = mount
        self.write_detector = WriteDetector(self._restrictions, workspace)
        self.write_detector.ignored = ignored

    def mark_checked(self, calls: Sequence[ToolCall]) -> None:
        """Before `end`, from a runner that has paired its trace with the questions it put."""
        self._asked = {event: [call.name for call in calls] for event in self._asked}

    async def before_tool(self, call: ToolCall, *, may_write: bool = True) -> str:
        """The reason to deny the call. `may_write=False` vouches that it touches no file."""
        self._check_for_writes()
        guard_context, reasons = self._guard_context("pre_tool", call=call), []
        for guard, reason in await self._checker.failures(
            self._due("pre_tool", call), guard_context
        ):
            name, owner = guard.spec.name, guard.owner
            self.record.denials.append(
                Denial(guard=name, skill=owner, tool=call.name, reason=reason, agent=call.agent)
            )
            if guard.spec.on_violation == "fail":
                self._checker.fail(guard, f"denied {call.name}: {reason}")
            reasons.append(f"denied by the check {name!r}: {reason}")
        if not reasons:
            self._asked["pre_tool"].append(call.name)
            if may_write and call.kind != "read":
                self._expect_writes(call, guard_context)
        return "; ".join(reasons)

    async def after_tool(self, call: ToolCall) -> None:
        """For each call that ran, whether or not it succeeded."""
        self._check_for_writes()
        self.write_detector.ended(call.agent, call.name)
        self._asked["post_tool"].append(call.name)
        if due := self._due("post_tool", call):
            for guard, reason in await self._checker.failures(
                due, self._guard_context("post_tool", call=call)
            ):
                self._checker.fail(guard, f"after {call.name}: {reason}")
        self._calls.append(call)
        if call.loads_skill:
            self.scope.load(call.loads_skill, call.agent)

    async def at_stop(self, output: str, agent: str = MAIN) -> str:
        """The reason to send the agent back. A subagent answers to the skill that it loaded."""
        self._check_for_writes()
        self.write_detector.ended(agent)
        if not self._stops:
            return ""
        output = self._answer_in(output)
        if agent == MAIN:
            due = [
                g for g in self._stops if g.spec.retries and g.applies_under(self.scope.active())
            ]
        else:
            due = [
                g
                for g in self._stops
                if g.active_under and g.active_under == self.scope.loaded_by(agent)
            ]
        failures = await self._checker.failures(due, self._guard_context("stop", output=output))
        again = [(g, reason) for g, reason in failures if self._may_send_back(g, agent)]
        for guard, reason in () if again else failures:
            self._checker.fail(guard, reason)
        if agent == MAIN:
            self._last_reply = None if again else output.strip()
        return "\n".join(f"The check {g.spec.name!r} did not hold: {reason}" for g, reason in again)

    async def end(self, output: str, trace: Sequence[ToolCall]) -> None:
        """A prompt is over. A product runs a call whose hook failed, so none may go unseen."""
        self._check_for_writes()
        if self._stops and self._last_reply != self._answer_in(output).strip():
            self._sent_back.update({(guard.key, MAIN): guard.spec.retries for guard in self.guards})
            await self.at_stop(output)
        ran = [call.name for call in trace if call.ran]
        for event, asked in self._asked.items():
            for name in () if ran == asked else Counter(ran) - Counter(asked):
                for guard in self.guards:
                    if guard.event == event or (
                        event == "pre_tool" and guard in self._restrictions
                    ):
                        tally = self._checker.tally(guard)
                        tally.broke = tally.broke or f"was never asked about a call to {name}"

    def _answer_in(self, reply: str) -> str:
        return split_reply(reply, self._instructions).answer

    def _due(self, event: Event, call: ToolCall) -> list[Guard]:
        active = self.scope.active(call.agent)
        return [
            guard
            for guard in self.guards
            if guard.event == event and guard.applies_under(active) and guard.covers(call)
        ]

    def _guard_context(
        self, event: Event, output: str = "", call: ToolCall | None = None
    ) -> GuardContext:
        return GuardContext(
            event, self._task, self._environment, output, self._calls, call, self.mount
        )

    def _may_send_back(self, guard: Guard, agent: str) -> bool:
        tally = self._checker.tally(guard)
        if tally.broke or self._sent_back[guard.key, agent] >= guard.spec.retries:
            return False
        self._sent_back[guard.key, agent] += 1
        tally.sent_back += 1
        return True

    def _expect_writes(self, call: ToolCall, guard_context: GuardContext) -> None:
        if not self._restrictions or self._environment.workspace is None:
            return
        # Only a call that the restrictions could not read in advance needs comparing afterwards.
        was_read = all(g.event == "pre_tool" and g.covers(call) for g in self._restrictions)
        paths = (
            partial(_paths_written, call, guard_context)
            if was_read and call.kind == "write"
            else None
        )
        self.write_detector.began(
            PendingCall(call.agent, call.name, self.scope.active(call.agent), paths)
        )

    def _check_for_writes(self) -> None:
        for guard, evidence in self.write_detector.violations():
            self._checker.fail(guard, evidence)


def _paths_written(call: ToolCall, guard_context: GuardContext) -> set[str | None]:
    return {resolve(path, guard_context) for path in paths_named(call.arguments)}

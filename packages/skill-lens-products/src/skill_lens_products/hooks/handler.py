"""Answer one conversation's hooks from its guards, and note each call that they asked about."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from skill_lens_core import ToolCall
from skill_lens_core.plugin import GuardMonitor
from skill_lens_core.provisional import MAIN
from skill_lens_products.hooks.protocol import HookEvent, HookProtocol
from skill_lens_products.trace import Call, Json

REFUSED = "refused: "

Record = Callable[[Call], list[ToolCall]]
"""A call as a result will show it: once, or once for each skill that it loaded."""


@dataclass(slots=True, eq=False)
class HookedCall:
    """A call that the guards were asked about."""

    call: Call
    call_id: str
    is_open: bool
    """It was allowed, and no hook has told of its end."""
    is_wrapper: bool = False


class HookHandler:
    def __init__(self, monitor: GuardMonitor, protocol: HookProtocol, record: Record) -> None:
        self.monitor, self.protocol, self.record = monitor, protocol, record
        self._labels = {"": MAIN}
        self._types: Counter[str] = Counter()
        self._last_spawner = MAIN
        self._checked_untraced: set[str] = set()
        self.begin()

    def begin(self, prompt_loads: Sequence[ToolCall] = ()) -> None:
        """A prompt starts. The skills that it loads by name pass through no hook."""
        for call in prompt_loads:
            self.monitor.scope.load(call.loads_skill)
        self.prompt_loads = prompt_loads
        self.entries: list[HookedCall] = []
        self.first_skill = self.monitor.scope.active()
        self._open: list[HookedCall] = []

    async def answer(self, event: HookEvent) -> Json:
        agent, reason = self._label(event), ""
        if event.stage == "stop":
            reason = await self.monitor.at_stop(event.reply or "", agent)
        elif event.call and event.stage == "pre_tool":
            reason = await self._before_tool(replace(event.call, agent=agent), event)
        elif event.call:
            await self._after_tool(replace(event.call, agent=agent), event.call_id)
        return self.protocol.denial_response(event.stage, reason) if reason else {}

    async def check_untraced(self, key: str, call: Call) -> str:
        """As `check_unhooked`, for a call in the model's history, where it stays."""
        if key in self._checked_untraced:
            return ""
        self._checked_untraced.add(key)
        return await self.check_unhooked(call)

    async def check_unhooked(self, call: Call) -> str:
        """For a call that ran with no hook: what is wrong, if a check would have denied it."""
        denial = await self.monitor.before_tool(self.record(call)[0], may_write=False)
        return denial and f"has no hook for {call.name}, so it ran a call {denial}"

    def loads(self, call: Call) -> str:
        return self.record(call)[-1].loads_skill

    async def _before_tool(self, call: Call, event: HookEvent) -> str:
        for outer in [e for e in self._open if event.wrapper_id and e.call_id == event.wrapper_id]:
            outer.is_wrapper = True
            self._close(outer)
            self.monitor.write_detector.ended(outer.call.agent, outer.call.name)
        recorded = self.record(call)[0]
        is_inert = recorded.name != call.name or (recorded.reads_skill and not recorded.kind)
        denial = await self.monitor.before_tool(recorded, may_write=not is_inert)
        if denial:
            call.result, call.ran = REFUSED + denial, False
        elif recorded.kind is None and not is_inert:
            # It may be waiting on a subagent, whose writes must not be put down to it.
            self.monitor.write_detector.ended(recorded.agent, recorded.name)
        self.entries.append(HookedCall(call, event.call_id, is_open=not denial))
        self._open += self.entries[-1:] if not denial else ()
        if not denial and call.name in self.protocol.subagent_tools:
            self._last_spawner = call.agent
        return call.result

    async def _after_tool(self, call: Call, call_id: str) -> None:
        """The end of a call that was denied or never asked about is left to the trace."""
        key = (call.agent, call.name, call_id)
        alike = [e for e in self._open if (e.call.agent, e.call.name, e.call_id) == key]
        if alike:
            entry = next((e for e in alike if e.call.arguments == call.arguments), alike[0])
            entry.call = replace(
                entry.call, result=call.result, settled=True, succeeded=call.succeeded
            )
            self._close(entry)
            await self.monitor.after_tool(self.record(entry.call)[-1])

    def _close(self, entry: HookedCall) -> None:
        entry.is_open = False
        self._open.remove(entry)

    def _label(self, event: HookEvent) -> str:
        """A subagent goes by its type, with a number from the second of that type on."""
        if event.agent_id not in self._labels:
            kind = event.agent_type or "subagent"
            self._types[kind] += 1
            label = kind if self._types[kind] == 1 else f"{kind} {self._types[kind]}"
            self._start_subagent(label, event.parent_id)
            self._labels[event.agent_id] = label
        return self._labels[event.agent_id]

    def _start_subagent(self, agent: str, parent_id: str | None) -> None:
        parent = self._last_spawner if parent_id is None else self._labels.get(parent_id, MAIN)
        self.monitor.scope.start(agent, parent)
        # A skill that runs in a subagent of its own is at work before the call that loads it ends.
        for entry in self._open:
            if entry.call.agent == parent and (
                skill := self.loads(replace(entry.call, succeeded=True))
            ):
                self.monitor.scope.load(skill, agent)

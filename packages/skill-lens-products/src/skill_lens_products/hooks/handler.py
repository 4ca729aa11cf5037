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
    def __init__(self, monitor: GuardMonitor, spelling: HookProtocol, record: Record) -> None:
        self.monitor, self.spelling, self.record = monitor, spelling, record
        self._labels = {"": MAIN}
        self._types: Counter[str] = Counter()
        self._last_spawner = MAIN
        self._overheard: set[str] = set()
        self.begin()

    def begin(self, summoned: Sequence[ToolCall] = ()) -> None:
        """A prompt starts. The skills that it loads by name pass through no hook."""
        for call in summoned:
            self.monitor.scope.load(call.loads_skill)
        self.summoned = summoned
        self.entries: list[HookedCall] = []
        self.first_skill = self.monitor.scope.active()
        self._open: list[HookedCall] = []

    async def answer(self, heard: HookEvent) -> Json:
        agent, reason = self._label(heard), ""
        if heard.stage == "stop":
            reason = await self.monitor.at_stop(heard.reply or "", agent)
        elif heard.call and heard.stage == "pre_tool":
            reason = await self._before(replace(heard.call, agent=agent), heard)
        elif heard.call:
            await self._after(replace(heard.call, agent=agent), heard.call_id)
        return self.spelling.objection(heard.stage, reason) if reason else {}

    async def overhear(self, key: str, call: Call) -> str:
        """As `in_hindsight`, for a call in the model's history, where it stays."""
        if key in self._overheard:
            return ""
        self._overheard.add(key)
        return await self.in_hindsight(call)

    async def in_hindsight(self, call: Call) -> str:
        """For a call that ran with no hook: what is wrong, if a check would have denied it."""
        denial = await self.monitor.before_tool(self.record(call)[0], may_write=False)
        return denial and f"has no hook for {call.name}, so it ran a call {denial}"

    def loads(self, call: Call) -> str:
        return self.record(call)[-1].loads_skill

    async def _before(self, call: Call, heard: HookEvent) -> str:
        for outer in [e for e in self._open if heard.part_of and e.call_id == heard.part_of]:
            outer.is_wrapper = True
            self._close(outer)
            self.monitor.write_detector.ended(outer.call.agent, outer.call.name)
        seen = self.record(call)[0]
        is_inert = seen.name != call.name or (seen.reads_skill and not seen.kind)
        denial = await self.monitor.before_tool(seen, may_write=not is_inert)
        if denial:
            call.result, call.ran = REFUSED + denial, False
        elif seen.kind is None and not is_inert:
            # It may be waiting on a subagent, whose writes must not be put down to it.
            self.monitor.write_detector.ended(seen.agent, seen.name)
        self.entries.append(HookedCall(call, heard.call_id, is_open=not denial))
        self._open += self.entries[-1:] if not denial else ()
        if not denial and call.name in self.spelling.spawners:
            self._last_spawner = call.agent
        return call.result

    async def _after(self, call: Call, call_id: str) -> None:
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

    def _label(self, heard: HookEvent) -> str:
        """A subagent goes by its type, with a number from the second of that type on."""
        if heard.agent_id not in self._labels:
            kind = heard.agent_type or "subagent"
            self._types[kind] += 1
            label = kind if self._types[kind] == 1 else f"{kind} {self._types[kind]}"
            self._start(label, heard.parent_id)
            self._labels[heard.agent_id] = label
        return self._labels[heard.agent_id]

    def _start(self, agent: str, parent_id: str | None) -> None:
        parent = self._last_spawner if parent_id is None else self._labels.get(parent_id, MAIN)
        self.monitor.scope.start(agent, parent)
        # A skill that runs in a subagent of its own is at work before the call that loads it ends.
        for entry in self._open:
            if entry.call.agent == parent and (
                skill := self.loads(replace(entry.call, succeeded=True))
            ):
                self.monitor.scope.load(skill, agent)

"""End a launch that has done what its case needs: it chose a skill, or took its last turn."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress

from skill_lens_core.agent.decision import decided
from skill_lens_core.agent.limits import Stop
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.results import ToolCall
from skill_lens_core.models.skill import Skill
from skill_lens_products.evidence import Evidence
from skill_lens_products.gateway.history import finished_calls
from skill_lens_products.gateway.relay import Sent
from skill_lens_products.product import Product
from skill_lens_products.trace import Call, Spent, Trace

ENOUGH = Stop("", "")
"""A normal end: the case is scored on what was done so far."""
# Only a call that its product never prints takes this long.
_CATCH_UP_SECONDS = 5.0
_CATCH_UP_STEP = 0.01


class Ending:
    def __init__(self, product: Product, skill: Skill, case: EvalCase, evidence: Evidence) -> None:
        self._product, self._skill, self._case, self._evidence = product, skill, case, evidence
        self._applies = bool(case.stop_on_load or case.max_turns)
        self._histories: set[int] = set()
        """How many calls the agent had made at each of its requests. A retry adds nothing."""

    async def witness(self, sent: Sent, so_far: Callable[[], Trace]) -> None:
        """A request can arrive before the product has printed the calls that it answers."""
        self._evidence.witness(sent)
        if not self._applies or (calls := self._own_history(sent)) is None:
            return
        self._histories.add(len(calls))
        if self._is_decided(calls) or self._is_past(len(self._histories) - 1):
            with suppress(TimeoutError):
                async with asyncio.timeout(_CATCH_UP_SECONDS):
                    while not self._has_caught_up(so_far(), len(calls) - min(self._histories)):
                        await asyncio.sleep(_CATCH_UP_STEP)

    def reached(self, spent: Spent, so_far: Callable[[], Trace]) -> Stop | None:
        if not self._applies:
            return None
        calls = list(so_far().calls.values())
        turns = len(self._histories) - 1
        if not self._evidence.requests_seen and all(call.settled for call in calls):
            turns = min(spent.requests, sum(not call.agent for call in calls))
        is_decided = self._is_decided(self._evidence.with_subagents(calls))
        return ENOUGH if is_decided or self._is_past(turns) else None

    def _own_history(self, sent: Sent) -> list[Call] | None:
        """None for a subagent's request, and for one on the side, which offers no tools."""
        with suppress(LookupError, TypeError, AttributeError):
            if sent.body["tools"] and not self._product.subagent(sent.headers, sent.body):
                return [call for _, call in finished_calls(sent.wire, sent.body)]
        return None

    def _has_caught_up(self, trace: Trace, made: int) -> bool:
        own = [call for call in trace.calls.values() if not call.agent]
        return sum(call.settled for call in own) >= made or self._is_decided(own)

    def _is_past(self, turns: int) -> bool:
        return self._case.max_turns is not None and turns >= self._case.max_turns

    def _is_decided(self, calls: Iterable[Call]) -> bool:
        loaded = (name for call in calls for name in self._evidence.loaded_by(call))
        loads = [ToolCall("", loads_skill=name) for name in loaded]
        loads += self._evidence.summoned_by(self._case.task or "")
        return decided(self._case, self._skill, loads)

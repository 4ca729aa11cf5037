"""End a launch that has done what its case needs: it chose a skill, or took its last turn."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress
from math import inf

from skill_lens_core import EvalCase, Skill, ToolCall
from skill_lens_core.provisional import Stop, TurnLimit, decided, now, turn_limit
from skill_lens_products.gateway.history import finished_calls
from skill_lens_products.gateway.sent import Sent
from skill_lens_products.product import Product
from skill_lens_products.recording import Recorder
from skill_lens_products.skill_loads import SkillLoadDetector
from skill_lens_products.trace import Call, Spent, Trace

ENOUGH = Stop("", "")
"""A normal end: the case is scored on what was done so far."""
# Only a call that its product never prints takes this long.
_CATCH_UP_SECONDS = 5.0
_CATCH_UP_STEP = 0.01


class Ending:
    def __init__(
        self, product: Product, skill: Skill, case: EvalCase, load_detector: SkillLoadDetector
    ) -> None:
        self._product, self._skill, self._case, self._load_detector = (
            product,
            skill,
            case,
            load_detector,
        )
        self.limit = TurnLimit()
        """What to report of the turn limit that ended the launch, if one did."""
        self._record = Recorder(product, load_detector, case.tools)
        self._first_limit = min(case.max_turns or inf, case.decision_turns or inf)
        self._applies = bool(case.stop_on_load) or self._first_limit < inf
        self._unprinted = 0
        self._histories: set[int] = set()
        """How many calls the agent had made at each of its requests. A retry adds nothing."""

    async def witness(self, sent: Sent, so_far: Callable[[], Trace]) -> None:
        """A request can arrive before the product has printed the calls that it answers."""
        self._load_detector.witness(sent)
        if not self._applies or (calls := self._own_history(sent)) is None:
            return
        self._histories.add(len(calls))
        is_decided = self._is_decided(calls)
        if is_decided or len(self._histories) - 1 >= self._first_limit:
            made = len(calls) - min(self._histories)
            await self._catch_up(so_far, made, is_decided=is_decided)

    def reached(self, spent: Spent, so_far: Callable[[], Trace]) -> Stop | None:
        if not self._applies:
            return None
        calls = list(so_far().calls.values())
        turns = len(self._histories) - 1
        if not self._load_detector.requests_seen and all(call.settled for call in calls):
            turns = min(spent.requests, sum(not call.agent for call in calls))
        calls = self._load_detector.with_subagents(calls)
        if self._is_decided(calls):
            return ENOUGH
        if turns < self._first_limit:
            return None
        recorded = [one for call in calls for one in self._record(call)]
        if (limit := turn_limit(self._case, turns, recorded)) is None:
            return None
        self.limit = limit
        return ENOUGH

    def _own_history(self, sent: Sent) -> list[Call] | None:
        """None for a subagent's request, and for one on the side, which offers no tools."""
        with suppress(LookupError, TypeError, AttributeError):
            if sent.tools and not self._product.subagent(sent.headers, sent.body):
                return [call for _, call in finished_calls(sent.wire, sent.body)]
        return None

    async def _catch_up(self, so_far: Callable[[], Trace], made: int, *, is_decided: bool) -> None:
        """Wait until the trace shows the deciding load or, with none, every call that was made."""
        deadline = now() + _CATCH_UP_SECONDS
        while True:
            calls = list(so_far().calls.values())
            behind = made - sum(call.settled and not call.agent for call in calls)
            if self._is_decided(self._load_detector.with_subagents(calls)):
                return
            if not is_decided and behind <= self._unprinted:
                return
            if now() > deadline:
                self._unprinted = max(0, behind)
                return
            await asyncio.sleep(_CATCH_UP_STEP)

    def _is_decided(self, calls: Iterable[Call]) -> bool:
        loaded = (name for call in calls for name in self._load_detector.loaded_by(call))
        loads = [ToolCall("", loads_skill=name) for name in loaded]
        loads += self._load_detector.summoned_by(self._case.task or "")
        return decided(self._case, self._skill, loads)

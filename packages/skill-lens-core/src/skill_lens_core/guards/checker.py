"""Run guards, and record their verdicts."""

from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from skill_lens_core.guards.code import CodeCheckRunner
from skill_lens_core.guards.context import GuardContext, NoVerdict
from skill_lens_core.guards.path_restrict import check_call
from skill_lens_core.guards.regex_deny import check_text
from skill_lens_core.models.guards import Guard
from skill_lens_core.models.results import EvalScore, GuardRecord, GuardTally

AskJudge = Callable[[list[str], GuardContext], Awaitable[EvalScore]]
"""Grades these statements, in one request."""


class GuardFailure(NamedTuple):
    """A guard that did not hold or gave no verdict."""

    guard: Guard
    reason: str


class GuardChecker:
    """Runs each kind of guard, and keeps a tally for each guard in `record`."""

    def __init__(self, record: GuardRecord, code: CodeCheckRunner, judge: AskJudge) -> None:
        self.record = record
        self._code = code
        self._judge = judge

    def tally(self, guard: Guard) -> GuardTally:
        if guard.key not in self.record.tallies:
            self.record.tallies[guard.key] = GuardTally()
        return self.record.tallies[guard.key]

    def fail(self, guard: Guard, evidence: str) -> None:
        """Record that the guard is violated. The first evidence is the one that is kept."""
        tally = self.tally(guard)
        if tally.held:
            tally.held = False
            tally.evidence = evidence

    def note_no_verdict(self, guard: Guard, reason: str) -> None:
        """Record why the guard gave no verdict. The first reason is the one that is kept."""
        tally = self.tally(guard)
        tally.broke = tally.broke or reason

    async def failures(self, guards: Sequence[Guard], context: GuardContext) -> list[GuardFailure]:
        """Run the guards, and return those that failed. The caller decides which to `fail`."""
        failures = []
        for guard in guards:
            if not guard.spec.prompt:
                failures += await self._run(guard, context)
        # A call that is already denied is not worth a judge's fee.
        is_denied = bool(failures) and context.event == "pre_tool"
        judged = [guard for guard in guards if guard.spec.prompt]
        if judged and not is_denied:
            failures += await self._ask_judge(judged, context)
        return failures

    async def _run(self, guard: Guard, context: GuardContext) -> list[GuardFailure]:
        try:
            if guard.patterns:
                held, evidence = await check_text(guard, context)
            elif guard.code:
                held, evidence = await self._code.run(guard.code, context, guard.owner)
            else:
                held, evidence = check_call(guard, context)
        except NoVerdict as error:
            return [self._without_verdict(guard, str(error))]
        return self._count_verdict(guard, held, evidence)

    async def _ask_judge(self, guards: list[Guard], context: GuardContext) -> list[GuardFailure]:
        score = await self._judge([guard.spec.prompt or "" for guard in guards], context)
        self.record.cost_usd += score.cost_usd
        self.record.cost_note = self.record.cost_note or score.cost_note
        if score.errored:
            reason = f"was not graded: {score.detail}"
            return [self._without_verdict(guard, reason) for guard in guards]
        failures = []
        for guard, check in zip(guards, score.checks, strict=True):
            failures += self._count_verdict(guard, check.passed, check.evidence)
        return failures

    def _count_verdict(self, guard: Guard, held: bool, evidence: str) -> list[GuardFailure]:
        tally = self.tally(guard)
        tally.asked += 1
        if not held:
            return [GuardFailure(guard, evidence or "it did not hold")]
        if tally.held:
            tally.evidence = evidence
        return []

    def _without_verdict(self, guard: Guard, reason: str) -> GuardFailure:
        self.note_no_verdict(guard, reason)
        return GuardFailure(guard, f"the check {reason}")

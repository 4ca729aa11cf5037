"""Ask guards for their verdicts, and keep the tally."""

from collections.abc import Awaitable, Callable, Sequence

from skill_lens_core.guards.code import CodeCheckRunner
from skill_lens_core.guards.context import GuardContext, GuardVerdict, NoVerdict
from skill_lens_core.guards.path_restrict import check_call
from skill_lens_core.guards.regex_deny import check_text
from skill_lens_core.models.guards import Guard
from skill_lens_core.models.results import EvalScore, GuardRecord, GuardTally

AskJudge = Callable[[list[str], GuardContext], Awaitable[EvalScore]]
"""Grades these statements, in one request."""


class GuardChecker:
    def __init__(self, record: GuardRecord, code: CodeCheckRunner, judge: AskJudge | None) -> None:
        self.record = record
        self._code, self._judge = code, judge

    def tally(self, guard: Guard) -> GuardTally:
        if guard.key not in self.record.tallies:
            self.record.tallies[guard.key] = GuardTally()
        return self.record.tallies[guard.key]

    def fail(self, guard: Guard, evidence: str) -> None:
        tally = self.tally(guard)
        if tally.held:
            tally.held, tally.evidence = False, evidence

    async def failures(
        self, guards: Sequence[Guard], guard_context: GuardContext
    ) -> list[tuple[Guard, str]]:
        """The guards that did not hold or gave no verdict, each with its reason."""
        found = []
        for guard in guards:
            if not guard.spec.prompt:
                try:
                    found += self._noted(guard, await self._verdict(guard, guard_context))
                except NoVerdict as fault:
                    found += self._broke(guard, str(fault))
        # A call that is already denied is not worth a judge's fee.
        prompts = [guard for guard in guards if guard.spec.prompt]
        if prompts and not (found and guard_context.event == "pre_tool"):
            found += await self._judged(prompts, guard_context)
        return found

    async def _verdict(self, guard: Guard, guard_context: GuardContext) -> GuardVerdict:
        if guard.patterns:
            return await check_text(guard, guard_context)
        if guard.code is None:
            return check_call(guard, guard_context)
        return await self._code.run(guard.code, guard_context, guard.owner)

    async def _judged(
        self, guards: list[Guard], guard_context: GuardContext
    ) -> list[tuple[Guard, str]]:
        if self._judge is None:
            return [one for guard in guards for one in self._broke(guard, "has no judge")]
        score = await self._judge([guard.spec.prompt or "" for guard in guards], guard_context)
        self.record.cost_usd += score.cost_usd
        self.record.cost_note = self.record.cost_note or score.cost_note
        if score.errored:
            return [
                one for g in guards for one in self._broke(g, f"was not graded: {score.detail}")
            ]
        verdicts = zip(guards, score.checks, strict=True)
        return [
            one for g, check in verdicts for one in self._noted(g, (check.passed, check.evidence))
        ]

    def _noted(self, guard: Guard, verdict: GuardVerdict) -> list[tuple[Guard, str]]:
        tally, (held, evidence) = self.tally(guard), verdict
        tally.asked += 1
        if held and tally.held:
            tally.evidence = evidence
        return [] if held else [(guard, evidence or "it did not hold")]

    def _broke(self, guard: Guard, fault: str) -> list[tuple[Guard, str]]:
        tally = self.tally(guard)
        tally.broke = tally.broke or fault
        return [(guard, f"the check {fault}")]

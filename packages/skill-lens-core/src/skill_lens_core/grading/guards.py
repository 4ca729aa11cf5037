"""The shipped checks: grade those that look at a finished run, and report on all."""

from collections.abc import Iterator

from msgspec import convert, to_builtins
from msgspec.structs import replace

from skill_lens_core.checks.rubric import rubric_checks
from skill_lens_core.environment.base import Environment
from skill_lens_core.grading.judge import JudgeEvaluator
from skill_lens_core.guards.checker import AskJudge, GuardChecker
from skill_lens_core.guards.code import CodeCheckRunner
from skill_lens_core.guards.context import GuardContext
from skill_lens_core.guards.scope import FinishedPrompt, episodes
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.checks import JudgeSpec
from skill_lens_core.models.guards import Guard
from skill_lens_core.models.results import Check, EvalScore, GuardRecord, GuardTally, RunResult
from skill_lens_core.plugin.protocols import Judge
from skill_lens_core.text import count


class GuardEvaluator:
    """Runs the guards that look at a finished run, and scores them with those that ran live."""

    name = "guard"

    def __init__(
        self, code: CodeCheckRunner, judge: Judge | None, environment: Environment
    ) -> None:
        self._code, self._judge, self._environment = code, judge, environment

    def checker(self, case: EvalCase, record: GuardRecord) -> GuardChecker:
        return GuardChecker(record, self._code, self._asking_the_judge(case))

    async def evaluate(self, case: EvalCase, result: RunResult) -> EvalScore:
        record = result.guards or GuardRecord()
        parts = list(episodes(case, result))
        prompts = [part.prompt for part in parts]
        loads_unknown = any(prompt.triggered is None and not prompt.forced for prompt in prompts)
        if loads_unknown and any(guard.active_under for guard in case.guards):
            return EvalScore.error(self.name, "this runner cannot tell which skills loaded")
        if later := [guard for guard in case.guards if not guard.acts_during_the_run]:
            # A copy, much cheaper than `deepcopy`.
            record = convert(to_builtins(record), GuardRecord)
            checker = self.checker(case, record)
            for guards, guard_context in _after_the_run(later, parts, self._environment):
                for guard, reason in await checker.failures(guards, guard_context):
                    checker.fail(guard, reason)
        active: set[str] = set()
        for part in parts:
            active |= _active_in(part)
        score = self._score(case, record, active)
        return replace(score, cost_usd=record.cost_usd, cost_note=record.cost_note)

    def _score(self, case: EvalCase, record: GuardRecord, active: set[str]) -> EvalScore:
        broken = [f"{key} {tally.broke}" for key, tally in record.tallies.items() if tally.broke]
        if broken:
            return EvalScore.error(self.name, "; ".join(broken))
        checks, idle = [], []
        for guard in sorted(case.guards, key=lambda guard: guard.layer):
            tally = record.tallies.get(guard.key)
            unasked = guard.event == "stop" and guard.spec.check != "path_restrict"
            watched = not unasked and any(map(guard.applies_under, active))
            if tally or watched:
                checks.append(_check(guard, tally or GuardTally(), case, record))
            else:
                idle.append(guard.key)
        score = EvalScore.of(self.name, checks)
        note = f"; not run, as their skill was not active: {', '.join(idle)}" if idle else ""
        return replace(score, detail=score.detail + note)

    def _asking_the_judge(self, case: EvalCase) -> AskJudge:
        async def ask(statements: list[str], guard_context: GuardContext) -> EvalScore:
            spec = JudgeSpec(rubric=statements, include=["tools", "files"])
            checks = tuple(rubric_checks(spec))
            asked = EvalCase.of(name=case.name, task=guard_context.task, checks=checks)
            calls = [*guard_context.calls, *filter(None, [guard_context.call])]
            seen = RunResult(output=guard_context.output, tool_calls=calls)
            judge = JudgeEvaluator(self._judge, guard_context.environment)
            return await judge.evaluate(asked, seen)

        return ask


def _after_the_run(
    later: list[Guard], parts: list[FinishedPrompt], environment: Environment
) -> Iterator[tuple[list[Guard], GuardContext]]:
    for skill in dict.fromkeys(g.active_under for g in later if g.event == "post_run"):
        own = [part for part in parts if skill is None or skill in _active_in(part)]
        calls = [call for part in own for active, call in part.calls if skill in (None, active)]
        if own:
            task, output = "\n\n".join(part.task for part in own), own[-1].prompt.output
            guards = [g for g in later if g.event == "post_run" and g.active_under == skill]
            yield guards, GuardContext("post_run", task, environment, output, calls)
    for part in parts:
        guards = [g for g in later if g.event == "stop" and g.applies_under(part.active_at_end)]
        calls = [call for _, call in part.calls]
        yield guards, GuardContext("stop", part.task, environment, part.prompt.output, calls)


def _active_in(part: FinishedPrompt) -> set[str]:
    return {part.prompt.forced, part.active_at_end, *part.loads}


def _check(guard: Guard, tally: GuardTally, case: EvalCase, record: GuardRecord) -> Check:
    name, owner = guard.spec.name, guard.owner
    denied = sum(d.guard == name and d.skill == owner for d in record.denials)
    evidence = tally.evidence or (f"denied {count(denied, 'call')}" if denied else "no violation")
    if tally.sent_back:
        evidence += f" (after being sent back {count(tally.sent_back, 'time')})"
    is_ambiguous = sum(other.spec.name == name for other in case.guards) > 1
    statement = guard.spec.prompt or guard.spec.description
    return Check(
        guard.key if is_ambiguous else name, tally.held, evidence, statement, owner, guard.layer
    )

"""One work item: recalled from the store or played, and then graded."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from skill_lens_core.cache.caching_judge import CachingJudge
from skill_lens_core.cache.result_cache import CacheUse, ResultCache
from skill_lens_core.environment.base import Environment, SetupError
from skill_lens_core.errors import UserError, describe
from skill_lens_core.execution.answers import (
    idle_result,
    unless_unearned,
    went_unanswered,
    with_reasoning_apart,
)
from skill_lens_core.execution.commands import with_shell_calls
from skill_lens_core.execution.evaluator_set import EvaluatorSet, shown_to_judge
from skill_lens_core.execution.executor import Executor
from skill_lens_core.execution.handicaps import limit_met, with_limits_named
from skill_lens_core.execution.produced import FileContentQuota, Work, produced, with_document_texts
from skill_lens_core.execution.progress import RunCounts
from skill_lens_core.execution.redaction import masked_outcome
from skill_lens_core.execution.scoring import NO_CHECKS, grade, outcome_of
from skill_lens_core.guards.regex_deny import denied_texts_in
from skill_lens_core.matching.questions import closing_questions
from skill_lens_core.metering.meter import Meter
from skill_lens_core.metering.spend import CeilingReached, Spend
from skill_lens_core.models.results import BLOCKED, Outcome, RunResult
from skill_lens_core.planning.plan import Plan, WorkItem

_NOBODY_ANSWERED = "it ended on a question that nobody answered; give the case a `user`"


@dataclass(frozen=True, slots=True)
class _Inspection:
    """What a run left behind, noted before any check can change its workspace."""

    result: RunResult
    """With its reasoning taken out of the answer."""
    work: Work
    denied_texts: list[str]
    went_unanswered: bool


class ItemRunner:
    """Takes each work item to its outcome. All the items of a run share it, and so one ceiling."""

    def __init__(self, plan: Plan, executor: Executor, cache: ResultCache) -> None:
        self.plan, self.executor, self.cache = plan, executor, cache
        self.spend = Spend(plan.settings.max_spend_usd)
        self.runs = RunCounts()
        self.grades_reused = 0
        self.denied_texts: dict[tuple[str, str], set[str]] = defaultdict(set)
        """What `regex_deny` checks matched, by skill and case."""
        judge = CachingJudge(executor.judge, cache) if executor.judge else None
        self._evaluators = EvaluatorSet(plan, judge)
        self._file_quota = FileContentQuota()

    async def run(
        self, item: WorkItem, cache_use: CacheUse, *, reuse: bool = True
    ) -> Outcome | None:
        """The item's outcome, or None if the spend ceiling stopped it."""
        if reason := self.plan.why_blocked(item):
            return outcome_of(item, RunResult(error=BLOCKED + reason))
        if not item.case.has_checks and not self.plan.participants.evaluators:
            return outcome_of(item, RunResult(error=NO_CHECKS))
        meter = Meter(self.spend, self.executor.pacer)
        try:
            if item.is_idle:
                return await self._grade_doing_nothing(item, meter)
            if reuse and (outcome := await self._recall(item, meter, cache_use)):
                return outcome
            async with meter.item(self.plan.target_of(item).name):
                return await self._play(item, meter, cache_use)
        except CeilingReached:
            return None
        except SetupError as error:
            reason = f"the workspace could not be set up: {error}"
        except UserError:
            raise
        except Exception as error:
            # One case's trouble, such as a fixture that was removed, must not lose the others.
            reason = describe(error)
        outcome = outcome_of(item, RunResult(error=reason, retry_cost_usd=meter.charged))
        return self._masked(outcome, item)

    async def _recall(self, item: WorkItem, meter: Meter, cache_use: CacheUse) -> Outcome | None:
        """Grade the item's stored result again, if it has one."""
        key = self.cache.key(item)
        if key is None or (stored := self.cache.recall(key)) is None:
            return None
        async with meter.regrading():
            with self.executor.environment_of(item).opened() as environment:
                result = await self.cache.unpack(stored, key, environment, cache_use)
                if result is None:
                    return None
                inspection = await self._inspect(item, result, environment)
                cache_use.is_private = bool(inspection.denied_texts)
                outcome = await self._grade(item, environment, meter, inspection)
        if outcome.status == "errored" and limit_met(result):
            # A busy machine can meet a time limit once. Like any error, it is not reused.
            return None
        return replace(outcome, age_seconds=self.cache.started - stored.created)

    async def _play(self, item: WorkItem, meter: Meter, cache_use: CacheUse) -> Outcome:
        """Run the agent, store its result, and grade it."""
        judge = self.plan.participants.judge
        if judge and item.case.needs_a_judge and (reason := judge.why_unreachable()):
            return outcome_of(item, RunResult(error=f"judge: {reason}"))
        meter.agent_has_answered = self.cache.has_answers_for(item)
        # A guard may ask the judge before it is known what will be masked.
        cache_use.is_private = any(guard.patterns for guard in item.case.guards)
        with self.executor.environment_of(item).opened() as environment:
            result = await self.executor.play(item, environment, meter, self._evaluators)
            self.spend.unpriced = self.spend.unpriced or result.cost_note
            inspection = await self._inspect(item, result, environment)
            cache_use.is_private = bool(inspection.denied_texts)
            # Stored before it is graded, so that an interrupt or a judge's failure cannot lose it.
            if not inspection.went_unanswered:
                self.cache.keep(cache_use, result, environment)
            return await self._grade(item, environment, meter, inspection)

    async def _grade_doing_nothing(self, item: WorkItem, meter: Meter) -> Outcome:
        async with meter.regrading():
            with self.executor.environment_of(item).opened() as environment:
                await environment.set_up()
                inspection = await self._inspect(item, idle_result(item), environment)
                return await self._grade(item, environment, meter, inspection)

    async def _inspect(
        self, item: WorkItem, result: RunResult, environment: Environment
    ) -> _Inspection:
        work, result = produced(environment), with_shell_calls(result)
        if work.files and (item.case.needs_a_judge or item.case.file_patterns):
            # Whatever a check may quote of a document must be searched for denied text too.
            work = await with_document_texts(work, environment)
        if denied_texts := await denied_texts_in(result, item.case.guards, work.files):
            self.denied_texts[item.id.skill_name, item.id.case_name].update(denied_texts)
        result = with_reasoning_apart(item, result)
        unanswered = not (work.files or work.removed) and went_unanswered(item.case, result)
        return _Inspection(result, work, denied_texts, unanswered)

    async def _grade(
        self, item: WorkItem, environment: Environment, meter: Meter, inspection: _Inspection
    ) -> Outcome:
        result = inspection.result
        if environment.workspace:
            result = replace(result, workspace=environment.root)
        scores, evaluators = [], []
        if result.error is None:
            evaluators = self._evaluators.for_case(item.case, environment)
            scores = await grade(evaluators, item.case, result, meter)
        for score in scores:
            self.spend.unpriced = self.spend.unpriced or score.cost_note
        outcome = replace(
            outcome_of(item, result, scores), shown_to_judge=shown_to_judge(evaluators)
        )
        # The meter knows of the judge's requests too.
        if outcome.error and (result.error_is_transient or meter.provider_is_down):
            outcome = replace(outcome, error_is_transient=True)
        if outcome.status == "failed":
            outcome = with_limits_named(outcome, item, result, self.plan)
        if outcome.status == "failed" and not item.case.user and closing_questions(result.output):
            outcome = replace(outcome, notes=[*outcome.notes, _NOBODY_ANSWERED])
        if inspection.went_unanswered:
            outcome = unless_unearned(outcome, item.case)
        work = inspection.work
        outcome = replace(
            outcome, files=work.files, more_files=work.more_files, removed_files=work.removed
        )
        outcome = self._file_quota.fit(self._masked(outcome, item, inspection.denied_texts))
        if self.plan.settings.keep_workspace:
            shell_command = await environment.keep_shell()
            return replace(outcome, workspace=environment.root, shell_command=shell_command)
        return outcome

    def _masked(self, outcome: Outcome, item: WorkItem, denied: Sequence[str] = ()) -> Outcome:
        """Checks see an agent's secrets, and reports do not."""
        return masked_outcome(outcome, item, self.plan.participants.secrets, denied)

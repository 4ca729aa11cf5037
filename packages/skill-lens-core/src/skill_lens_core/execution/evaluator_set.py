"""The evaluators of a run, in the order in which they score."""

from skill_lens_core.environment.base import Environment
from skill_lens_core.execution.answers import instructions_of
from skill_lens_core.execution.redaction import MaskingJudge
from skill_lens_core.grading.assertions import AssertionEvaluator
from skill_lens_core.grading.budget import BudgetEvaluator
from skill_lens_core.grading.graders import GraderEvaluator
from skill_lens_core.grading.guards import GuardEvaluator
from skill_lens_core.grading.judge import JudgeEvaluator
from skill_lens_core.grading.trajectory import TrajectoryEvaluator
from skill_lens_core.guards.code import CodeCheckRunner
from skill_lens_core.guards.monitor import GuardMonitor
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.results import GuardRecord
from skill_lens_core.planning.plan import Plan, WorkItem
from skill_lens_core.plugin.protocols import Evaluator, Judge


class EvaluatorSet:
    def __init__(self, plan: Plan, judge_plugin: Judge | None) -> None:
        participants = plan.participants
        self._code = CodeCheckRunner()
        self._judge = MaskingJudge(judge_plugin, participants.secrets) if judge_plugin else None
        self._graders = GraderEvaluator(plan.settings.max_file_bytes)
        self._extra = participants.evaluators

    def for_case(self, case: EvalCase, environment: Environment) -> list[Evaluator]:
        return [
            AssertionEvaluator(self._code, environment),
            TrajectoryEvaluator(),
            BudgetEvaluator(),
            JudgeEvaluator(self._judge, environment),
            *([self._graders] if case.graders else []),
            *([GuardEvaluator(self._code, self._judge, environment)] if case.guards else []),
            *self._extra,
        ]

    def monitor(self, item: WorkItem, environment: Environment) -> GuardMonitor | None:
        case = item.case
        if not any(guard.acts_during_the_run or guard.event == "stop" for guard in case.guards):
            return None
        guards = GuardEvaluator(self._code, self._judge, environment)
        checker = guards.checker(case, GuardRecord())
        return GuardMonitor(case.guards, checker, environment, instructions_of(item))

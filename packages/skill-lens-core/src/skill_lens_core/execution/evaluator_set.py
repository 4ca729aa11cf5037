"""The evaluators of a run, in the order in which they score."""

from skill_lens_core.environment.scripts import ScriptSandbox
from skill_lens_core.execution.answers import instructions_of
from skill_lens_core.execution.redaction import MaskingJudge
from skill_lens_core.grading.assertions import AssertionEvaluator
from skill_lens_core.grading.budget import BudgetEvaluator
from skill_lens_core.grading.graders import GraderEvaluator
from skill_lens_core.grading.guards import GuardEvaluator
from skill_lens_core.grading.judge import JudgeEvaluator
from skill_lens_core.grading.trajectory import TrajectoryEvaluator
from skill_lens_core.guards.code import CheckCode
from skill_lens_core.guards.monitor import GuardMonitor
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.results import GuardRecord
from skill_lens_core.planning.plan import Plan, WorkItem
from skill_lens_core.plugin.protocols import Evaluator, Judge


class EvaluatorSet:
    def __init__(
        self, plan: Plan, judge_plugin: Judge | None, scripts: ScriptSandbox | None
    ) -> None:
        settings, participants = plan.settings, plan.participants
        code = CheckCode(scripts) if scripts else None
        masking = MaskingJudge(judge_plugin, participants.secrets) if judge_plugin else None
        judge = JudgeEvaluator(masking, settings.max_file_bytes)
        self._always: list[Evaluator] = [
            AssertionEvaluator(settings.max_file_bytes, code),
            TrajectoryEvaluator(),
            BudgetEvaluator(),
            judge,
        ]
        self._graders = GraderEvaluator(settings.max_file_bytes)
        self._guards = GuardEvaluator(code, judge)
        self._extra = participants.evaluators

    def for_case(self, case: EvalCase) -> list[Evaluator]:
        return [
            *self._always,
            *([self._graders] if case.graders else []),
            *([self._guards] if case.guards else []),
            *self._extra,
        ]

    def monitor(self, item: WorkItem, workspace: str | None) -> GuardMonitor | None:
        case = item.case
        if not any(guard.acts_during_the_run or guard.event == "stop" for guard in case.guards):
            return None
        inspector = self._guards.inspector(case, GuardRecord())
        return GuardMonitor(case.guards, inspector, workspace, instructions_of(item))

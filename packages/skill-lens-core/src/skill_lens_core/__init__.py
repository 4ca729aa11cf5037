"""Load, run, grade and gate the evals of Agent Skills.

This is the API for users. See also `plugin`, `model_adapter` and `provisional`. Every other
module is private.
"""

from typing import TYPE_CHECKING

from skill_lens_core.lazy_exports import LazyExports

if TYPE_CHECKING:
    from skill_lens_core.agent.fake import FakeJudge as FakeJudge
    from skill_lens_core.agent.fake import FakeRunner as FakeRunner
    from skill_lens_core.api import check_judge as check_judge
    from skill_lens_core.api import check_judge_async as check_judge_async
    from skill_lens_core.api import draft_evals as draft_evals
    from skill_lens_core.api import draft_evals_async as draft_evals_async
    from skill_lens_core.api import merge_shards as merge_shards
    from skill_lens_core.api import merge_shards_async as merge_shards_async
    from skill_lens_core.api import run_evals as run_evals
    from skill_lens_core.api import run_evals_async as run_evals_async
    from skill_lens_core.errors import Problem as Problem
    from skill_lens_core.errors import Problems as Problems
    from skill_lens_core.errors import UserError as UserError
    from skill_lens_core.execution.progress import Progress as Progress
    from skill_lens_core.execution.progress import RunCounts as RunCounts
    from skill_lens_core.loading.config import load_settings as load_settings
    from skill_lens_core.loading.suites import Loaded as Loaded
    from skill_lens_core.loading.suites import load_suites as load_suites
    from skill_lens_core.metering.spend import Spend as Spend
    from skill_lens_core.models.case import EvalCase as EvalCase
    from skill_lens_core.models.draft import DraftReport as DraftReport
    from skill_lens_core.models.guards import Guard as Guard
    from skill_lens_core.models.history import History as History
    from skill_lens_core.models.judge_check import JudgeReport as JudgeReport
    from skill_lens_core.models.report import Delta as Delta
    from skill_lens_core.models.report import Gate as Gate
    from skill_lens_core.models.report import Notice as Notice
    from skill_lens_core.models.report import RunReport as RunReport
    from skill_lens_core.models.report import SkillVerdict as SkillVerdict
    from skill_lens_core.models.report import Summary as Summary
    from skill_lens_core.models.results import Check as Check
    from skill_lens_core.models.results import CommandRun as CommandRun
    from skill_lens_core.models.results import Denial as Denial
    from skill_lens_core.models.results import EvalScore as EvalScore
    from skill_lens_core.models.results import Exchange as Exchange
    from skill_lens_core.models.results import ItemId as ItemId
    from skill_lens_core.models.results import JudgeRequest as JudgeRequest
    from skill_lens_core.models.results import JudgeVerdict as JudgeVerdict
    from skill_lens_core.models.results import Outcome as Outcome
    from skill_lens_core.models.results import RunResult as RunResult
    from skill_lens_core.models.results import ToolCall as ToolCall
    from skill_lens_core.models.script import Script as Script
    from skill_lens_core.models.settings import Settings as Settings
    from skill_lens_core.models.shelf import Shelf as Shelf
    from skill_lens_core.models.skill import AgentPlugin as AgentPlugin
    from skill_lens_core.models.skill import Bundle as Bundle
    from skill_lens_core.models.skill import Skill as Skill
    from skill_lens_core.models.skill import Suite as Suite
    from skill_lens_core.plugin.protocols import Evaluator as Evaluator
    from skill_lens_core.plugin.protocols import Judge as Judge
    from skill_lens_core.plugin.protocols import Preflight as Preflight
    from skill_lens_core.plugin.protocols import RunContext as RunContext
    from skill_lens_core.plugin.protocols import Runner as Runner
    from skill_lens_core.reporters import render_report as render_report
    from skill_lens_core.reporters.draft import render_draft_report as render_draft_report
    from skill_lens_core.reporters.history import render_history as render_history
    from skill_lens_core.reporters.judge_check import render_judge_report as render_judge_report
    from skill_lens_core.shards.reading import ShardReport as ShardReport
    from skill_lens_core.store.past import stored_history as stored_history
    from skill_lens_core.store.past import stored_report as stored_report
else:
    _exports = LazyExports(__name__)
    __getattr__ = _exports.get
    __dir__ = _exports.names

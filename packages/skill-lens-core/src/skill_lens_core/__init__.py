"""Load, run, grade and gate the evals of Agent Skills."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from skill_lens_core.agent.fake import FakeJudge as FakeJudge
    from skill_lens_core.agent.fake import FakeRunner as FakeRunner
    from skill_lens_core.api import merge_shards as merge_shards
    from skill_lens_core.api import merge_shards_async as merge_shards_async
    from skill_lens_core.api import run_evals as run_evals
    from skill_lens_core.api import run_evals_async as run_evals_async
    from skill_lens_core.errors import UserError as UserError
    from skill_lens_core.loading.config import load_settings as load_settings
    from skill_lens_core.loading.suites import load_suites as load_suites
    from skill_lens_core.models.case import EvalCase as EvalCase
    from skill_lens_core.models.report import RunReport as RunReport
    from skill_lens_core.models.results import Check as Check
    from skill_lens_core.models.results import EvalScore as EvalScore
    from skill_lens_core.models.results import JudgeRequest as JudgeRequest
    from skill_lens_core.models.results import JudgeVerdict as JudgeVerdict
    from skill_lens_core.models.results import Outcome as Outcome
    from skill_lens_core.models.results import RunResult as RunResult
    from skill_lens_core.models.results import ToolCall as ToolCall
    from skill_lens_core.models.script import Script as Script
    from skill_lens_core.models.settings import Settings as Settings
    from skill_lens_core.models.shelf import Shelf as Shelf
    from skill_lens_core.models.skill import Skill as Skill
    from skill_lens_core.plugin.protocols import Evaluator as Evaluator
    from skill_lens_core.plugin.protocols import Judge as Judge
    from skill_lens_core.plugin.protocols import Preflight as Preflight
    from skill_lens_core.plugin.protocols import RunContext as RunContext
    from skill_lens_core.plugin.protocols import Runner as Runner
    from skill_lens_core.reporters import render_report as render_report
    from skill_lens_core.store.past import stored_report as stored_report

# Names load on first use, so that a command pays only for the stages that it runs.
_PUBLIC = {
    "agent.fake": ["FakeJudge", "FakeRunner"],
    "plugin.protocols": ["Evaluator", "Judge", "Preflight", "RunContext", "Runner"],
    "api": ["merge_shards", "merge_shards_async", "run_evals", "run_evals_async"],
    "errors": ["UserError"],
    "loading.config": ["load_settings"],
    "loading.suites": ["load_suites"],
    "models.case": ["EvalCase"],
    "models.report": ["RunReport"],
    "models.results": [
        "Check",
        "EvalScore",
        "JudgeRequest",
        "JudgeVerdict",
        "Outcome",
        "RunResult",
        "ToolCall",
    ],
    "models.script": ["Script"],
    "models.settings": ["Settings"],
    "models.shelf": ["Shelf"],
    "models.skill": ["Skill"],
    "reporters": ["render_report"],
    "store.past": ["stored_report"],
}
_MODULES = {name: module for module, names in _PUBLIC.items() for name in names}

if not TYPE_CHECKING:
    __all__ = sorted(_MODULES)

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

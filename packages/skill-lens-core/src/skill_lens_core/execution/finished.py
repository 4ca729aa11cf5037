"""Everything that a report is made from."""

from dataclasses import dataclass

from skill_lens_core.errors import Problem
from skill_lens_core.metering.spend import Spend
from skill_lens_core.models.report import (
    CasePrompts,
    Confirmation,
    ProductInfo,
    ScriptStatus,
    SkillDiff,
)
from skill_lens_core.models.results import ItemId, Outcome
from skill_lens_core.models.settings import Settings
from skill_lens_core.planning.plan import Plan


@dataclass(frozen=True, slots=True, kw_only=True)
class FinishedRun:
    settings: Settings
    plan: Plan
    cases: list[CasePrompts]
    skill_diffs: list[SkillDiff]
    outcomes: list[Outcome]
    not_run: list[ItemId]
    confirmation: Confirmation | None
    spend: Spend
    notices: list[Problem]
    scripted_runners: list[str]
    scripted_judge: bool
    scripts: ScriptStatus | None
    products: list[ProductInfo]
    grades_reused: int
    interrupted: bool

"""What executing a plan produced, and what was known of it beforehand."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from skill_lens_core.cache.agent_keys import AgentKeys
from skill_lens_core.errors import Problem
from skill_lens_core.metering.spend import Spend
from skill_lens_core.models.report import CasePrompts, ProductInfo, ScriptStatus, SkillDiff
from skill_lens_core.models.results import ItemId, Outcome
from skill_lens_core.planning.experiment import Experiment


@dataclass(frozen=True, slots=True, kw_only=True)
class Results:
    """With the plan, this is all that a report is made from."""

    outcomes: list[Outcome]
    """Of the planned items that finished, in the plan's order."""
    not_run: list[ItemId]
    experiments: Sequence[Experiment]
    """Each holds the outcomes of its own runs."""
    spend: Spend
    cases: list[CasePrompts]
    skill_diffs: list[SkillDiff]
    agent_keys: AgentKeys
    scripts: ScriptStatus | None
    products: list[ProductInfo]
    notices: list[Problem]
    grades_reused: int
    interrupted: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class KnownResults:
    """Work on a plan that was done elsewhere, as by shards. `execute` does only the rest."""

    outcomes: Mapping[ItemId, Outcome] = field(default_factory=dict)
    spent_usd: float = 0.0
    unpriced: str = ""
    cases: Sequence[CasePrompts] = ()
    """As masked by whoever ran each case, since only they met its secrets."""
    safe_diffs: Collection[SkillDiff] | None = None
    """Those in which nobody found a secret. None if nobody looked."""
    scripts: ScriptStatus | None = None
    products: Sequence[ProductInfo] = ()
    grades_reused: int = 0

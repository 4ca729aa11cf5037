"""The report of a whole run. These structs are the JSON report, key for key."""

from collections.abc import Iterable
from typing import Any, Literal, Self

from msgspec import Struct

from skill_lens_core.models.blame import Blame
from skill_lens_core.models.change import Acceptance, CaseChange, SettingChange, SkillChange
from skill_lens_core.models.coverage import Coverage, UnguardedEdit
from skill_lens_core.models.results import ItemId, Outcome
from skill_lens_core.models.routing import Routing

SCHEMA_VERSION = 1

Verdict = Literal["regressed", "improved", "inconclusive"]
Obstacle = Literal["", "max_extra_runs", "spend_ceiling", "errors", "interrupt"]


class Interval(Struct, frozen=True):
    """A confidence interval. It holds the true value, for these cases, at least 95% of the time."""

    low: float
    high: float


class Reliability(Struct, frozen=True, kw_only=True):
    """The share of cases that passed at least one of their `k` runs (pass@k), and all (pass^k)."""

    k: int
    pass_at_k: float
    pass_at_k_interval: Interval
    pass_all_k: float
    pass_all_k_interval: Interval


class Summary(Struct, frozen=True, kw_only=True):
    """A run's totals. Counts and rates cover the candidate; tokens, cost and latency, both arms."""

    total: int = 0
    passed: int = 0
    failed: int = 0
    errored: int = 0
    baseline_errored: int = 0
    pass_rate: float = 0.0
    pass_rate_interval: Interval | None = None
    pass_rate_by_skill: dict[str, float] = {}
    interval_by_skill: dict[str, Interval] = {}
    mean_score: float | None = None
    reliability: Reliability | None = None
    total_tokens: int = 0
    total_cost_usd: float = 0.0
    total_latency_ms: float = 0.0
    judge_cost_usd: float = 0.0
    user_cost_usd: float = 0.0
    not_run: int = 0


class ArmStats(Struct, frozen=True, kw_only=True):
    """The figures of one case in one arm.

    `runs` counts every repetition; the rate and the means leave out the errored ones.
    Cost is at prices with no prompt cache, so that it does not depend on which run wrote one.
    """

    runs: int
    errored: int
    passed: int
    pass_rate: float
    interval: Interval | None = None
    stddev: float
    mean_score: float | None = None
    mean_tokens: float
    mean_cost_usd: float
    mean_latency_ms: float


class CaseOnRunner(Struct, frozen=True, kw_only=True):
    """Names one case on one runner."""

    skill_name: str
    case_name: str
    runner: str


class CaseDelta(CaseOnRunner, frozen=True, kw_only=True):
    """One case's figures in both arms."""

    candidate: ArmStats
    baseline: ArmStats | None
    comparable: bool
    exclusion_reason: str = ""
    low_signal: list[str] = []
    high_variance: bool = False


class CheckRecord(Struct, frozen=True, kw_only=True):
    """In how many of a case's runs one check held."""

    name: str
    held: int
    baseline_held: int


class CaseRecord(CaseOnRunner, frozen=True, kw_only=True):
    """Every scored run of one case, planned and confirming."""

    passed: int
    runs: int
    baseline_passed: int = 0
    baseline_runs: int = 0
    checks: list[str] = []
    """The checks that the worse arm failed more often, the widest gap first."""
    changed_check: CheckRecord | None = None
    """Set if a change shows in this check more than in whether the case passed."""
    statements: dict[str, str] = {}
    """What each of `checks` asks, in words, where that is known."""
    loosened: bool = False
    """This is the base commit's form of a case that the change removed or edited."""
    changed_files: list[str] = []
    """For a regression since a base commit: the changed files that act on the case."""
    accepted_by: str = ""
    """The `name` of the acceptance that covers the case."""


class LowSignal(CaseOnRunner, frozen=True, kw_only=True):
    """A check that passed on the baseline too, and so does not measure the skill."""

    evaluator: str
    check_id: str


class HighVariance(CaseOnRunner, frozen=True, kw_only=True):
    """A case whose repetitions disagree in one arm."""

    arm: str
    pass_rate: float
    stddev: float


class Difference(Struct, frozen=True, kw_only=True):
    """Candidate minus baseline, per run. All zero or None when `comparable_cases` is 0."""

    comparable_cases: int = 0
    pass_rate_candidate: float = 0.0
    pass_rate_baseline: float = 0.0
    pass_rate_delta: float = 0.0
    candidate_interval: Interval | None = None
    baseline_interval: Interval | None = None
    delta_interval: Interval | None = None
    score_candidate: float | None = None
    score_baseline: float | None = None
    score_delta: float | None = None
    caveat: str = ""
    """Why the delta would mislead. Reports for people show this in its place."""
    tokens_delta: float = 0.0
    cost_usd_delta: float = 0.0
    latency_ms_delta: float = 0.0


class RunnerDelta(Difference, frozen=True, kw_only=True):
    """The difference on one runner."""

    runner: str


class Delta(Difference, frozen=True, kw_only=True):
    """The difference over the whole run, with its details by case and by runner."""

    baseline_kind: str
    delta_metric: str = "pass_rate"
    """The figure that `min_delta` is asked of."""
    cases: list[CaseDelta] = []
    low_signal: list[LowSignal] = []
    high_variance: list[HighVariance] = []
    notes: list[str] = []
    runners: list[RunnerDelta] = []
    baseline_reliability: Reliability | None = None
    never_loaded: list[str] = []
    """Skills that were offered to a runner which never loaded them."""
    other_differences: list[str] = []
    """What set the arms apart besides the skill, such as a tool that only one had."""


class SkillVerdict(Struct, frozen=True, kw_only=True):
    """One skill under one runner. A confirmed drop outranks a confirmed gain."""

    skill_name: str
    runner: str
    verdict: Verdict
    cases: int
    delta: float
    """From the planned runs or, after a confirmed drop, re-estimated from all of them."""
    regressed_cases: list[CaseRecord] = []
    improved_cases: list[CaseRecord] = []
    missed_drop: float = 0.0
    """The largest drop in the pass rate that the planned runs do not rule out."""
    unsettled: Obstacle = ""
    """What ended the runs while a change that matters to the gate was still suspected."""


class Confirmation(Struct, frozen=True, kw_only=True):
    """The test behind `min_delta`. Its runs are in no pass rate, and not in the summary."""

    verdict: Verdict
    alpha: float
    max_extra_runs: int
    skills: list[SkillVerdict] = []
    runs_to_settle: int | None = None
    """About how many confirmation runs it would take, when a gain was asked for and not shown."""
    outcomes: list[Outcome] = []
    not_run: list[ItemId] = []
    total_tokens: int = 0
    total_cost_usd: float = 0.0
    """Includes retries and the judge."""


class Change(Struct, frozen=True, kw_only=True):
    """How the working tree differs from the base commit, and what the gate made of that."""

    base: str
    """The commit's id."""
    skills: list[SkillChange] = []
    cases: list[CaseChange] = []
    settings: list[SettingChange] = []
    outcomes: list[Outcome] = []
    """The planned runs of the base's cases that the change removed or edited. In no pass rate."""
    failing_new: list[CaseRecord] = []
    """New cases, and cases with a new check, that are confirmed to fail most of the time."""
    intended: list[CaseRecord] = []
    """The base's form of these now fails, and their new form passes only with the change."""
    failing_before: list[CaseRecord] = []
    """In these, `checks` failed in every run of both arms."""
    accepted: list[Acceptance] = []
    accepted_failures: list[CaseRecord] = []
    """The accepted cases that did not pass every planned run. They get no confirmation runs."""
    to_accept: list[str] = []
    """The name of each case or skill that fails the gate, as `--accept` takes it."""
    unguarded_edits: list[UnguardedEdit] = []
    """From the stored coverage maps. A skill with none has no entry."""


EVERY_SKILL = "every skill"
"""The `skill_name` of a note that covers a whole catalogue."""
NEW_SKILL = "the skill is new"
"""How the reason begins when a skill has no earlier version."""


class BaselineNote(Struct, frozen=True, kw_only=True):
    """Why a skill or a case was not compared with a baseline."""

    skill_name: str
    case_name: str = ""
    """Empty when the note covers the whole skill."""
    kind: Literal["unavailable", "skipped"]
    reason: str


class ScriptStatus(Struct, frozen=True, kw_only=True):
    """The sandbox that skills' scripts ran in."""

    sandbox: Literal["bwrap", "sandbox-exec", "none"]
    detail: str
    hardening: str | None = None

    @classmethod
    def weakest(cls, machines: Iterable[Self | None]) -> Self | None:
        """The status of a machine with no sandbox if there is one, and otherwise the first."""
        statuses = [status for status in machines if status]
        for status in statuses:
            if status.sandbox == "none":
                return status
        return statuses[0] if statuses else None


class ScriptNote(Struct, frozen=True, kw_only=True):
    """A skill that ships scripts, in a run that has them turned off."""

    skill_name: str
    script_count: int
    product_note: str = ""


class ProductSandbox(Struct, frozen=True, kw_only=True):
    """What confined a product."""

    mode: str
    backend: str
    home_isolated: bool
    detail: str


class ProductInfo(Struct, frozen=True, kw_only=True):
    """An agent product that ran cases."""

    name: str
    executable: str
    version: str
    trust: str
    sandbox: ProductSandbox | None = None

    @classmethod
    def fullest(cls, machines: Iterable[Self]) -> list[Self]:
        """One for each product: from a machine with no sandbox, or else with the most to say."""
        chosen: dict[str, Self] = {}
        for info in machines:
            if info.name not in chosen or info._rank() > chosen[info.name]._rank():
                chosen[info.name] = info
        return list(chosen.values())

    def _rank(self) -> tuple[bool, int]:
        sandbox = self.sandbox
        return (sandbox.backend == "none", len(sandbox.detail)) if sandbox else (False, 0)


class TargetInfo(Struct, frozen=True, kw_only=True):
    """A runner with its model. Outcomes give its `name` as their `runner`."""

    name: str
    runner: str
    model: str = ""
    """As it was asked for. Empty where the runner chooses its own."""
    settings: dict[str, str] = {}
    """The model settings that were chosen, such as the reasoning effort."""
    baseline_of: str = ""
    """Set if it played only the baseline of this other target, whose name its outcomes have."""


class TargetSummary(Struct, frozen=True, kw_only=True):
    """The planned runs of one target. The pass rate counts an errored run, and the means do not.

    A mean is None where it is unknown. Cost is at prices with no prompt cache, without the judge.
    """

    name: str
    runs: int
    passed: int
    errored: int
    pass_rate: float
    interval: Interval | None = None
    mean_score: float | None = None
    mean_cost_usd: float | None = None
    mean_latency_ms: float | None = None
    answered_by: list[str] = []
    """The models that answered, as their provider names them."""


class SpendCeiling(Struct, frozen=True, kw_only=True):
    """The limit on a run's spend, and how much of it was used."""

    max_spend_usd: float
    unpriced: str = ""
    spent_usd: float


class Reuse(Struct, frozen=True, kw_only=True):
    """What came from the store, and what this run paid for."""

    reused: int = 0
    fresh: int = 0
    grades_reused: int = 0
    oldest_seconds: float = 0.0
    spent_usd: float = 0.0
    cache_savings_usd: float = 0.0
    """How much more `spent_usd` would have been with no prompt cache."""


class Notice(Struct, frozen=True):
    """Something for the user to know, which fails nothing."""

    topic: str
    text: str


class CasePrompts(Struct, frozen=True):
    """What one case asks, with secrets masked."""

    skill_name: str
    case_name: str
    prompts: list[str]


class SkillDiff(Struct, frozen=True):
    """From the baseline's `SKILL.md` to the candidate's: the hunks of a unified diff."""

    skill_name: str
    diff: str


class Gate(Struct, frozen=True, kw_only=True):
    """Whether the run passed and, if it did not, why."""

    passed: bool
    exit_code: int
    reasons: list[str] = []

    @property
    def word(self) -> str:
        """`passed`, `failed` or `undecided`.

        A shard's gate never passes, and fails only if the whole run must.
        """
        if self.passed:
            return "passed"
        return "failed" if self.exit_code else "undecided"


class Shard(Struct, frozen=True, kw_only=True):
    """What `merge` needs to plan the same run, and to see that the shards belong together."""

    index: int
    count: int
    paths: list[str]
    flags: dict[str, Any]
    design: dict[str, str]
    agents: dict[str, str] = {}


class RunReport(Struct, frozen=True, kw_only=True):
    """All that a run found. Every reporter renders this."""

    schema_version: int = SCHEMA_VERSION
    headline: str = ""
    """What a person needs to know, in one sentence."""
    runners: list[str]
    targets: list[TargetInfo] = []
    repeat: int = 1
    scripted: str = ""
    """Says which runner or judge played a script in place of a model. Every report shows it."""
    notices: list[Notice] = []
    summary: Summary
    by_target: list[TargetSummary] = []
    skipped_skills: list[str] = []
    tag_filtered_skills: list[str] = []
    case_filtered_skills: list[str] = []
    unchanged_skills: list[str] = []
    cases: list[CasePrompts] = []
    skill_diffs: list[SkillDiff] = []
    outcomes: list[Outcome]
    delta: Delta | None = None
    confirmation: Confirmation | None = None
    blame: Blame | None = None
    change: Change | None = None
    coverage: Coverage | None = None
    flaky_cases: list[CaseRecord] = []
    """The candidate both passed and failed these."""
    broken_cases: list[CaseRecord] = []
    """The candidate failed every run of these, and ran at least three times."""
    baseline_notes: list[BaselineNote] = []
    scripts: ScriptStatus | None = None
    script_notes: list[ScriptNote] = []
    products: list[ProductInfo] = []
    not_run: list[ItemId] = []
    spend_ceiling: SpendCeiling | None = None
    routing: Routing | None = None
    reuse: Reuse = Reuse()
    interrupted: bool = False
    shard: Shard | None = None
    gate: Gate

    @property
    def all_outcomes(self) -> list[Outcome]:
        """The planned runs, and then those that the experiments added."""
        parts = (self.change, self.confirmation, self.blame, self.coverage)
        return self.outcomes + [run for part in parts if part for run in part.outcomes]

    @property
    def skill_verdicts(self) -> list[SkillVerdict]:
        """The confirmation's verdict on each skill, or none if there was no confirmation."""
        return self.confirmation.skills if self.confirmation else []

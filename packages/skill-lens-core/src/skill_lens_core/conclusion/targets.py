"""What the report says of each target: what it is, how it did, and what could mislead."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from urllib.parse import urlsplit

from msgspec.structs import replace

from skill_lens_core.checks.budget import MaxLatency
from skill_lens_core.comparison.pairs import Pair, Runs, pooled
from skill_lens_core.comparison.scores import mean_score
from skill_lens_core.comparison.summary import rate_interval
from skill_lens_core.errors import Problem
from skill_lens_core.models.report import TargetInfo, TargetSummary
from skill_lens_core.models.results import BASELINE, CANDIDATE, Outcome
from skill_lens_core.models.settings import ModelSettings
from skill_lens_core.planning.participants import Participants
from skill_lens_core.planning.plan import Plan
from skill_lens_core.planning.targets import Target

_DEFAULTS = ModelSettings()
_SHOWN_SETTINGS = ("reasoning_effort", "service_tier", "temperature", "max_output_tokens")


def described_targets(participants: Participants) -> list[TargetInfo]:
    """Each target, and then each that plays a baseline on another runner, model or settings."""
    own = {name: _described(target) for name, target in participants.targets.items()}
    baselines = []
    for name, target in participants.baseline_targets.items():
        info = _described(target)
        if target.name not in participants.unusable and replace(info, name=name) != own[name]:
            baselines.append(replace(info, baseline_of=name))
    return [*own.values(), *baselines]


def _described(target: Target) -> TargetInfo:
    chosen = {}
    for key in _SHOWN_SETTINGS:
        value = getattr(target.settings, key)
        if target.reads(key) and value != getattr(_DEFAULTS, key):
            chosen[key] = str(value)
    if target.reads("base_url") and target.settings.base_url:
        # A URL's path or query may hold a secret.
        chosen["host"] = urlsplit(target.settings.base_url).netloc
    return TargetInfo(
        name=target.name, runner=target.runner.name, model=target.model, settings=chosen
    )


def target_summaries(plan: Plan, outcomes: Sequence[Outcome]) -> list[TargetSummary]:
    """The figures of each target and, under `baseline_model`, of the old model."""
    participants = plan.participants
    names = {(CANDIDATE, name): name for name in participants.targets}
    names |= {(BASELINE, name): old.name for name, old in participants.old_model_targets.items()}
    runs = {name: Runs() for name in names.values()}
    for outcome in outcomes:
        if name := names.get((outcome.arm, outcome.runner)):
            runs[name].append(outcome)
    return [_summary(name, own) for name, own in runs.items()]


def _summary(name: str, runs: Runs) -> TargetSummary:
    scored = runs.scored
    is_priced = bool(scored) and not any(run.cost_note for run in scored)
    return TargetSummary(
        name=name,
        runs=len(runs),
        passed=runs.passed,
        errored=len(runs) - len(scored),
        pass_rate=runs.passed / max(len(runs), 1),
        interval=rate_interval(runs.passed, len(runs)),
        mean_score=mean_score(scored),
        mean_cost_usd=fmean(run.uncached_cost_usd for run in scored) if is_priced else None,
        mean_latency_ms=fmean(run.latency_ms for run in scored) if scored else None,
        answered_by=sorted(_models_of(runs)),
    )


def _models_of(runs: Runs) -> set[str]:
    return {run.model for run in runs.scored} - {""}


def one_model_in_both_arms(plan: Plan, pairs: Sequence[Pair]) -> Iterator[str]:
    """A sentence for each old model whose server answered with the new one, whatever was asked."""
    for name, old in plan.participants.old_model_targets.items():
        new = plan.participants.targets[name]
        if old.model == new.model or old.settings.base_url != new.settings.base_url:
            continue
        now, before = map(_models_of, pooled([pair for pair in pairs if pair.runner == name]))
        if now and now == before:
            yield f"{min(now)} answered on both sides of {name}, so {old.model} was not compared"


def target_notices(plan: Plan, summaries: Sequence[TargetSummary]) -> Iterator[Problem]:
    """What could make the targets' figures mislead."""
    participants = plan.participants
    targets = participants.required_targets
    models = {target.model for target in targets}
    judge_model = participants.judge_choice and participants.judge_choice.borrowed_model
    if judge_model and judge_model in models and len(models) > 1 and plan.needs_a_judge:
        bias = f"{judge_model} judges every model's work, its own too, and may favour that"
        yield Problem(f"{bias}; name a judge that is not being compared", topic="runner")
    on_flex = any(one.reads("service_tier") and one.settings.service_tier for one in targets)
    checks = (check for item in plan.items for check in item.case.checks)
    if on_flex and any(isinstance(check.condition, MaxLatency) for check in checks):
        slow = "the flex tier is slow, so a case may miss its max_latency_ms"
        yield Problem(f"{slow} through no fault of the skill", topic="runner")
    first_asker: dict[tuple[str, ...], Target] = {}
    for summary in summaries:
        if summary.answered_by:
            target = participants.every_target[summary.name]
            first = first_asker.setdefault((target.settings.base_url, *summary.answered_by), target)
            if first.runner.name == target.runner.name and first.model != target.model:
                both = f"{first.model or first.name} and {target.model or target.name}"
                yield Problem(f"{summary.answered_by[0]} answered for both {both}", topic="runner")

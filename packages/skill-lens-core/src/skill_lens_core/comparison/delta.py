"""Treatment minus control, over the cases that both sides finished."""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import sqrt
from statistics import fmean

from msgspec.structs import asdict

from skill_lens_core.comparison.caveats import lopsided_errors, never_loaded, other_differences
from skill_lens_core.comparison.pairs import Pair, Runs, pooled
from skill_lens_core.comparison.scores import mean_score, score_delta
from skill_lens_core.comparison.summary import rate_interval, reliability
from skill_lens_core.metering.spend import round_usd
from skill_lens_core.models.report import (
    ArmStats,
    BaselineNote,
    CaseDelta,
    Delta,
    Difference,
    HighVariance,
    Interval,
    LowSignal,
    RunnerDelta,
)
from skill_lens_core.planning.plan import Plan
from skill_lens_core.stats.intervals import paired_bounds, unpaired_bounds

Unloaded = Sequence[tuple[str, str]]
"""Each skill and comparison in which the skill was offered and never loaded."""


def compare(pairs: Sequence[Pair], plan: Plan) -> Delta | None:
    """The difference over all the plan's comparisons, in each of them, and in each case."""
    if not any(pair.control for pair in pairs):
        return None
    unloaded = never_loaded(plan.selection.suites, pairs)
    cases, low_signal, high_variance = [], [], []
    for pair in pairs:
        always_held = []
        # Against an earlier version, every healthy check holds on both sides.
        if plan.settings.baseline_kind == "none" and not pair.exclusion_reason:
            always_held = _always_held(pair)
        unsteady = list(_unsteady(pair))
        for evaluator, check_id in always_held:
            low_signal.append(LowSignal(**pair.names, evaluator=evaluator, check_id=check_id))
        high_variance += unsteady
        cases.append(
            CaseDelta(
                **pair.names,
                candidate=_stats(pair.treatment),
                baseline=_stats(pair.control) if pair.control else None,
                comparable=not pair.exclusion_reason,
                exclusion_reason=pair.exclusion_reason,
                low_signal=[check_id for _, check_id in always_held],
                high_variance=bool(unsteady),
            )
        )
    by_comparison = []
    for comparison in plan.comparisons:
        own = [pair for pair in pairs if pair.comparison == comparison]
        difference = difference_of(own, unloaded)
        by_comparison.append(RunnerDelta(runner=comparison.name, **asdict(difference)))
    return Delta(
        baseline_kind=plan.settings.baseline_kind,
        delta_metric=plan.settings.delta_metric,
        **asdict(difference_of(pairs, unloaded)),
        cases=cases,
        low_signal=low_signal,
        high_variance=high_variance,
        notes=[_sentence(note) for note in plan.baseline_notes],
        runners=by_comparison,
        baseline_reliability=reliability([pair.control for pair in pairs], plan.settings.repeat),
        never_loaded=list(dict.fromkeys(skill for skill, _ in unloaded)),
        other_differences=other_differences(pairs, of_models=bool(plan.settings.baseline_model)),
    )


def difference_of(pairs: Sequence[Pair], unloaded: Unloaded) -> Difference:
    """The pooled difference over those of the pairs that can be compared."""
    caveat = _caveat(pairs, unloaded)
    if not (comparable := [pair for pair in pairs if not pair.exclusion_reason]):
        return Difference(caveat=caveat)
    treatment, control = pooled(comparable)
    new, old = _stats(treatment), _stats(control)
    return Difference(
        comparable_cases=len(comparable),
        pass_rate_candidate=new.pass_rate,
        pass_rate_baseline=old.pass_rate,
        pass_rate_delta=float(treatment.pass_rate - control.pass_rate),
        candidate_interval=new.interval,
        baseline_interval=old.interval,
        delta_interval=delta_interval(comparable),
        score_candidate=new.mean_score,
        score_baseline=old.mean_score,
        score_delta=score_delta(comparable),
        caveat=caveat,
        tokens_delta=new.mean_tokens - old.mean_tokens,
        cost_usd_delta=round_usd(new.mean_cost_usd - old.mean_cost_usd),
        latency_ms_delta=new.mean_latency_ms - old.mean_latency_ms,
    )


def delta_interval(comparable: Sequence[Pair]) -> Interval:
    """The 95% interval of the difference in pass rates.

    Runs are matched one to one, unless errors left the sides with different numbers of them.
    """
    sides = [(pair.treatment.scored, pair.control.scored) for pair in comparable]
    if any(len(new) != len(old) for new, old in sides):
        new_counts, old_counts = ((runs.passed, len(runs.scored)) for runs in pooled(comparable))
        return Interval(*unpaired_bounds(new_counts, old_counts))
    statuses = Counter[tuple[str, str]]()
    for new, old in sides:
        statuses.update((a.status, b.status) for a, b in zip(new, old, strict=True))
    wins, losses = statuses["passed", "failed"], statuses["failed", "passed"]
    return Interval(*paired_bounds(wins, losses, statuses.total()))


def _caveat(pairs: Sequence[Pair], unloaded: Unloaded) -> str:
    """Why the difference would mislead, or ""."""
    controlled = [pair for pair in pairs if pair.control]
    skills = {(pair.skill_name, pair.runner) for pair in controlled}
    if skills and skills.issubset(unloaded):
        return "the skill was offered and never loaded"
    return lopsided_errors(*pooled(controlled))


def _stats(runs: Runs) -> ArmStats:
    scored, passed = runs.scored, runs.passed
    rate = passed / max(len(scored), 1)
    return ArmStats(
        runs=len(runs),
        errored=len(runs) - len(scored),
        passed=passed,
        pass_rate=rate,
        interval=rate_interval(passed, len(scored)),
        stddev=sqrt(rate * (1 - rate)),
        mean_score=mean_score(scored),
        mean_tokens=_mean([run.tokens for run in scored]),
        mean_cost_usd=_mean([run.uncached_cost_usd for run in scored]),
        mean_latency_ms=_mean([run.latency_ms for run in scored]),
    )


def _mean(figures: Sequence[float]) -> float:
    return fmean(figures) if figures else 0.0


def _always_held(pair: Pair) -> list[tuple[str, str]]:
    """The evaluator and id of each check that held in every run of both sides."""
    runs = [*pair.treatment.scored, *pair.control.scored]
    times_held = Counter[tuple[str, str]]()
    for run in runs:
        for score in run.scores:
            times_held.update((score.evaluator, check.id) for check in score.checks if check.passed)
    return [check for check, times in times_held.items() if times == len(runs)]


def _unsteady(pair: Pair) -> Iterator[HighVariance]:
    """Each side whose repetitions disagree."""
    for variant, runs in pair.by_variant:
        if runs.passed and runs.failed:
            stats = _stats(runs)
            yield HighVariance(
                **pair.names, arm=variant, pass_rate=stats.pass_rate, stddev=stats.stddev
            )


def _sentence(note: BaselineNote) -> str:
    subject = " :: ".join(filter(None, (note.skill_name, note.case_name)))
    return f"{subject}: baseline {note.kind}: {note.reason}"

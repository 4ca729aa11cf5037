"""Candidate minus baseline, over the cases that both arms finished."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from math import sqrt
from statistics import fmean
from typing import Any

from skill_lens_core.comparison.caveats import lopsided_errors, never_loaded
from skill_lens_core.comparison.summary import interval, reliability
from skill_lens_core.metering.spend import dollars
from skill_lens_core.models.report import (
    ArmStats,
    BaselineNote,
    CaseDelta,
    Delta,
    HighVariance,
    Interval,
    LowSignal,
    RunnerDelta,
)
from skill_lens_core.models.results import Arm, ItemId, Outcome
from skill_lens_core.planning.plan import Plan
from skill_lens_core.stats.intervals import paired_bounds, unpaired_bounds

ARMS: tuple[Arm, Arm] = ("candidate", "baseline")


@dataclass(slots=True)
class Pair:
    """Both arms of one skill, case and runner."""

    skill_name: str
    case_name: str
    runner: str
    runs: dict[Arm, list[Outcome]] = field(default_factory=lambda: {arm: [] for arm in ARMS})
    cut_short: bool = False
    interrupted: bool = False
    """What cut it short was an interrupt, and not the spend ceiling."""

    def scored(self, arm: Arm) -> list[Outcome]:
        return [outcome for outcome in self.runs[arm] if outcome.status != "errored"]

    def passed(self, arm: Arm) -> int:
        return sum(outcome.status == "passed" for outcome in self.runs[arm])

    @property
    def names(self) -> dict[str, Any]:
        return {"skill_name": self.skill_name, "case_name": self.case_name, "runner": self.runner}

    @property
    def exclusion_reason(self) -> str:
        if self.cut_short:
            cause = "an interrupt" if self.interrupted else "the spend ceiling"
            return f"{cause} stopped some of its runs"
        for arm in ARMS:
            if not self.scored(arm):
                return f"every {arm} run errored" if self.runs[arm] else f"no {arm} run"
        return ""


def pair_up(
    outcomes: Sequence[Outcome], not_run: Sequence[ItemId], *, interrupted: bool = False
) -> list[Pair]:
    pairs: dict[tuple[str, str, str], Pair] = {}
    for outcome in outcomes:
        key = (outcome.skill_name, outcome.case_name, outcome.runner)
        if key not in pairs:
            pairs[key] = Pair(*key)
        pairs[key].runs[outcome.arm].append(outcome)
    for item in not_run:
        if pair := pairs.get((item.skill_name, item.case_name, item.runner)):
            pair.cut_short, pair.interrupted = True, interrupted
    return list(pairs.values())


def compare(pairs: Sequence[Pair], kind: str, plan: Plan) -> Delta | None:
    if not any(pair.runs["baseline"] for pair in pairs):
        return None
    outcomes = [run for pair in pairs for arm in ARMS for run in pair.runs[arm]]
    unloaded = never_loaded(plan, outcomes)
    cases, low_signal, high_variance = [], [], []
    for pair in pairs:
        stats = {arm: _stats(pair, arm) for arm in ARMS}
        always_held = [] if pair.exclusion_reason else _always_held(pair)
        unsteady = list(_unsteady(pair, stats))
        low_signal += [LowSignal(**pair.names, evaluator=e, check_id=c) for e, c in always_held]
        high_variance += unsteady
        cases.append(
            CaseDelta(
                **pair.names,
                candidate=stats["candidate"],
                baseline=stats["baseline"] if pair.runs["baseline"] else None,
                comparable=not pair.exclusion_reason,
                exclusion_reason=pair.exclusion_reason,
                low_signal=[check_id for _, check_id in always_held],
                high_variance=bool(unsteady),
            )
        )
    return Delta(
        baseline_kind=kind,
        **difference_of(pairs, unloaded),
        cases=cases,
        low_signal=low_signal,
        high_variance=high_variance,
        notes=[_note(note) for note in plan.baseline_notes],
        runners=[
            RunnerDelta(
                runner=name, **difference_of([p for p in pairs if p.runner == name], unloaded)
            )
            for name in plan.runners
        ],
        baseline_reliability=reliability(outcomes, "baseline", plan.repeat),
        never_loaded=list(dict.fromkeys(skill for skill, _ in unloaded)),
    )


def pass_rate(pairs: Sequence[Pair], arm: Arm) -> Fraction:
    """Pooled over the repetitions that did not error."""
    return Fraction(*_counts(pairs, arm))


def delta_interval(comparable: Sequence[Pair]) -> Interval:
    """Runs are matched one to one, unless errors left the arms with different numbers of them."""
    arms = [(pair.scored("candidate"), pair.scored("baseline")) for pair in comparable]
    if any(len(new) != len(old) for new, old in arms):
        new_counts, old_counts = (_counts(comparable, arm) for arm in ARMS)
        return Interval(*unpaired_bounds(new_counts, old_counts))
    seen = Counter((a.status, b.status) for new, old in arms for a, b in zip(new, old, strict=True))
    wins, losses = seen["passed", "failed"], seen["failed", "passed"]
    return Interval(*paired_bounds(wins, losses, seen.total()))


def _counts(pairs: Sequence[Pair], arm: Arm) -> tuple[int, int]:
    return sum(pair.passed(arm) for pair in pairs), sum(len(pair.scored(arm)) for pair in pairs)


def _caveat(pairs: Sequence[Pair], unloaded: Sequence[tuple[str, str]]) -> str:
    both = [pair for pair in pairs if pair.runs["baseline"]]
    if both and {(pair.skill_name, pair.runner) for pair in both}.issubset(unloaded):
        return "the skill was offered and never loaded"
    return lopsided_errors(*([run for pair in both for run in pair.runs[arm]] for arm in ARMS))


def difference_of(pairs: Sequence[Pair], unloaded: Sequence[tuple[str, str]]) -> dict[str, Any]:
    """The fields of a `Difference`. `unloaded` holds each skill and runner that never loaded."""
    caveat = _caveat(pairs, unloaded)
    if not (comparable := [pair for pair in pairs if not pair.exclusion_reason]):
        return {"caveat": caveat}
    new, old = ([o for pair in comparable for o in pair.scored(arm)] for arm in ARMS)
    new_rate, old_rate = (pass_rate(comparable, arm) for arm in ARMS)
    return {
        "comparable_cases": len(comparable),
        "pass_rate_candidate": float(new_rate),
        "pass_rate_baseline": float(old_rate),
        "pass_rate_delta": float(new_rate - old_rate),
        "candidate_interval": interval(*_counts(comparable, "candidate")),
        "baseline_interval": interval(*_counts(comparable, "baseline")),
        "delta_interval": delta_interval(comparable),
        "caveat": caveat,
        "tokens_delta": _mean(new, "tokens") - _mean(old, "tokens"),
        "cost_usd_delta": dollars(
            _mean(new, "uncached_cost_usd") - _mean(old, "uncached_cost_usd")
        ),
        "latency_ms_delta": _mean(new, "latency_ms") - _mean(old, "latency_ms"),
    }


def _stats(pair: Pair, arm: Arm) -> ArmStats:
    scored, passed = pair.scored(arm), pair.passed(arm)
    rate = passed / max(len(scored), 1)
    return ArmStats(
        runs=len(pair.runs[arm]),
        errored=len(pair.runs[arm]) - len(scored),
        passed=passed,
        pass_rate=rate,
        interval=interval(passed, len(scored)),
        stddev=sqrt(rate * (1 - rate)),
        mean_tokens=_mean(scored, "tokens"),
        mean_cost_usd=_mean(scored, "uncached_cost_usd"),
        mean_latency_ms=_mean(scored, "latency_ms"),
    )


def _mean(outcomes: Sequence[Outcome], figure: str) -> float:
    return fmean([getattr(outcome, figure) for outcome in outcomes] or [0.0])


def _always_held(pair: Pair) -> list[tuple[str, str]]:
    runs = [outcome for arm in ARMS for outcome in pair.scored(arm)]
    held = Counter(
        (score.evaluator, check.id)
        for outcome in runs
        for score in outcome.scores
        for check in score.checks
        if check.passed
    )
    return [check for check, times in held.items() if times == len(runs)]


def _unsteady(pair: Pair, stats: dict[Arm, ArmStats]) -> Iterator[HighVariance]:
    for arm, arm_stats in stats.items():
        if arm_stats.stddev:
            rate, stddev = arm_stats.pass_rate, arm_stats.stddev
            yield HighVariance(**pair.names, arm=arm, pass_rate=rate, stddev=stddev)


def _note(note: BaselineNote) -> str:
    subject = " :: ".join(filter(None, (note.skill_name, note.case_name)))
    return f"{subject}: baseline {note.kind}: {note.reason}"

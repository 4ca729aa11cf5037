"""Candidate minus baseline, over the cases that both arms finished."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from math import sqrt
from statistics import fmean
from typing import Any

from skill_lens_core.models.report import (
    ArmStats,
    BaselineNote,
    CaseDelta,
    Delta,
    HighVariance,
    LowSignal,
    RunnerDelta,
)
from skill_lens_core.models.results import Arm, ItemId, Outcome

_ARMS: tuple[Arm, Arm] = ("candidate", "baseline")


@dataclass(slots=True)
class Pair:
    """Both arms of one skill, case and runner."""

    skill_name: str
    case_name: str
    runner: str
    runs: dict[Arm, list[Outcome]] = field(default_factory=lambda: {arm: [] for arm in _ARMS})
    cut_short: bool = False

    def scored(self, arm: Arm) -> list[Outcome]:
        return [outcome for outcome in self.runs[arm] if outcome.status != "errored"]

    @property
    def names(self) -> dict[str, Any]:
        return {"skill_name": self.skill_name, "case_name": self.case_name, "runner": self.runner}

    @property
    def exclusion_reason(self) -> str:
        if self.cut_short:
            return "the spend ceiling stopped some of its runs"
        for arm in _ARMS:
            if not self.scored(arm):
                return f"every {arm} run errored" if self.runs[arm] else f"no {arm} run"
        return ""


def pair_up(outcomes: Sequence[Outcome], not_run: Sequence[ItemId]) -> list[Pair]:
    pairs: dict[tuple[str, str, str], Pair] = {}
    for outcome in outcomes:
        key = (outcome.skill_name, outcome.case_name, outcome.runner)
        if key not in pairs:
            pairs[key] = Pair(*key)
        pairs[key].runs[outcome.arm].append(outcome)
    for item in not_run:
        if pair := pairs.get((item.skill_name, item.case_name, item.runner)):
            pair.cut_short = True
    return list(pairs.values())


def compare(
    pairs: Sequence[Pair], kind: str, runners: Sequence[str], notes: Sequence[BaselineNote]
) -> Delta | None:
    if not any(pair.runs["baseline"] for pair in pairs):
        return None
    comparable = [pair for pair in pairs if not pair.exclusion_reason]
    cases, low_signal, high_variance = [], [], []
    for pair in pairs:
        stats = {arm: _stats(pair, arm) for arm in _ARMS}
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
        **_difference(comparable),
        cases=cases,
        low_signal=low_signal,
        high_variance=high_variance,
        notes=[_note(note) for note in notes],
        runners=[
            RunnerDelta(runner=name, **_difference([p for p in comparable if p.runner == name]))
            for name in runners
        ],
    )


def pass_rate(pairs: Sequence[Pair], arm: Arm) -> Fraction:
    """Pooled over the repetitions that did not error."""
    runs = [outcome for pair in pairs for outcome in pair.scored(arm)]
    return Fraction(sum(outcome.status == "passed" for outcome in runs), len(runs))


def _difference(comparable: Sequence[Pair]) -> dict[str, Any]:
    if not comparable:
        return {}
    new, old = ([o for pair in comparable for o in pair.scored(arm)] for arm in _ARMS)
    new_rate, old_rate = (pass_rate(comparable, arm) for arm in _ARMS)
    return {
        "comparable_cases": len(comparable),
        "pass_rate_candidate": float(new_rate),
        "pass_rate_baseline": float(old_rate),
        "pass_rate_delta": float(new_rate - old_rate),
        **{
            f"{figure}_delta": _mean(new, figure) - _mean(old, figure)
            for figure in ("tokens", "cost_usd", "latency_ms")
        },
    }


def _stats(pair: Pair, arm: Arm) -> ArmStats:
    scored = pair.scored(arm)
    passed = sum(outcome.status == "passed" for outcome in scored)
    rate = passed / max(len(scored), 1)
    return ArmStats(
        runs=len(pair.runs[arm]),
        errored=len(pair.runs[arm]) - len(scored),
        passed=passed,
        pass_rate=rate,
        stddev=sqrt(rate * (1 - rate)),
        mean_tokens=_mean(scored, "tokens"),
        mean_cost_usd=_mean(scored, "cost_usd"),
        mean_latency_ms=_mean(scored, "latency_ms"),
    )


def _mean(outcomes: Sequence[Outcome], figure: str) -> float:
    return fmean([getattr(outcome, figure) for outcome in outcomes] or [0.0])


def _always_held(pair: Pair) -> list[tuple[str, str]]:
    runs = [outcome for arm in _ARMS for outcome in pair.scored(arm)]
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

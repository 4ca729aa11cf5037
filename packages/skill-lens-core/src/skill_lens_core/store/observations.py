"""Reduce a run's report to what the history keeps of it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from zlib import crc32

from skill_lens_core.models.history import SeriesId
from skill_lens_core.models.report import RunReport, TargetInfo
from skill_lens_core.models.results import CANDIDATE, Outcome
from skill_lens_core.text import well_formed

ROUTING_SUITE = "routing"
"""The `suite` of a skill's trigger cases, when they are played with every skill on offer."""


@dataclass(frozen=True, slots=True, kw_only=True)
class SuiteFacts:
    """What the history must know of a suite, and a report does not say."""

    skill_name: str
    path: str = ""
    suite: str = ""
    cases: dict[str, str]
    """Every case's name, with digests of its skills and itself, or "" where those are unknown."""
    blocked: set[str] = field(default_factory=set)
    """The cases that cannot run, and so are not missed."""
    commit: str = ""
    dirty: bool | None = None

    def series_on(self, target: TargetInfo) -> SeriesId:
        return SeriesId(
            skill_name=well_formed(self.skill_name),
            path=well_formed(self.path),
            suite=well_formed(self.suite),
            runner=well_formed(target.runner),
            model=well_formed(target.model),
            settings={name: well_formed(value) for name, value in sorted(target.settings.items())},
        )


class Result(NamedTuple):
    """An outcome without its transcript."""

    mark: int
    """The same each time that one stored result is used, and almost never for two results."""
    created: float | None
    """When it was stored, at the earliest. None if it is new."""
    status: str
    score: float | None
    cost_usd: float | None
    spent_usd: float


@dataclass(slots=True)
class CaseResults:
    """One case's candidate runs on one target."""

    planned: list[Result] = field(default_factory=list)
    confirming: list[Result] = field(default_factory=list)
    is_blocked: bool = False
    is_cut_short: bool = False
    """Some of its planned runs were not made."""
    is_overruled: bool = False
    """The store keeps the results of a confirmed regression in place of these."""


@dataclass(frozen=True, slots=True)
class Observation:
    """What one run saw of one skill on one target."""

    series_id: SeriesId
    facts: SuiteFacts
    cases: dict[str, CaseResults]
    settings: str
    """A digest of the settings that act on the target's runs, or "" if they are unknown."""
    is_merged: bool
    """Its results come from shards' files, which may have been merged before."""


def observations_in(
    report: RunReport,
    facts: Mapping[str, SuiteFacts],
    *,
    started: float,
    settings: Mapping[str, str] | None = None,
    is_merged: bool = False,
) -> list[Observation]:
    """`facts` are by skill label, and `settings` by target name. A shard waits for its merge."""
    if report.shard:
        return []
    groups: dict[tuple[str, str], dict[str, CaseResults]]
    groups = defaultdict(lambda: defaultdict(CaseResults))
    for outcome in _of_the_candidate(report.outcomes, facts):
        case = groups[outcome.skill_name, outcome.runner][outcome.case_name]
        case.planned.append(_result_of(outcome, started))
        case.is_blocked = outcome.was_blocked
    confirming = report.confirmation.outcomes if report.confirmation else []
    for outcome in _of_the_candidate(confirming, facts):
        if known := groups.get((outcome.skill_name, outcome.runner), {}).get(outcome.case_name):
            known.confirming.append(_result_of(outcome, started))
    for item in report.not_run:
        known = groups.get((item.skill_name, item.runner), {}).get(item.case_name)
        if known and item.arm == CANDIDATE:
            known.is_cut_short = True

    targets = _targets_of(report)
    observations = []
    for (label, target), cases in groups.items():
        series_id = facts[label].series_on(targets[target])
        acting = (settings or {}).get(target, "")
        observations.append(Observation(series_id, facts[label], dict(cases), acting, is_merged))
    return observations


def _of_the_candidate(outcomes: Sequence[Outcome], labels: Collection[str]) -> list[Outcome]:
    return [one for one in outcomes if one.arm == CANDIDATE and one.skill_name in labels]


def _targets_of(report: RunReport) -> dict[str, TargetInfo]:
    """Each target by name. An old report names none, so the model that answered stands in."""
    answered: dict[str, Counter[str]] = defaultdict(Counter)
    for outcome in report.outcomes:
        answered[outcome.runner][outcome.model] += bool(outcome.model)
    targets = {
        name: TargetInfo(name=name, runner=name, model=models.most_common(1)[0][0])
        for name, models in answered.items()
    }
    return targets | {target.name: target for target in report.targets if not target.baseline_of}


def _result_of(outcome: Outcome, started: float) -> Result:
    # Grading changes none of these, and the latency is measured to the microsecond.
    measured = outcome.repeat_index, outcome.latency_ms, outcome.tokens, outcome.cost_usd
    age = outcome.age_seconds
    return Result(
        mark=crc32(repr([float(figure) for figure in measured]).encode()),
        created=None if age is None else started - age,
        status=outcome.status,
        score=outcome.score,
        cost_usd=None if outcome.cost_note else outcome.uncached_cost_usd,
        spent_usd=outcome.total_cost_usd if age is None else 0.0,
    )

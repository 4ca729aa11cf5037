"""The points of the plots: one for each skill and runner, worst first."""

from collections import defaultdict

from skill_lens_core.comparison.delta import difference_of
from skill_lens_core.comparison.pairs import Pair, pairs_in
from skill_lens_core.comparison.summary import summarise
from skill_lens_core.models.report import Difference, Interval, RunReport
from skill_lens_core.models.results import Outcome
from skill_lens_core.reporters import wording
from skill_lens_core.reporters.figures import dollars, percent, points
from skill_lens_core.reporters.html.cases import View
from skill_lens_core.text import count, shorten


def skill_rows(report: RunReport) -> View:
    by_skill = defaultdict(list)
    for pair in pairs_in(report):
        by_skill[pair.skill_name, pair.runner].append(pair)
    confirmed = {
        (skill.skill_name, skill.runner): skill.verdict
        for skill in (report.confirmation.skills if report.confirmation else ())
    }
    rows, caveats = [], defaultdict(list)
    for (name, runner), pairs in by_skill.items():
        row = {"name": name, "runner": runner, "verdict": confirmed.get((name, runner))}
        if not report.delta:
            rows.append(row | _rate(pairs))
        elif (change := _difference(pairs, report.delta.never_loaded)).caveat:
            caveats[change.caveat].append(name)
        elif change.comparable_cases:
            rows.append(row | _change(change, pairs))
    unplotted = [f"{shorten(', '.join(names), 200)}: {why}" for why, names in caveats.items()]
    rows.sort(key=lambda row: (row["verdict"] != "regressed", row["value"]))
    return {"rows": rows, "costAxis": _cost_axis(rows), "unplotted": unplotted}


def _runs(pairs: list[Pair]) -> list[Outcome]:
    return [run for pair in pairs for run in pair.treatment + pair.control]


def _difference(pairs: list[Pair], never_loaded: list[str]) -> Difference:
    idle = not any(run.skill_triggered for pair in pairs for run in pair.treatment)
    unloaded = [(name, pairs[0].runner) for name in never_loaded if idle]
    return difference_of(pairs, unloaded)


def _rate(pairs: list[Pair]) -> View:
    summary = summarise(_runs(pairs), [])
    return _estimate(summary.pass_rate, summary.pass_rate_interval) | {
        "text": percent(summary.pass_rate),
        "summary": f"{summary.passed} of {count(summary.total, 'run')} passed",
    }


def _change(change: Difference, pairs: list[Pair]) -> View:
    runs = _runs(pairs)
    return _estimate(change.pass_rate_delta, change.delta_interval) | {
        "text": points(change.pass_rate_delta),
        "summary": f"{pairs[0].skill_name}: {wording.difference(change, runs)}",
        "cost": None if any(run.cost_note for run in runs) else change.cost_usd_delta,
        "tokens": None if any(run.usage_note for run in runs) else change.tokens_delta,
    }


def _estimate(value: float, interval: Interval | None) -> View:
    interval = interval or Interval(value, value)
    return {"value": value, "low": interval.low, "high": interval.high}


def _cost_axis(rows: list[View]) -> View | None:
    """In dollars or, for a model that is free or has no price, in tokens."""
    for measure in ("cost", "tokens"):
        if reach := max((abs(row.get(measure) or 0) for row in rows), default=0):
            end = dollars(reach) if measure == "cost" else count(round(reach), "token")
            return {"measure": measure, "reach": reach, "end": end}
    return None

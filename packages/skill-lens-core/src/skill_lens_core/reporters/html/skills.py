"""The points of the plots: one for each skill and runner, worst first."""

from collections import defaultdict

from skill_lens_core.comparison.delta import difference_of
from skill_lens_core.comparison.pairs import Pair, pairs_in
from skill_lens_core.comparison.summary import summarise
from skill_lens_core.models.report import Difference, Interval, RunReport
from skill_lens_core.models.results import Outcome
from skill_lens_core.reporters import wording
from skill_lens_core.reporters.figures import format_usd, percent, points
from skill_lens_core.reporters.html.cases import View
from skill_lens_core.text import count, shorten


def skill_rows(report: RunReport) -> View:
    """Each skill's pass rate or, against a baseline, its change in pass rate."""
    by_skill = defaultdict(list)
    for pair in pairs_in(report):
        by_skill[pair.skill_name, pair.runner].append(pair)
    verdicts = {(skill.skill_name, skill.runner): skill.verdict for skill in report.skill_verdicts}
    rows, caveats = [], defaultdict(list)
    for (name, runner), pairs in by_skill.items():
        row = {"name": name, "runner": runner, "verdict": verdicts.get((name, runner))}
        if not report.delta:
            rows.append(row | _rate_point(pairs))
            continue
        change = _difference(pairs, report.delta.never_loaded)
        if change.caveat:
            caveats[change.caveat].append(name)
        elif change.comparable_cases:
            rows.append(row | _change_point(change, pairs))
    unplotted = [f"{shorten(', '.join(names), 200)}: {why}" for why, names in caveats.items()]
    rows.sort(key=lambda row: (row["verdict"] != "regressed", row["value"]))
    return {"rows": rows, "costAxis": _cost_axis(rows), "unplotted": unplotted}


def _runs(pairs: list[Pair]) -> list[Outcome]:
    return [run for pair in pairs for run in pair.treatment + pair.control]


def _difference(pairs: list[Pair], never_loaded: list[str]) -> Difference:
    """One skill's delta on one runner. `never_loaded` counts only if this runner loaded nothing."""
    if any(run.skill_triggered for pair in pairs for run in pair.treatment):
        return difference_of(pairs, [])
    return difference_of(pairs, [(name, pairs[0].runner) for name in never_loaded])


def _rate_point(pairs: list[Pair]) -> View:
    summary = summarise(_runs(pairs), [])
    return _estimate(summary.pass_rate, summary.pass_rate_interval) | {
        "text": percent(summary.pass_rate),
        "summary": f"{summary.passed} of {count(summary.total, 'run')} passed",
    }


def _change_point(change: Difference, pairs: list[Pair]) -> View:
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
    """The cost plot's axis, in dollars or, for a model that is free or has no price, in tokens."""
    for measure in ("cost", "tokens"):
        reach = max((abs(row.get(measure) or 0) for row in rows), default=0)
        if reach:
            end = format_usd(reach) if measure == "cost" else count(round(reach), "token")
            return {"measure": measure, "reach": reach, "end": end}
    return None

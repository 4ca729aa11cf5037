"""The sentence that leads every report."""

from skill_lens_core.comparison.phrases import (
    OBSTACLES,
    describe_change,
    failed_control_sentences,
    skill_title,
)
from skill_lens_core.models.report import NEW_SKILL, Confirmation, Delta, RunReport
from skill_lens_core.models.routing import Routing
from skill_lens_core.planning.plan import Plan
from skill_lens_core.reporters.figures import percent, point_range, points
from skill_lens_core.text import count


def headline(plan: Plan, report: RunReport) -> str:
    """One sentence for a report that has its gate. It is never good news alone if that failed."""
    summary = report.summary
    if report.interrupted:
        return f"interrupted after {count(len(report.all_outcomes), 'run')}"
    if plan.slice and not plan.settings.dry_run:
        passed = f"{summary.passed:,} of {count(summary.total, 'run')} passed"
        return f"shard {plan.settings.shard} alone: {passed}"
    if report.routing:
        return _of_routing(report, report.routing)
    return _of_results(report)


def _of_routing(report: RunReport, routing: Routing) -> str:
    """The worst move or mistake first. A move that was tested and not confirmed is no news."""
    if unseen := failed_control_sentences(report):
        return unseen[0]
    if routing.shifts and (shift := routing.shifts[0]).confirmed:
        return shift.sentence + ("; that still meets min_delta" if report.gate.passed else "")
    wrong = sorted((cell for cell in routing.matrix if cell.is_wrong), key=lambda cell: -cell.runs)
    news = [*(shift.sentence for shift in routing.shifts), *(cell.mistake for cell in wrong)]
    if news and not report.confirmation:
        return f"{news[0]}; {_of_results(report)}"
    return _of_results(report)


def _of_results(report: RunReport) -> str:
    summary, gate = report.summary, report.gate
    if not summary.total:
        return gate.reasons[0] if gate.reasons else "no skill changed, so nothing ran"
    if not report.delta:
        news, explains = _passes(report), summary.passed < summary.total
    else:
        news = _comparison(report, report.delta) + _failing_newcomer(report)
        explains = bool(report.confirmation and report.confirmation.verdict == "regressed")
    return news if gate.passed or explains else f"{news}; the gate failed: {gate.reasons[0]}"


def _passes(report: RunReport) -> str:
    summary = report.summary
    parts = [f"{summary.passed:,} of {count(summary.total, 'run')} passed"]
    parts += [f"{summary.errored:,} errored"] if summary.errored else []
    for word, cases in ("broken", report.broken_cases), ("flaky", report.flaky_cases):
        if cases:
            others = f" and {count(len(cases) - 1, 'other')} are" if cases[1:] else " is"
            parts.append(f"'{cases[0].case_name}'{others} {word}")
    return "; ".join(parts)


def _comparison(report: RunReport, delta: Delta) -> str:
    tested = report.confirmation
    if tested and tested.verdict == "regressed":
        return _confirmed(report, tested, delta)
    if delta.caveat or not delta.comparable_cases:
        return f"no delta: {delta.caveat or 'no case could be compared'}"
    if tested is None:
        before, now = percent(delta.pass_rate_baseline), percent(delta.pass_rate_candidate)
        moved = f"went from {before} to" if delta.pass_rate_delta else "stayed at"
        return f"the pass rate {moved} {now}: {_observed(delta)}"
    if tested.verdict == "improved":
        return f"{_confirmed(report, tested, delta)}; in all, {_observed(delta)}"
    return _inconclusive(report, tested, delta)


def _failing_newcomer(report: RunReport) -> str:
    """A comparison says nothing of a new skill, however it fares."""
    rates = report.summary.pass_rate_by_skill
    new = [note.skill_name for note in report.baseline_notes if note.reason.startswith(NEW_SKILL)]
    rate, name = min(((rates.get(name, 1.0), name) for name in new), default=(1.0, ""))
    told = f"; {name} is new, so not compared, and passed {percent(rate)} of its runs"
    return told if rate < 1 else ""


def _observed(delta: Delta) -> str:
    return points(delta.pass_rate_delta) + point_range(delta.delta_interval)


def _confirmed(report: RunReport, tested: Confirmation, delta: Delta) -> str:
    changed = [skill for skill in tested.skills if skill.verdict == tested.verdict]
    first, *others = sorted(changed, key=lambda skill: -abs(skill.delta))
    sentence = describe_change(first, report.runners, delta.baseline_kind)
    if others:
        more = f" and {count(len(others) - 1, 'other')}" if others[1:] else ""
        sentence += f"; so did {skill_title(others[0], report.runners)}{more}"
    if report.gate.passed and tested.verdict == "regressed":
        sentence += f"; at {points(first.delta)} in all, it still meets min_delta"
    return sentence


def _inconclusive(report: RunReport, tested: Confirmation, delta: Delta) -> str:
    if tested.runs_to_settle:
        return f"no gain confirmed, at {_observed(delta)}"
    for skill in tested.skills:
        if skill.unsettled:
            suspected = f"a drop in {skill_title(skill, report.runners)} is suspected"
            return f"{suspected} but not confirmed, as {OBSTACLES[skill.unsettled]}"
    missed = points(max((skill.missed_drop for skill in tested.skills), default=1.0))
    where = " in one skill" if len({skill.skill_name for skill in tested.skills}) > 1 else ""
    return f"no change confirmed; a drop of under {missed[1:]}{where} could have been missed"

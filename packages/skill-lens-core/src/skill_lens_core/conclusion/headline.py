"""The sentence that leads every report."""

from skill_lens_core.comparison.phrases import (
    OBSTACLES,
    describe_change,
    describe_new_failure,
    failed_control_sentences,
    skill_title,
)
from skill_lens_core.conclusion.coverage import coverage_headline
from skill_lens_core.models.report import NEW_SKILL, Change, Confirmation, Delta, RunReport
from skill_lens_core.models.results import BASELINE, CONTRACT
from skill_lens_core.models.routing import Routing
from skill_lens_core.planning.plan import Plan
from skill_lens_core.reporters.figures import percent, point_range, points, score_change
from skill_lens_core.text import count, shorten

_CAUSE_CHARACTERS = 120


def headline(plan: Plan, report: RunReport) -> str:
    """Sum up a report that has its gate. If that failed, the sentence is never all good news."""
    summary = report.summary
    if report.interrupted:
        return f"interrupted after {count(len(report.all_outcomes), 'run')}"
    if plan.slice and not plan.settings.dry_run:
        passed = f"{summary.passed:,} of {count(summary.total, 'run')} passed"
        return f"shard {plan.settings.shard} alone: {passed}"
    if report.coverage:
        return coverage_headline(report, report.coverage)
    if outage := _outage(plan, report):
        return outage
    if report.routing:
        return _routing_headline(report, report.routing)
    return _results_headline(report)


def _outage(plan: Plan, report: RunReport) -> str:
    """Blames the provider if the gate failed, and nothing but its errors speaks against a skill."""
    errored = [outcome for outcome in report.all_outcomes if outcome.status == "errored"]
    if report.gate.passed or not errored or not all(run.error_is_transient for run in errored):
        return ""
    if report.confirmation and report.confirmation.verdict == "regressed":
        return ""
    if report.change and report.change.failing_new:
        return ""
    if _only_the_edit_errors(report):
        return ""
    if report.not_run or (report.confirmation and report.confirmation.not_run):
        return ""
    is_unsettled = any(skill.unsettled == "errors" for skill in report.skill_verdicts)
    has_no_pairs = report.delta is not None and not report.delta.comparable_cases
    has_retired_errors = any(run.arm == CONTRACT for run in errored)
    if not (report.summary.errored or is_unsettled or has_no_pairs or has_retired_errors):
        return ""
    floors = plan.settings.min_pass_rate > 0 or plan.settings.per_skill_min
    if report.summary.failed and (floors or not plan.settings.gates_a_change):
        return ""
    runs = f"{len(errored):,} of {count(len(report.all_outcomes), 'run')}"
    cause = shorten(" ".join(str(errored[0].error).split()), _CAUSE_CHARACTERS)
    return f"no verdict: the provider kept failing, in {runs} ({cause})"


def _only_the_edit_errors(report: RunReport) -> bool:
    """Whether the provider answered the baseline all along. An edit can make an agent time out.

    A baseline that came from the store says nothing of the provider today.
    """
    controls = [run for run in report.all_outcomes if run.arm == BASELINE]
    played = [run for run in controls if run.age_seconds is None]
    return bool(played) and all(run.status != "errored" for run in played)


def _routing_headline(report: RunReport, routing: Routing) -> str:
    """Lead with the worst move or mistake, unless it was tested and not confirmed."""
    if failed_controls := failed_control_sentences(report):
        return failed_controls[0]
    if routing.shifts and routing.shifts[0].confirmed:
        sentence = routing.shifts[0].sentence
        return f"{sentence}; that still meets min_delta" if report.gate.passed else sentence
    results = _results_headline(report)
    if report.confirmation:
        return results
    if routing.shifts:
        return f"{routing.shifts[0].sentence}; {results}"
    if wrong := routing.wrong_cells:
        return f"{wrong[0].mistake}; {results}"
    return results


def _results_headline(report: RunReport) -> str:
    summary, gate = report.summary, report.gate
    if report.change and (sentence := _change_headline(report, report.change)):
        return sentence
    if not summary.total:
        return gate.reasons[0] if gate.reasons else "no skill changed, so nothing ran"
    if report.delta:
        sentence = _comparison(report, report.delta) + _failing_new_skill(report)
        is_bad_news = bool(report.confirmation and report.confirmation.verdict == "regressed")
    else:
        sentence = _pass_counts(report)
        is_bad_news = summary.passed < summary.total
    if gate.passed or is_bad_news:
        return sentence
    return f"{sentence}; the gate failed: {gate.reasons[0]}"


def _change_headline(report: RunReport, change: Change) -> str:
    """What the change did, where the figures of today's cases would not say it. Otherwise ""."""
    confirmation, gate = report.confirmation, report.gate
    if confirmation and confirmation.verdict == "regressed":
        return _confirmed_change(report, confirmation)
    if change.failing_new:
        return describe_new_failure(change.failing_new[0], report.runners)
    if not gate.passed or any(skill.unsettled for skill in report.skill_verdicts):
        return ""
    if change.intended:
        first, *others = change.intended
        more = f" and {count(len(others), 'more case')}" if others else ""
        return f"an intended change of behaviour, in '{first.case_name}'{more}; no drop confirmed"
    if change.accepted and report.summary.total:
        return f"no drop confirmed, apart from what was accepted; {_pass_counts(report)}"
    if report.summary.total:
        return ""
    if change.outcomes:
        return "no drop confirmed in the cases that were removed"
    return "nothing to compare: the change affects no case"


def _pass_counts(report: RunReport) -> str:
    summary = report.summary
    clauses = [f"{summary.passed:,} of {count(summary.total, 'run')} passed"]
    if summary.errored:
        clauses.append(f"{summary.errored:,} errored")
    for label, cases in ("broken", report.broken_cases), ("flaky", report.flaky_cases):
        if len(cases) == 1:
            clauses.append(f"'{cases[0].case_name}' is {label}")
        elif cases:
            others = count(len(cases) - 1, "other")
            clauses.append(f"'{cases[0].case_name}' and {others} are {label}")
    return "; ".join(clauses)


def _comparison(report: RunReport, delta: Delta) -> str:
    confirmation = report.confirmation
    if confirmation and confirmation.verdict == "regressed":
        return _confirmed_change(report, confirmation)
    if delta.caveat or not delta.comparable_cases:
        return f"no delta: {delta.caveat or 'no case could be compared'}"
    if confirmation is None:
        before, now = percent(delta.pass_rate_baseline), percent(delta.pass_rate_candidate)
        moved = f"went from {before} to" if delta.pass_rate_delta else "stayed at"
        return f"the pass rate {moved} {now}: {_observed_change(delta)}"
    if confirmation.verdict == "improved":
        return f"{_confirmed_change(report, confirmation)}; in all, {_observed_change(delta)}"
    return _inconclusive(report, confirmation, delta)


def _failing_new_skill(report: RunReport) -> str:
    """A clause on the worst new skill that has failures, since a comparison leaves it out."""
    rates = report.summary.pass_rate_by_skill
    new = [note.skill_name for note in report.baseline_notes if note.reason.startswith(NEW_SKILL)]
    failing = [(rates[name], name) for name in new if rates.get(name, 1.0) < 1]
    if not failing:
        return ""
    rate, name = min(failing)
    return f"; {name} is new, so not compared, and passed {percent(rate)} of its runs"


def _observed_change(delta: Delta) -> str:
    return points(delta.pass_rate_delta) + point_range(delta.delta_interval) + _score_clause(delta)


def _score_clause(delta: Delta) -> str:
    if delta.score_delta and score_change(delta):
        return f", mean score {points(delta.score_delta)}"
    return ""


def _confirmed_change(report: RunReport, confirmation: Confirmation) -> str:
    delta = report.delta
    changed = [skill for skill in confirmation.skills if skill.verdict == confirmation.verdict]
    first, *others = sorted(changed, key=lambda skill: -abs(skill.delta))
    sentence = describe_change(first, report.runners, delta.baseline_kind if delta else "")
    if others:
        sentence += f"; so did {skill_title(others[0], report.runners)}"
    if len(others) > 1:
        sentence += f" and {count(len(others) - 1, 'other')}"
    if report.gate.passed and confirmation.verdict == "regressed":
        if delta and delta.delta_metric == "score":
            sentence += "; its mean score still meets min_delta"
        else:
            sentence += f"; at {points(first.delta)} in all, it still meets min_delta"
    return sentence


def _inconclusive(report: RunReport, confirmation: Confirmation, delta: Delta) -> str:
    if confirmation.runs_to_settle:
        return f"no gain confirmed, at {_observed_change(delta)}"
    for skill in confirmation.skills:
        if skill.unsettled:
            suspected = f"a drop in {skill_title(skill, report.runners)} is suspected"
            return f"{suspected} but not confirmed, as {OBSTACLES[skill.unsettled]}"
    largest_missed = max((skill.missed_drop for skill in confirmation.skills), default=1.0)
    size = points(largest_missed).removeprefix("+")
    where = " in one skill" if len({skill.skill_name for skill in confirmation.skills}) > 1 else ""
    return f"no change confirmed; a drop of under {size}{where} could have been missed"

"""The sentences about confirmation and reliability. Each reporter escapes them itself."""

from collections.abc import Iterator

from skill_lens_core.comparison.phrases import OBSTACLES, before_and_after, on_checks, skill_title
from skill_lens_core.models.report import CaseRecord, Reliability, RunReport
from skill_lens_core.models.results import Outcome
from skill_lens_core.reporters.blame import blame_by_row, blame_lines
from skill_lens_core.reporters.confirmed import (
    ConfirmedFailure,
    Kind,
    confirmed_failures,
)
from skill_lens_core.reporters.figures import format_usd, points, rate
from skill_lens_core.reporters.rows import AS_THE_BASE_HAS_IT, row_key, title
from skill_lens_core.text import count, shorten

HEADINGS: dict[Kind, str] = {
    "regressed": "Regressed",
    "loosened": "Regressed, and the evals were loosened",
    "new": "New and failing",
}
_STATEMENT_CHARACTERS = 300


def reliability(report: RunReport) -> Iterator[str]:
    """pass@k and pass^k for the candidate, and then for the baseline."""
    if report.summary.reliability:
        yield _reliability(report.summary.reliability)
    if report.delta and report.delta.baseline_reliability:
        yield f"Baseline {_reliability(report.delta.baseline_reliability)}"


def _reliability(figures: Reliability) -> str:
    at_least_once = rate(figures.pass_at_k, figures.pass_at_k_interval)
    every_time = rate(figures.pass_all_k, figures.pass_all_k_interval)
    return f"pass@{figures.k} {at_least_once}, pass^{figures.k} {every_time}"


def confirmation(report: RunReport) -> Iterator[str]:
    """The overall verdict, and then a line for each skill that regressed or is unsettled."""
    result = report.confirmation
    if not result:
        return
    runs = result.outcomes
    verdict = (
        f"Verdict: {result.verdict} at alpha {result.alpha:g}, after"
        f" {count(len(runs), 'confirmation run')} of at most {result.max_extra_runs:,}"
    )
    if runs and not any(map(_has_unknown_cost, runs)):
        verdict += f", which cost {format_usd(result.total_cost_usd)}"
    yield verdict
    for skill in result.skills:
        name = skill_title(skill, report.runners)
        cases = skill.regressed_cases
        if skill.verdict == "regressed" and all(one.changed_check or one.loosened for one in cases):
            yield f"{name} regressed in checks that its pass rate does not show"
        elif skill.verdict == "regressed":
            yield f"{name} regressed: {points(skill.delta)}, re-estimated from all its runs"
        elif skill.unsettled:
            yield f"{name} is unsettled, as {OBSTACLES[skill.unsettled]}"


def _has_unknown_cost(run: Outcome) -> bool:
    return bool(run.cost_note) or any(score.cost_note for score in run.scores)


def changed_cases(report: RunReport) -> dict[str, list[str]]:
    """The confirmed failures, their causes, and the gains, by heading."""
    failures = confirmed_failures(report)
    lists: dict[str, list[str]] = {heading: [] for heading in HEADINGS.values()}
    for failure in failures:
        lists[HEADINGS[failure.kind]].append(failure_line(failure, report))
    lists["Blame"] = list(blame_lines([failure.case for failure in failures], blame_by_row(report)))
    lists["Improved"] = improved_cases(report)
    return lists


def improved_cases(report: RunReport) -> list[str]:
    lines = []
    for skill in report.skill_verdicts:
        lines += [f"{title(case)} {_both_sides(case, report)}" for case in skill.improved_cases]
    return lines


def failure_line(failure: ConfirmedFailure, report: RunReport) -> str:
    """A case's title, how often it passed, and the checks that it fails."""
    return f"{title(failure.case)} {failure_counts(failure.kind, failure.case, report)}"


def failure_counts(kind: Kind, case: CaseRecord, report: RunReport) -> str:
    if kind == "new":
        return f"passed {case.passed} of {count(case.runs, 'run')}{on_checks(case)}"
    counts = _both_sides(case, report)
    return f"{AS_THE_BASE_HAS_IT} {counts}" if kind == "loosened" else counts


def check_in_words(case: CaseRecord, name: str) -> str:
    """What the check asks or, if that is not known, its name."""
    return shorten(case.statements.get(name) or name, _STATEMENT_CHARACTERS)


def _both_sides(case: CaseRecord, report: RunReport) -> str:
    return before_and_after(case, report.delta.baseline_kind if report.delta else "")


def failing_cases(report: RunReport) -> dict[str, list[str]]:
    """The broken and the flaky cases, by heading. A case that has a verdict is not also broken."""
    listed = {row_key(failure.case) for failure in confirmed_failures(report)}
    if report.change:
        listed.update(map(row_key, report.change.failing_before))
    broken = [case for case in report.broken_cases if row_key(case) not in listed]
    return {
        "Broken (failed every run)": [_failure_count(case) for case in broken],
        "Flaky (both passed and failed)": [_failure_count(case) for case in report.flaky_cases],
    }


def _failure_count(case: CaseRecord) -> str:
    return f"{title(case)} failed {case.runs - case.passed} of {case.runs}{on_checks(case)}"

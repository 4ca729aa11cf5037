"""The sentences about confirmation and reliability. Each reporter escapes them itself."""

from collections.abc import Iterator

from skill_lens_core.comparison.phrases import OBSTACLES, before_and_after, on_checks, skill_title
from skill_lens_core.models.report import CaseRecord, Reliability, RunReport
from skill_lens_core.models.results import Outcome
from skill_lens_core.reporters.blame import blame_lines
from skill_lens_core.reporters.figures import points, rate, spend_text
from skill_lens_core.reporters.rows import title
from skill_lens_core.text import count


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
    if runs:
        priced = not any(map(_has_unknown_cost, runs))
        verdict += f", cost {spend_text(result.total_cost_usd, complete=priced)}"
    yield verdict
    for skill in result.skills:
        name = skill_title(skill, report.runners)
        if skill.verdict == "regressed" and all(c.changed_check for c in skill.regressed_cases):
            yield f"{name} regressed in checks that its pass rate does not show"
        elif skill.verdict == "regressed":
            yield f"{name} regressed: {points(skill.delta)}, re-estimated from all its runs"
        elif skill.unsettled:
            yield f"{name} is unsettled, as {OBSTACLES[skill.unsettled]}"


def _has_unknown_cost(run: Outcome) -> bool:
    return bool(run.cost_note) or any(score.cost_note for score in run.scores)


def changed_cases(report: RunReport) -> dict[str, list[str]]:
    """The cases behind each confirmed change, under a heading for each direction, and blame."""
    regressed, improved = [], []
    for skill in report.skill_verdicts:
        regressed += [changed_case(case, report) for case in skill.regressed_cases]
        improved += [changed_case(case, report) for case in skill.improved_cases]
    return {"Regressed": regressed, "Blame": blame_lines(report), "Improved": improved}


def changed_case(case: CaseRecord, report: RunReport) -> str:
    """A case's title, and how often it passed in each arm."""
    baseline_kind = report.delta.baseline_kind if report.delta else ""
    return f"{title(case)} {before_and_after(case, baseline_kind)}"


def failing_cases(report: RunReport) -> dict[str, list[str]]:
    """The broken and the flaky cases, by heading. A regressed case is not also listed as broken."""
    regressed = {title(case) for skill in report.skill_verdicts for case in skill.regressed_cases}
    broken = [case for case in report.broken_cases if title(case) not in regressed]
    return {
        "Broken (failed every run)": [_failure_count(case) for case in broken],
        "Flaky (both passed and failed)": [_failure_count(case) for case in report.flaky_cases],
    }


def _failure_count(case: CaseRecord) -> str:
    return f"{title(case)} failed {case.runs - case.passed} of {case.runs}{on_checks(case)}"

"""The sentences about confirmation and chance. Like those in `wording`, they are raw."""

from collections.abc import Iterator

from skill_lens_core.comparison.phrases import OBSTACLES, before_and_after, on_checks, skill_title
from skill_lens_core.models.report import CaseRecord, Reliability, RunReport
from skill_lens_core.reporters.figures import points, rate, spend
from skill_lens_core.reporters.rows import title
from skill_lens_core.text import count


def reliability(report: RunReport) -> Iterator[str]:
    if own := report.summary.reliability:
        yield _reliability(own)
    if report.delta and (baseline := report.delta.baseline_reliability):
        yield f"Baseline {_reliability(baseline)}"


def _reliability(of: Reliability) -> str:
    some, every = (
        rate(of.pass_at_k, of.pass_at_k_interval),
        rate(of.pass_all_k, of.pass_all_k_interval),
    )
    return f"pass@{of.k} {some}, pass^{of.k} {every}"


def confirmation(report: RunReport) -> Iterator[str]:
    if not (tested := report.confirmation):
        return
    runs = tested.outcomes
    priced = not any(o.cost_note or any(s.cost_note for s in o.scores) for o in runs)
    cost = f", cost {spend(tested.total_cost_usd, complete=priced)}" if runs else ""
    yield (
        f"Verdict: {tested.verdict} at alpha {tested.alpha:g}, after"
        f" {count(len(runs), 'confirmation run')} of at most {tested.max_extra_runs:,}{cost}"
    )
    for skill in tested.skills:
        name = skill_title(skill, report.runners)
        if skill.verdict == "regressed":
            yield f"{name} regressed: {points(skill.delta)}, re-estimated from all its runs"
        elif skill.unsettled:
            yield f"{name} is unsettled, as {OBSTACLES[skill.unsettled]}"


def changed_cases(report: RunReport) -> dict[str, list[str]]:
    """The cases behind each confirmed change, under a heading for each direction."""
    skills = report.confirmation.skills if report.confirmation else []
    return {
        "Regressed": [changed(case, report) for s in skills for case in s.regressed_cases],
        "Improved": [changed(case, report) for s in skills for case in s.improved_cases],
    }


def changed(case: CaseRecord, report: RunReport) -> str:
    kind = report.delta.baseline_kind if report.delta else ""
    return f"{title(case)} {before_and_after(case, kind)}"


def failing_cases(report: RunReport) -> dict[str, list[str]]:
    """Less the broken cases that are listed as regressed."""
    skills = report.confirmation.skills if report.confirmation else []
    told = {title(case) for skill in skills for case in skill.regressed_cases}
    broken = (case for case in report.broken_cases if title(case) not in told)
    return {
        "Broken (failed every run)": [*map(_record, broken)],
        "Flaky (both passed and failed)": [*map(_record, report.flaky_cases)],
    }


def _record(case: CaseRecord) -> str:
    return f"{title(case)} failed {case.runs - case.passed} of {case.runs}{on_checks(case)}"

"""The cases that need work, the most telling first."""

from collections.abc import Iterator

from skill_lens_core.models.report import RunReport
from skill_lens_core.models.results import Outcome
from skill_lens_core.plugin.report_options import ReportOptions
from skill_lens_core.reporters.escaping import one_line, terminal_safe
from skill_lens_core.reporters.excerpt import excerpt
from skill_lens_core.reporters.rows import VERDICTS, CaseRow, case_rows, fraction, indent, title
from skill_lens_core.text import count, shorten

_CAUSE_CHARS = 200


def failing_rows(report: RunReport) -> list[CaseRow]:
    """Cases that the baseline did better on come first, then failures, then errors."""
    rows = [row for row in case_rows(report) if row.verdict != "PASS"]
    return sorted(rows, key=lambda row: (-_drop(row), row.verdict == "ERROR"))


def brief(rows: list[CaseRow], options: ReportOptions) -> Iterator[str]:
    """For each case: its name, its place, its main cause and its rerun command."""
    for row in rows:
        statuses = {outcome.status: outcome for outcome in reversed(row.outcomes)}
        worst = statuses.get("errored") or statuses["failed"]
        cause = excerpt(worst, options).partition("\n")[0]
        yield one_line(f"[{row.verdict}] {row.title}{_tally(row)}{place(worst)}")
        yield f"    {one_line(shorten(cause, _CAUSE_CHARS))}"
        if options.rerun:
            yield f"    rerun: {options.rerun(worst)}"


def describe_failure(outcome: Outcome, options: ReportOptions) -> str:
    """One failed run with its excerpt, safe for a terminal."""
    heading = one_line(f"[{VERDICTS[outcome.status]}] {title(outcome)}")
    details = indent(terminal_safe(excerpt(outcome, options)), 4)
    return f"{heading}\n{details}\n"


def place(outcome: Outcome) -> str:
    line = f":{outcome.line}" if outcome.line else ""
    return f"  {outcome.file}{line}" if outcome.file else ""


def _drop(row: CaseRow) -> float:
    case = row.compared
    if not case or not case.comparable or not case.baseline:
        return 0.0
    return max(case.baseline.pass_rate - case.candidate.pass_rate, 0.0)


def _tally(row: CaseRow) -> str:
    if case := row.compared:
        return f"  candidate {fraction(case.candidate)}, baseline {fraction(case.baseline)}"
    passed = sum(outcome.status == "passed" for outcome in row.outcomes)
    return f"  passed {passed} of {count(len(row.outcomes), 'run')}" if row.outcomes[1:] else ""

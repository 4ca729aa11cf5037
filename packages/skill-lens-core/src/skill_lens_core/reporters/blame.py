"""The sentences about blame. Each reporter escapes them itself."""

from collections.abc import Iterator

from skill_lens_core.models.blame import BlamedHunk, CaseBlame, Unsettled
from skill_lens_core.models.report import RunReport
from skill_lens_core.text import count, shorten

_QUOTED_CHARACTERS = 200
_WHY_UNSETTLED: dict[Unsettled, str] = {
    "skipped": "the search was skipped",
    "no_cause": "the runs point to no hunk",
    "inseparable": "no version that parses tells the suspects apart",
    "max_runs": "the runs did not settle it",
    "spend_ceiling": "the spend ceiling stopped the search",
    "errors": "the search met errors",
    "interrupt": "the run was interrupted",
}


def blamed_cases(report: RunReport) -> list[CaseBlame]:
    return report.blame.cases if report.blame else []


def blame_lines(report: RunReport) -> list[str]:
    """A line for each hunk that is named, and for each case where none is."""
    return [line for case in blamed_cases(report) for line in _case_lines(case)]


def blame_lines_of(report: RunReport, skill_name: str, runner: str) -> Iterator[str]:
    for case in blamed_cases(report):
        if (case.skill_name, case.runner) == (skill_name, runner):
            yield from _case_lines(case)


def hunk_line(case: CaseBlame, hunk: BlamedHunk) -> str:
    """The case, and then the hunk's place and text."""
    verb = "is broken by"
    if case.together:
        verb = f"is broken by {count(len(case.hunks), 'hunk')} together, one of them"
    line = f"{_title(case)} {verb} {hunk.file}:{hunk.line} ({hunk.change})"
    text = shorten(hunk.text.strip(), _QUOTED_CHARACTERS)
    return f"{line}: {text}" if text else line


def _case_lines(case: CaseBlame) -> list[str]:
    if not case.unsettled:
        return [hunk_line(case, hunk) for hunk in case.hunks]
    line = f"{_title(case)}: no line is named, as {_WHY_UNSETTLED[case.unsettled]}"
    if case.detail:
        line += f": {shorten(case.detail, _QUOTED_CHARACTERS)}"
    return [line]


def _title(case: CaseBlame) -> str:
    return f"{case.skill_name} :: {case.case_name} ({case.runner})"

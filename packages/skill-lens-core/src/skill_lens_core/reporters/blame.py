"""The sentences about blame. Each reporter escapes them itself."""

import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from itertools import groupby

from skill_lens_core.models.blame import BlamedHunk, CaseBlame, Unsettled
from skill_lens_core.models.report import CaseRecord, RunReport
from skill_lens_core.reporters.figures import capitalised
from skill_lens_core.reporters.rows import RowKey, row_key, title
from skill_lens_core.text import count, shorten

_QUOTED_CHARACTERS = 200
# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_WORD = re.compile(r"\s*(?:[\u3000-\u9fff]|[^\s\u3000-\u9fff]+)")
_WORDS_OF_CONTEXT = 5
_MOST_WORDS_COMPARED = 2_000
_FILES_NAMED = 5
_WHY_UNSETTLED: dict[Unsettled, str] = {
    "skipped": "the search was skipped",
    "no_cause": "the runs point to no hunk",
    "inseparable": "no version that parses tells the suspects apart",
    "max_runs": "the runs did not settle it",
    "spend_ceiling": "the spend ceiling stopped the search",
    "errors": "the search met errors",
    "interrupt": "the run was interrupted",
}


def blame_by_row(report: RunReport) -> dict[RowKey, CaseBlame]:
    return {row_key(case): case for case in report.blame.cases} if report.blame else {}


def blame_lines(cases: Iterable[CaseRecord], blamed: dict[RowKey, CaseBlame]) -> Iterator[str]:
    """A line for each hunk that broke these cases. A case with none gets its changed files."""
    for key, case in {row_key(case): case for case in cases}.items():
        found = blamed.get(key)
        if found and found.hunks:
            yield from (hunk_line(found, hunk) for hunk in found.hunks)
        elif leads := _leads(case, found):
            yield f"{title(case)}: {leads}"


def causes(case: CaseRecord, found: CaseBlame | None) -> list[str]:
    """The same sentences for one case, to write under a line that has named it."""
    if found and found.hunks:
        return [f"It {_is_broken_by(found, hunk)}" for hunk in found.hunks]
    return [capitalised(leads)] if (leads := _leads(case, found)) else []


def _leads(case: CaseRecord, found: CaseBlame | None) -> str:
    """What is known of the cause when no hunk is named."""
    clauses = [why_no_line(found)] if found else []
    if case.changed_files:
        clauses.append(f"changed files: {changed_files(case)}")
    return "; ".join(clauses)


def hunk_line(case: CaseBlame, hunk: BlamedHunk) -> str:
    """The case, and then the hunk's place and text."""
    return f"{title(case)} {_is_broken_by(case, hunk)}"


def _is_broken_by(case: CaseBlame, hunk: BlamedHunk) -> str:
    verb = "is broken by"
    if case.together:
        verb = f"is broken by {count(len(case.hunks), 'hunk')} together, one of them"
    line = f"{verb} {hunk.file}:{hunk.line} ({hunk.change})"
    text = quoted(hunk)
    return f"{line}: {text}" if text else line


def quoted(hunk: BlamedHunk) -> str:
    """The hunk's line. Of a long one that was changed, the parts around the changes."""
    text = hunk.text.strip()
    if len(text) > _QUOTED_CHARACTERS and hunk.old_text:
        return shorten(_around_changes(hunk.old_text, text) or text, 3 * _QUOTED_CHARACTERS)
    return shorten(text, _QUOTED_CHARACTERS)


def _around_changes(old: str, new: str) -> str:
    """The changed words and a few beside them, with an ellipsis for each stretch left out."""
    before, after = (_WORD.findall(text)[:_MOST_WORDS_COMPARED] for text in (old, new))
    shown: set[int] = set()
    for tag, _, _, start, end in SequenceMatcher(None, before, after, False).get_opcodes():
        if tag != "equal":
            shown.update(range(start - _WORDS_OF_CONTEXT, end + _WORDS_OF_CONTEXT))
    if not shown:
        return ""
    parts = []
    for is_shown, indexes in groupby(range(len(after)), key=shown.__contains__):
        parts.append("".join(after[index] for index in indexes).strip() if is_shown else "…")
    return " ".join(parts)


def why_no_line(case: CaseBlame) -> str:
    clause = f"no line is named, as {_WHY_UNSETTLED[case.unsettled or 'no_cause']}"
    return f"{clause}: {shorten(case.detail, _QUOTED_CHARACTERS)}" if case.detail else clause


def changed_files(case: CaseRecord) -> str:
    named = ", ".join(case.changed_files[:_FILES_NAMED])
    more = len(case.changed_files) - _FILES_NAMED
    return f"{named} and {more:,} more" if more > 0 else named

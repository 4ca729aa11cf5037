"""Tell an earlier report, which a new one may replace, from any other file of the user's."""

import os
import re
from pathlib import Path

_BYTES_READ = 1 << 16
_OPENING = re.compile(
    rb'<!doctype html>.*?<meta name="generator" content="skill-lens">'
    rb'|\{\s*"schema_version": \d+,\s*"(headline|series)":'
    # Any tool's JUnit or LCOV file is a report, which that tool writes again.
    rb"|(<\?xml [^>]*>\s*)?<testsuites?[\s/>]|(TN:[^\n]*\n)?SF:"
    rb"|## skill-lens"
    rb"|Skill [^\n]+\n +Run +When +Commit |The store has no history yet",
    re.DOTALL,
)
_MARKDOWN_HEADING = b"## skill-lens"
_CONSOLE_GATE = re.compile(rb"^Gate (passed( \(scripted\))?|FAILED|undecided)[.:]", re.M)
_CONSOLE_SETUP = re.compile(rb"^skill-lens: [\d,]+ runs? on ", re.M)
_FENCE = re.compile(rb"^```", re.M)


def is_empty_or_a_report(path: Path) -> bool:
    """Whether the file holds nothing, or what a built-in reporter or `history` wrote."""
    try:
        with path.open("rb") as file:
            start = file.read(_BYTES_READ)
            file.seek(max(os.path.getsize(path) - _BYTES_READ, 0))
            end = file.read()
    except OSError:
        return False
    # A summary may have been cut to fit, even within its heading.
    if _MARKDOWN_HEADING.startswith(start.strip()) or _OPENING.match(start):
        return True
    # A page that only quotes a console report has it in a fence.
    is_console = _CONSOLE_GATE.search(end) and _CONSOLE_SETUP.search(start + end)
    return bool(is_console) and not _FENCE.search(start + end)

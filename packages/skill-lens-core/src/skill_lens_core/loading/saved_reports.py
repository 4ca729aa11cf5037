"""Recognise a report or console log that skill-lens wrote.

It quotes the expected answers, so no agent may read it. And a new report may replace it.
"""

import os
import re
import sys
from contextlib import suppress
from typing import BinaryIO

_REPORT_SUFFIXES = (".html", ".htm", ".json", ".xml", ".md")
_REPORT_OPENING = re.compile(
    rb'<!doctype html>.*?<meta name="generator" content="skill-lens">'
    rb'|\{\s*"schema_version": \d+,\s*"headline":'
    rb'|<\?xml [^>]*>\s*<testsuites name="skill-lens"'
    rb"|## skill-lens: \S+ gate (passed|failed|undecided)",
    re.DOTALL,
)
_MARKDOWN_HEADING = b"## skill-lens"
_OTHER_REPLACEABLE_OPENING = re.compile(
    # Any tool's JUnit or LCOV file is a report, which that tool writes again.
    rb"(<\?xml [^>]*>\s*)?<testsuites?[\s/>]|(TN:[^\n]*\n)?SF:"
    rb'|\{\s*"schema_version": \d+,\s*"series":'
    rb"|Skill [^\n]+\n +Run +When +Commit |The store has no history yet"
)
_LOG_SUFFIXES = (".log", ".out")
_TEXT_SUFFIXES = (*_LOG_SUFFIXES, ".txt", "")
_PLAN = re.compile(rb"Plan: ([\d,]+ cases?\b.* = [\d,]+ runs?\b|.+ drafts cases for )")
_WHAT_RAN = re.compile(rb"^skill-lens: [\d,]+ runs? on ", re.MULTILINE)
_GATE = re.compile(rb"^Gate (passed( \(scripted\))?|FAILED|undecided)[.:]", re.MULTILINE)
_FENCE = re.compile(rb"^```", re.MULTILINE)
_OPENING_BYTES = 200
_MOST_BYTES = 64 * 1024


def is_saved_report(path: str) -> bool:
    """Whether the file holds an earlier run's report or log, or takes this run's output."""
    suffix = os.path.splitext(path)[1].lower()
    if suffix not in _REPORT_SUFFIXES and suffix not in _TEXT_SUFFIXES:
        return False
    with suppress(OSError), open(path, "rb", buffering=0) as file:
        if _takes_our_output(os.fstat(file.fileno())):
            return True
        opening = file.read(_OPENING_BYTES)
        if _PLAN.match(opening):
            return True
        if suffix in _REPORT_SUFFIXES:
            return bool(_REPORT_OPENING.match(opening))
        if not opening:
            # `tee` empties a log just before the run that fills it.
            return suffix in _LOG_SUFFIXES
        return bool(_WHAT_RAN.search(_ending_of(file)))
    return False


def is_empty_or_a_report(path: str) -> bool:
    """Whether the file holds nothing, or what a built-in reporter or `history` wrote."""
    try:
        with open(path, "rb") as file:
            start, end = file.read(_MOST_BYTES), _ending_of(file)
    except OSError:
        return False
    # A summary may have been cut to fit, even within its heading.
    if start.startswith(_MARKDOWN_HEADING) or _MARKDOWN_HEADING.startswith(start.strip()):
        return True
    if _REPORT_OPENING.match(start) or _OTHER_REPLACEABLE_OPENING.match(start):
        return True
    is_console = _GATE.search(end) and _WHAT_RAN.search(start + end)
    # A page that only quotes a console report has it in a fence.
    return bool(is_console) and not _FENCE.search(start + end)


def _ending_of(file: BinaryIO) -> bytes:
    file.seek(max(0, os.fstat(file.fileno()).st_size - _MOST_BYTES))
    return file.read(_MOST_BYTES)


def _takes_our_output(status: os.stat_result) -> bool:
    for stream in (sys.stdout, sys.stderr):
        # A host program may have closed a stream, or replaced it with one that is not a file.
        with suppress(OSError, ValueError, AttributeError):
            if os.path.samestat(status, os.fstat(stream.fileno())):
                return True
    return False

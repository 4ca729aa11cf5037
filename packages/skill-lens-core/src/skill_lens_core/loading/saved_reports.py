"""Recognises a saved report or console log of skill-lens, which quotes the expected answers."""

import os
import re
import sys
from contextlib import suppress

_REPORT_SUFFIXES = (".html", ".htm", ".json", ".xml", ".md")
_REPORT_OPENING = re.compile(
    rb'<!doctype html>.*<meta name="generator" content="skill-lens">'
    rb'|\{\s*"schema_version": \d+,\s*"headline":'
    rb'|<\?xml [^>]*>\s*<testsuites name="skill-lens"'
    rb"|## skill-lens: \S+ gate (passed|failed|undecided)",
    re.DOTALL,
)
_LOG_SUFFIXES = (".log", ".out")
_TEXT_SUFFIXES = (*_LOG_SUFFIXES, ".txt", "")
_PLAN = re.compile(rb"Plan: ([\d,]+ cases?\b.* = [\d,]+ runs?\b|.+ drafts cases for )")
_WHAT_RAN = re.compile(rb"^skill-lens: [\d,]+ runs? on ", re.MULTILINE)
_OPENING_BYTES = 200
_ENDING_BYTES = 64 * 1024


def is_saved_report(path: str) -> bool:
    """Whether the file holds an earlier run's report or log, or takes this run's output."""
    suffix = os.path.splitext(path)[1].lower()
    if suffix not in _REPORT_SUFFIXES and suffix not in _TEXT_SUFFIXES:
        return False
    with suppress(OSError), open(path, "rb", buffering=0) as file:
        status = os.fstat(file.fileno())
        if _takes_our_output(status):
            return True
        opening = file.read(_OPENING_BYTES)
        if _PLAN.match(opening):
            return True
        if suffix in _REPORT_SUFFIXES:
            return bool(_REPORT_OPENING.match(opening))
        if not opening:
            # `tee` empties a log just before the run that fills it.
            return suffix in _LOG_SUFFIXES
        file.seek(max(0, status.st_size - _ENDING_BYTES))
        return bool(_WHAT_RAN.search(file.read(_ENDING_BYTES)))
    return False


def _takes_our_output(status: os.stat_result) -> bool:
    for stream in (sys.stdout, sys.stderr):
        # A host program may have closed a stream, or replaced it with one that is not a file.
        with suppress(OSError, ValueError, AttributeError):
            if os.path.samestat(status, os.fstat(stream.fileno())):
                return True
    return False

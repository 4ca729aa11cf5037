"""The whole report as JSON, for programs."""

import re
from collections.abc import Iterator

import msgspec

from skill_lens_core.models.report import RunReport
from skill_lens_core.models.shelf import json_parts
from skill_lens_core.plugin.report_options import ReportOptions
from skill_lens_core.reporters.escaping import BEYOND_ASCII_CONTROLS, without_inline_commands

_CONTROL = re.compile(f"[{BEYOND_ASCII_CONTROLS}]")


def render(report: RunReport, options: ReportOptions) -> str:
    return "".join(pieces(report))


def pieces(report: RunReport) -> Iterator[str]:
    """The JSON text a piece at a time, for a report that is too large to hold as one string."""
    without_outcomes, outcome_arrays = json_parts(report)
    before, opening, after = printable(msgspec.Raw(without_outcomes)).partition('\n  "outcomes": [')
    yield before + opening
    separator = ""
    for array in outcome_arrays:
        # Inside another array, its items are indented as they are in the report.
        nested = printable([msgspec.Raw(array)])
        yield separator + nested.removeprefix("[\n  [").removesuffix("\n  ]\n]")
        separator = ","
    closing_indent = "\n  " if report.outcomes else ""
    yield f"{closing_indent}{after}\n"


def printable(value: object, indent: int = 2) -> str:
    """The value as JSON that is safe to print in a terminal or a CI log."""
    text = msgspec.json.format(msgspec.json.encode(value), indent=indent).decode()
    # These escapes change no value. No line of JSON starts with a colon, as a command would.
    if not text.isascii() or "\x7f" in text:
        text = _CONTROL.sub(lambda found: _escape(found[0]), text)
    return without_inline_commands(text, _escape)


def _escape(character: str) -> str:
    return f"\\u{ord(character):04x}"

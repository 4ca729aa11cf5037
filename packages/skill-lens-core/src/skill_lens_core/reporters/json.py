"""The whole report, for programs."""

import re
from collections.abc import Iterator

import msgspec

from skill_lens_core.models.report import RunReport
from skill_lens_core.models.shelf import json_parts
from skill_lens_core.plugin.report_options import ReportOptions
from skill_lens_core.reporters.escaping import BEYOND_ASCII_CONTROLS, without_log_commands

_CONTROL = re.compile(f"[{BEYOND_ASCII_CONTROLS}]")


def render(report: RunReport, options: ReportOptions) -> str:
    return "".join(pieces(report))


def pieces(report: RunReport) -> Iterator[str]:
    """For a report that is too large to hold as one text."""
    rest, parts = json_parts(report)
    before, opening, after = printable(msgspec.Raw(rest)).partition('\n  "outcomes": [')
    yield before + opening
    for number, part in enumerate(parts):
        # Inside another array, its items are indented as they are in the report.
        nested = printable([msgspec.Raw(part)])
        yield "," * bool(number) + nested.removeprefix("[\n  [").removesuffix("\n  ]\n]")
    yield "\n  " * bool(report.outcomes) + after + "\n"


def printable(value: object, indent: int = 2) -> str:
    text = msgspec.json.format(msgspec.json.encode(value), indent=indent).decode()
    # These escapes change no value, and make the file safe to print in a terminal or a CI log.
    if not text.isascii() or "\x7f" in text:
        text = _CONTROL.sub(lambda found: _escape(found[0]), text)
    return without_log_commands(text, _escape)


def _escape(character: str) -> str:
    return f"\\u{ord(character):04x}"

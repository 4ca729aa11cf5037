"""The whole report, for programs."""

import re

import msgspec

from skill_lens_core.models.report import RunReport
from skill_lens_core.reporters import ReportOptions
from skill_lens_core.reporters.escaping import BEYOND_ASCII_CONTROLS, without_log_commands
from skill_lens_core.text import encodable

_CONTROL = re.compile(f"[{BEYOND_ASCII_CONTROLS}]")


def render(report: RunReport, options: ReportOptions) -> str:
    return printable(encodable(report)) + "\n"


def printable(value: object, indent: int = 2) -> str:
    text = msgspec.json.format(msgspec.json.encode(value), indent=indent).decode()
    # These escapes change no value, and make the file safe to print in a terminal or a CI log.
    text = _CONTROL.sub(lambda found: _escape(found[0]), text)
    return without_log_commands(text, _escape)


def _escape(character: str) -> str:
    return f"\\u{ord(character):04x}"

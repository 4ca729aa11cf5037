"""Print errors and notes on stderr, made safe for a terminal."""

import os
import sys
import traceback
from collections.abc import Iterable

from typer import TyperException

from skill_lens_cli.annotations import annotate_mistakes
from skill_lens_core import Problem, UserError
from skill_lens_core.provisional import shorten, terminal_safe

DEBUG_VARIABLE = "SKILL_LENS_DEBUG"


def tell(label: str, entries: Iterable[Problem | str]) -> None:
    """Print each entry as `label: entry`."""
    for entry in entries:
        print(terminal_safe(f"{label}: {entry}").replace("\n", "\n  "), file=sys.stderr)


def explain(error: BaseException) -> None:
    """Print the error that ended a command, with a traceback only if one was asked for."""
    if isinstance(error, UserError):
        tell("error", error.problems)
        annotate_mistakes(error.problems)
    elif isinstance(error, TyperException):
        tell("error", [f"{error.format_message()}\nAdd --help to see the usage."])
    elif isinstance(error, OSError) and error.strerror:
        tell("error", [Problem(error.strerror, error.filename)])
    else:
        summary = shorten(f"{type(error).__name__}: {error}", 500)
        tell("error", [f"skill-lens crashed: {summary}\nSet {DEBUG_VARIABLE}=1 to see where."])
    if os.environ.get(DEBUG_VARIABLE):
        tell("debug", ["".join(traceback.format_exception(error)).rstrip()])

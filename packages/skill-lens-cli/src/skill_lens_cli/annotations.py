"""Under GitHub Actions, point at the line that failed. Elsewhere, say nothing."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from skill_lens_core import Problem
from skill_lens_core.plugin import ReportOptions
from skill_lens_core.provisional import one_line, shorten, terminal_safe

if TYPE_CHECKING:
    from skill_lens_core import RunReport

_MAX_ANNOTATIONS = 10  # GitHub shows no more of one level for a step.
_MESSAGE_CHARS = 4000
_MESSAGE_ESCAPES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY_ESCAPES = _MESSAGE_ESCAPES | str.maketrans({":": "%3A", ",": "%2C"})


def annotate_failures(report: "RunReport") -> None:
    if not _under_github():
        return
    from skill_lens_core.provisional import failing_rows

    level = "error" if report.gate.exit_code else "warning"
    for row in failing_rows(report)[:_MAX_ANNOTATIONS]:
        first = row.outcomes[0]
        problem = Problem(row.explain(ReportOptions()), Path(first.file), first.line)
        _annotate(level, f"[{row.verdict}] {row.title}", problem)


def annotate_mistakes(problems: Sequence[Problem]) -> None:
    if _under_github():
        for problem in [problem for problem in problems if problem.file][:_MAX_ANNOTATIONS]:
            _annotate("error", "skill-lens", problem)


def _under_github() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def _annotate(level: str, title: str, problem: Problem) -> None:
    """On stderr, which the runner also reads, so that a report on stdout stays whole."""
    properties, message = {"title": title}, problem.message
    if file := _path_in_workspace(problem.file):
        properties = {"file": file, "line": str(problem.line or 1), **properties}
    elif problem.file and problem.file.name:
        message = str(problem)
    listed = ",".join(
        f"{k}={one_line(v).translate(_PROPERTY_ESCAPES)}" for k, v in properties.items()
    )
    message = terminal_safe(shorten(message, _MESSAGE_CHARS)).translate(_MESSAGE_ESCAPES)
    print(f"::{level} {listed}::{message}", file=sys.stderr)


def _path_in_workspace(file: Path | None) -> str:
    if file is None or not os.path.isfile(file):
        return ""
    real, workspace = file.resolve(), Path(os.environ.get("GITHUB_WORKSPACE", "")).resolve()
    return real.relative_to(workspace).as_posix() if real.is_relative_to(workspace) else ""

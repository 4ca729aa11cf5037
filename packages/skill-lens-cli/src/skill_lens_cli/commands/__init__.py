"""One module for each command, and the parameters that they share."""

from pathlib import Path
from typing import Annotated

import typer

Paths = Annotated[
    list[Path],
    typer.Argument(
        metavar="PATH", readable=False, help="A skill, its SKILL.md, or a directory of skills."
    ),
]
Evals = Annotated[
    Path | None,
    typer.Option(
        metavar="PATH",
        readable=False,
        help="An eval file or directory to use in place of each skill's own.",
    ),
]


def is_report_flag(name: str) -> bool:
    """Whether this parameter of `run` asks for a report file, or shapes one."""
    if name == "full_output":
        return False
    return name.endswith("_output") or name in ("report", "markdown_max_chars")

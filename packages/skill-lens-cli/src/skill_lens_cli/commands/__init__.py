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

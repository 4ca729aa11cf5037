"""`skill-lens init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer


def init(
    path: Annotated[
        Path,
        typer.Argument(metavar="PATH", help="A skill, its SKILL.md, or a directory of skills."),
    ],
    force: Annotated[
        bool, typer.Option("--force", help="Replace the starter file of a single skill.")
    ] = False,
) -> int:
    """Write a starter eval file for a skill."""
    from skill_lens_core.authoring.starter import init_evals
    from skill_lens_core.models.fields import PLACEHOLDER
    from skill_lens_core.reporters.escaping import one_line

    done = init_evals(path, force)
    lines = [f"Skipped {directory}: it has evals already" for directory in done.skipped]
    lines += [f"Wrote {file}" for file in done.written]
    if done.written:
        check = f"skill-lens list {shlex.quote(str(path))}"
        lines.append(f"Fill in each {PLACEHOLDER}, then check your work with: {check}")
    print(*map(one_line, lines), sep="\n")
    return 0

"""`skill-lens init`."""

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
    from skill_lens_cli.rerun import command, path_argument
    from skill_lens_core.provisional import PLACEHOLDER, init_evals, one_line

    done = init_evals(path, force)
    lines = [f"Skipped {directory}: it has evals already" for directory in done.skipped]
    lines += [f"Wrote {file}" for file in done.written]
    if done.written:
        lines.append("To have a model write the cases, delete that and run `skill-lens draft`.")
        lines.append(f"Fill in each {PLACEHOLDER}. This checks your work and says how to run it:")
        lines.append(f"  {command('doctor', path_argument(path))}")
    print(*map(one_line, lines), sep="\n")
    return 0

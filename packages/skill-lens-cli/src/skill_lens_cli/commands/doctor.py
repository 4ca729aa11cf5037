"""`skill-lens doctor`: its flags."""

from pathlib import Path
from typing import Annotated

import typer


def doctor(
    path: Annotated[
        Path | None, typer.Argument(metavar="PATH", help="A skill, or a directory of skills.")
    ] = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="As for run.")] = None,
    model: Annotated[str | None, typer.Option(metavar="MODEL", help="As for run.")] = None,
    base_url: Annotated[str | None, typer.Option(metavar="URL", help="As for run.")] = None,
) -> int:
    """Show what works on this machine, how to fix the rest, and what to type next.

    Asks no model. Exits 0 if a real run could start, and otherwise 2.
    """
    from skill_lens_cli.doctor import examine

    overrides = {"model": model, "base_url": base_url}
    return examine(path, config, {key: value for key, value in overrides.items() if value})

"""`skill-lens inspect`: its flags."""

from typing import Annotated

import typer

from skill_lens_cli.commands import Evals, Paths


def inspect(
    paths: Paths,
    evals: Evals = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print it as JSON.")] = False,
) -> int:
    """Show each skill's bundle, cases and shipped checks, with every default filled in."""
    from skill_lens_cli.inspection import show_inspection

    return show_inspection(paths, evals, as_json=as_json)

"""`skill-lens list`: its flags."""

from typing import Annotated

import typer

from skill_lens_cli.commands import Evals, Paths


def list_skills(
    paths: Paths,
    evals: Evals = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Fail on departures from the Agent Skills spec.")
    ] = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print every skill, case, notice and error as JSON.")
    ] = False,
) -> int:
    """Check every skill and eval file, and list the skills. Runs nothing."""
    from skill_lens_cli.listing import show_listing

    return show_listing(paths, evals, strict=strict, as_json=as_json)

"""`skill-lens pr`. It has the flags of `run`, apart from those that choose what to compare."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from skill_lens_cli.commands.run import given_flags, with_flags_of_run

_NOT_FROM_RUN = ("baseline", "baseline_model", "changed_since", "tasks", "tasks_file")


@with_flags_of_run(lambda name: name not in _NOT_FROM_RUN)
def pr(
    context: typer.Context,
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="PATH", readable=False, help="The skills. Default: the whole repository."
        ),
    ] = None,
    baseline_ref: Annotated[
        str | None,
        typer.Option(
            "--base",
            metavar="REF",
            help="Compare with the merge base of REF and HEAD. Default: the pull request's base, "
            "or else the default branch.",
        ),
    ] = None,
    **flags: Any,
) -> int:
    """Gate a pull request: run what it can affect, and fail if it breaks anything.

    Uncommitted edits count. Exits as `run` does.
    """
    from skill_lens_cli.gating import run_and_report
    from skill_lens_cli.rerun import Rerun

    given = given_flags(context) | {"pr": True}
    rerun = Rerun(context, given)
    if "paths" not in given:
        given["paths"] = [_repository_root()]
    return run_and_report(given, rerun)


def _repository_root() -> Path:
    """As a relative path, which means the same in a shard's checkout and in the merge's."""
    from skill_lens_core import UserError
    from skill_lens_core.provisional import repository_root

    root = repository_root(Path.cwd())
    if root is None:
        raise UserError("`pr` compares with a commit, and this directory is in no git repository")
    return Path(os.path.relpath(root))

"""`skill-lens merge`. Its flags are those of `run` that the shards do not settle."""

import inspect
from pathlib import Path
from typing import Annotated, Any

import typer

from skill_lens_cli.commands import is_report_flag
from skill_lens_cli.commands.run import given_flags, run

_FLAGS_FROM_RUN = (
    "allow_scripts",
    "base_url",
    "blame",
    "cluster",
    "concurrency",
    "config",
    "fresh",
    "full_output",
    "max_age",
    "product_sandbox",
    "store",
)


def merge(
    context: typer.Context,
    shards: Annotated[
        list[Path],
        typer.Argument(metavar="SHARD", readable=False, help="Each shard's JSON report."),
    ],
    paths: Annotated[
        list[Path] | None,
        typer.Option(
            "--path", metavar="PATH", readable=False, help="The skills, if they lie elsewhere here."
        ),
    ] = None,
    **flags: Any,
) -> int:
    """Join the shards of a run into its reports, and gate on the whole. Exits as `run` does."""
    from skill_lens_cli.gating import merge_and_report

    return merge_and_report(given_flags(context), context)


def _signature_with_flags_from_run() -> inspect.Signature:
    own = inspect.signature(merge).parameters
    parameters = [parameter for name, parameter in own.items() if name != "flags"]
    for name, parameter in inspect.signature(run).parameters.items():
        if name in _FLAGS_FROM_RUN or is_report_flag(name):
            parameters.append(parameter)
    return inspect.Signature(parameters)


# Typer makes a command's flags from these two.
merge.__signature__ = _signature_with_flags_from_run()  # type: ignore[attr-defined]
merge.__annotations__ = run.__annotations__ | merge.__annotations__

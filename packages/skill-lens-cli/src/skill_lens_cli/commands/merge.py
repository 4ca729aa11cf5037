"""`skill-lens merge`. Its flags are those of `run` that the shards do not settle."""

import inspect
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from skill_lens_cli.commands.run import given_flags, run

_FROM_RUN = re.compile(
    r"\w+_output|report|markdown_max_chars|config|store|max_age|fresh|concurrency|cluster"
    r"|base_url|allow_scripts|product_sandbox"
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


merge.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
    [
        *(p for p in inspect.signature(merge).parameters.values() if p.kind is not p.VAR_KEYWORD),
        *(p for p in inspect.signature(run).parameters.values() if _FROM_RUN.fullmatch(p.name)),
    ]
)
merge.__annotations__ = run.__annotations__ | merge.__annotations__

"""`skill-lens report` and `skill-lens store`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from skill_lens_core import Settings

StoreOption = Annotated[
    str | None, typer.Option("--store", metavar="DIR", help="The store to read.")
]
ConfigOption = Annotated[Path | None, typer.Option("--config", metavar="FILE", help="As for run.")]


def report(
    run: Annotated[
        int | None,
        typer.Argument(
            metavar="RUN", min=1, max=2**62, help="A run's number; the latest by default."
        ),
    ] = None,
    format: Annotated[
        str, typer.Option("--format", metavar="NAME", help="Any reporter, such as markdown.")
    ] = "console",
    output: Annotated[str, typer.Option("--output", metavar="FILE", help="Write it here.")] = "-",
    full_output: Annotated[
        bool, typer.Option("--full-output", help="Show the whole output of a failure.")
    ] = False,
    store: StoreOption = None,
    config: ConfigOption = None,
) -> int:
    """Render a stored run again, in any format."""
    from skill_lens_cli.report_files import prepare_report_files, write_all
    from skill_lens_core import Problems, stored_report

    settings = settings_with(config, store=store)
    stored = stored_report(run, store_of(settings))
    problems = Problems()
    files = prepare_report_files({"paths": [], "report": [f"{format}={output}"]}, problems)
    problems.raise_any()
    return 0 if write_all(stored, files, full_output) else 2


def store(
    prune: Annotated[
        bool, typer.Option("--prune", help="Remove what is older than max_age.")
    ] = False,
    max_age: Annotated[
        str | None,
        typer.Option("--max-age", metavar="AGE", help="For --prune; 0s leaves only the history."),
    ] = None,
    store: StoreOption = None,
    config: ConfigOption = None,
) -> int:
    """Show the store's size and its runs, or prune it."""
    import time

    from skill_lens_cli.messages import tell
    from skill_lens_core.provisional import count, one_line, retention_rule, summarise_store

    settings = settings_with(config, store=store, max_age=max_age)
    directory = store_of(settings)
    prune_before = time.time() - settings.max_age if prune else None
    summary = summarise_store(directory, prune_before=prune_before)
    held = ", ".join(f"{rows:,} {table}" for table, rows in summary.rows_by_table.items())
    print(one_line(f"{directory}: {summary.size_bytes / 1e6:,.1f} MB; {held}"))
    if sizes := summary.environment_sizes:
        print(f"{count(len(sizes), 'kept environment')}: {sum(sizes) / 1e6:,.1f} MB")
    if sizes := summary.image_sizes:
        print(f"{count(len(sizes), 'unpacked image')}: {sum(sizes) / 1e6:,.1f} MB")
    if prune:
        print(f"Removed {count(summary.pruned_reports, 'report')}; the history is as it was.")
    print(f"{count(summary.reports, 'report')}: {retention_rule()}")
    for run in summary.runs:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(run.created))
        print(one_line(f"run {run.id}  {when}  {run.summary}"))
    tell("note", summary.notices)
    return 0


def settings_with(config: Path | None, **flags: str | float | None) -> "Settings":
    from skill_lens_core import load_settings

    given = {key: value for key, value in flags.items() if value is not None}
    return load_settings(config, **given)


def store_of(settings: "Settings") -> Path:
    import asyncio

    from skill_lens_core import UserError
    from skill_lens_core.provisional import tracked_store_problem

    if settings.store_directory is None:
        raise UserError("the store is turned off; pass --store DIR")
    if problem := asyncio.run(tracked_store_problem(settings.store_directory)):
        raise UserError(problem)
    return settings.store_directory

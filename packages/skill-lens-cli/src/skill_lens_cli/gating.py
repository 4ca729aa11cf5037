"""From the flags of `run` to its reports and exit code."""

import sys
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import typer

from skill_lens_cli import garbage_collection
from skill_lens_cli.annotations import annotate_failures
from skill_lens_cli.benchmark_output import benchmark_directory, write_benchmark
from skill_lens_cli.display import display_on
from skill_lens_cli.report_files import ReportFile, prepare_report_files, write_all
from skill_lens_cli.rerun import Rerun
from skill_lens_core import (
    Problem,
    Problems,
    Progress,
    RunReport,
    Settings,
    Shelf,
    UserError,
    load_settings,
    load_suites,
    merge_shards,
    run_evals,
)
from skill_lens_core.provisional import is_builtin_reporter, load_installed, read_shards, read_text


def run_and_report(flags: dict[str, Any], rerun: Rerun) -> int:
    """Run the evals and return the exit code. `flags` holds only what the command line gave."""
    if flags.get("watch"):
        return _watch(flags, rerun)
    return _run_once(partial(run_evals, flags["paths"]), flags, rerun)


def _run_once(run: Callable[..., RunReport], flags: dict[str, Any], rerun: Rerun) -> int:
    problems = Problems()
    files = prepare_report_files(flags, problems)
    return _run_with_reports(run, flags, files, rerun, problems)


def _watch(flags: dict[str, Any], rerun: Rerun) -> int:
    # Imported late, since watchfiles is slow to import.
    from skill_lens_cli.watch.loop import Watch, conflicts_with_watching

    problems = Problems(conflicts_with_watching(flags))
    problems.raise_any()
    files = prepare_report_files(flags, problems)
    problems.raise_any()
    return Watch(
        flags["paths"],
        read_settings=lambda: _settings(flags, files, Problems()),
        run_once=partial(_run_once, flags=flags, rerun=rerun),
    ).run()


def merge_and_report(flags: dict[str, Any], context: typer.Context) -> int:
    """Merge the shards, and return the exit code of the whole run."""
    problems = Problems()
    files = prepare_report_files(flags, problems)
    with problems.collect():
        parts = read_shards(flags["shards"])
    problems.raise_any()
    shard = parts[0].shard
    flags = {"paths": list(map(Path, shard.paths)), **flags}
    if shard.flags.get("route"):
        flags["route"] = True
    if "accept" in flags:
        flags["accept"] = [*shard.flags.get("accept", ()), *flags["accept"]]
    rerun = _rerun_of_the_whole_run(shard.flags | flags, context)
    merge = partial(merge_shards, parts, paths=flags["paths"])
    return _run_with_reports(merge, flags, files, rerun, problems)


def _rerun_of_the_whole_run(flags: dict[str, Any], context: typer.Context) -> Rerun:
    """Rerun commands that name the shards' command, and not `merge`."""
    name = next((name for name in ("pr", "route") if flags.get(name)), "run")
    commands = context.find_root().command.commands  # type: ignore[attr-defined]
    given = {flag: value for flag, value in flags.items() if value not in ("", None)}
    return Rerun(typer.Context(commands[name], info_name=name), given)


def _run_with_reports(
    run: Callable[..., RunReport],
    flags: dict[str, Any],
    files: list[ReportFile],
    rerun: Rerun,
    problems: Problems,
) -> int:
    benchmark = benchmark_directory(flags, problems)
    settings = _settings(flags, files, problems)
    # A report on stdout has it to itself, so that it can be piped.
    console = sys.stderr if any(file.stream is sys.stdout for file in files) else sys.stdout
    display = display_on(console, settings, rerun)
    everywhere = [*files, ReportFile("console", Path("-"), console, render=display.ending)]

    def start(progress: Progress) -> None:
        garbage_collection.start_running()
        display.start(progress)

    def finish(report: RunReport) -> bool:
        """Write every report, and return whether all were written."""
        display.close()
        annotate_failures(report)
        written = write_all(report, everywhere, settings.full_output)
        if benchmark is not None and not write_benchmark(report, benchmark):
            return False
        return written

    # Another package's reporter is promised plain data, so it gets no shelved outcomes.
    can_shelve = all(is_builtin_reporter(file.format) for file in files)
    with closing(display):
        report = run(
            settings,
            on_plan=display.plan,
            on_start=start,
            on_outcome=display.add,
            on_interrupt=finish,
            shelf=Shelf() if can_shelve else None,
        )
    if settings.dry_run:
        return 0
    written = finish(report)
    if report.gate.exit_code:
        return report.gate.exit_code
    return 0 if written else 2


def _settings(flags: dict[str, Any], files: list[ReportFile], problems: Problems) -> Settings:
    overrides = {name: value for name, value in flags.items() if name in Settings.model_fields}
    report_paths = [file.path for file in files if file.stream is None]
    with problems.collect():
        if "tasks_file" in flags:
            overrides["tasks"] = [*flags.get("tasks", ()), *_tasks_in(Path(flags["tasks_file"]))]
    with problems.collect():
        settings = load_settings(flags.get("config"), report_paths=report_paths, **overrides)
    if problems:
        _add_other_mistakes(flags, problems)
    problems.raise_any()
    return settings


def _tasks_in(file: Path) -> list[str]:
    lines = [line.strip() for line in read_text(file).split("\n")]
    tasks = [line for line in lines if line]
    if not tasks:
        raise UserError(Problem("holds no task; write one on each line", file))
    return tasks


def _add_other_mistakes(flags: dict[str, Any], problems: Problems) -> None:
    """Add the mistakes that can be found without valid settings, so that all show at once."""
    for runner in flags.get("default_runner", ()):
        with problems.collect():
            load_installed("runner", runner.partition("@")[0])
    problems.extend(load_suites(flags["paths"], evals=flags.get("evals")).problems)

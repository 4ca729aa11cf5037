"""From the flags of `run` to its reports and exit code."""

import sys
from pathlib import Path
from typing import Any

from skill_lens_cli.messages import tell
from skill_lens_cli.report_files import ReportFile, prepare_report_files
from skill_lens_core import load_settings, load_suites, plugins, run_evals
from skill_lens_core.errors import Problem, Problems, UserError
from skill_lens_core.loading.text import read_text
from skill_lens_core.models.report import RunReport
from skill_lens_core.models.settings import Settings
from skill_lens_core.reporters import render_report
from skill_lens_core.reporters.escaping import terminal_safe


def run_and_report(flags: dict[str, Any]) -> int:
    """`flags` holds only what the command line gave."""
    problems = Problems()
    files = prepare_report_files(flags, problems)
    settings = _settings(flags, files, problems)
    # A report on stdout has it to itself, so that it can be piped.
    console = sys.stderr if any(file.stream is sys.stdout for file in files) else sys.stdout

    report = run_evals(
        flags["paths"], settings, on_plan=lambda plan: print(terminal_safe(plan), file=console)
    )
    failures = _write_all(report, [*files, ReportFile("console", Path("-"), console)], settings)
    tell("error", failures)
    return report.gate.exit_code or (2 if failures else 0)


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
    if tasks := [line.strip() for line in read_text(file).split("\n") if line.strip()]:
        return tasks
    raise UserError(Problem("holds no task; write one on each line", file))


def _add_other_mistakes(flags: dict[str, Any], problems: Problems) -> None:
    """Those that can be found without valid settings, so that all of them show at once."""
    for runner in flags.get("default_runner", ()):
        with problems.collect():
            plugins.load("runner", runner)
    problems.extend(load_suites(flags["paths"], evals=flags.get("evals")).problems)


def _write_all(report: RunReport, files: list[ReportFile], settings: Settings) -> list[str]:
    """The run is paid for, so one report's failure costs neither the others nor the verdict."""
    failures = []
    for file in files:
        try:
            file.write(
                render_report(
                    report, file.format, full_output=settings.full_output, max_chars=file.max_chars
                )
            )
        except (Exception, SystemExit) as error:
            reason = error.strerror if isinstance(error, OSError) else repr(error)
            failures.append(f"{file.path}: the {file.format} report was not written: {reason}")
    return failures

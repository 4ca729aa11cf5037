"""Prepare and write report files. An old report is removed before the run; no other file is."""

import asyncio
import glob
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from skill_lens_cli.messages import tell
from skill_lens_core import Problem, Problems, RunReport, UserError
from skill_lens_core.plugin import ReportOptions
from skill_lens_core.provisional import (
    is_builtin_reporter,
    is_empty_or_a_report,
    load_installed,
    render_in_pieces,
    tracks_any,
)

# Any YAML file may be a tool library.
_INPUT_NAME = re.compile(
    r"/(skill\.md|skill-lens\.toml|evals\.json|evals/[^/]*\.json|store\.sqlite3)$|\.ya?ml$", re.I
)


@dataclass(frozen=True, slots=True)
class ReportFile:
    """One report that was asked for, and where it goes."""

    format: str
    path: Path
    stream: TextIO | None = None
    """Set when the path names stdout or stderr, which reopening would truncate."""
    max_chars: int | None = None
    render: Callable[[RunReport], str] | None = None
    """Takes the place of the format's reporter."""

    @property
    def is_appended(self) -> bool:
        """Whether it is GitHub's step summary, which all the commands of a step add to."""
        summary = os.environ.get("GITHUB_STEP_SUMMARY")
        return bool(summary) and os.path.realpath(self.path) == os.path.realpath(str(summary))

    def pieces(self, report: RunReport, full_output: bool) -> Iterable[str]:
        if self.render:
            return [self.render(report)]
        return render_in_pieces(report, self.format, ReportOptions(full_output, self.max_chars))

    def write(self, pieces: Iterable[str]) -> None:
        if self.stream:
            self.stream.writelines(pieces)
            self.stream.flush()
        else:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("ab" if self.is_appended else "wb") as file:
                file.writelines(piece.encode() for piece in pieces)


def prepare_report_files(flags: dict[str, Any], problems: Problems) -> list[ReportFile]:
    """The reports asked for, each with its place cleared. Mistakes join `problems`."""
    requests = list(_requests(flags, problems))
    max_chars = _max_chars(flags, {format for format, _ in requests}, problems)
    inputs = [
        *flags.get("paths", ()),
        *flags.get("shards", ()),
        *(flags[name] for name in ("config", "evals", "tasks_file") if name in flags),
    ]
    files: dict[object, ReportFile] = {}
    for format, path in requests:
        file = ReportFile(format, path, _stream(path), max_chars if format == "markdown" else None)
        with problems.collect():
            load_installed("reporter", format)
            destination = file.stream or os.path.realpath(path)
            if destination in files:
                raise UserError(Problem("is named for two reports; give each its own file", path))
            files[destination] = file
            if file.stream is None and not file.is_appended:
                _refuse_user_data(file, inputs, is_recognisable=is_builtin_reporter(format))
                if not flags.get("dry_run"):
                    _remove(path)
    return list(files.values())


def _requests(flags: dict[str, Any], problems: Problems) -> Iterator[tuple[str, Path]]:
    for format in ("json", "junit", "markdown", "html", "lcov"):
        if path := flags.get(f"{format}_output"):
            yield format, Path(path)
        elif path is not None:
            problems.append(Problem(f"--{format}-output needs a file name"))
    for request in flags.get("report", ()):
        format, _, path = request.partition("=")
        if format and path:
            yield format, Path(path)
        else:
            problems.append(Problem(f"--report {request!r} must be NAME=FILE, as in json=out.json"))


def _max_chars(flags: dict[str, Any], formats: set[str], problems: Problems) -> int | None:
    limit: int | None = flags.get("markdown_max_chars")
    if limit is not None and "markdown" not in formats:
        problems.append(Problem("--markdown-max-chars needs --markdown-output"))
    if limit is not None and not (isinstance(limit, int) and limit >= 1):
        problems.append(Problem(f"--markdown-max-chars must be 1 or more, not {limit!r}"))
    return limit


def _stream(path: Path) -> TextIO | None:
    """The standard stream that `path` names, or that is already writing to that file."""
    if str(path) in ("-", "/dev/stdout"):
        return sys.stdout
    if str(path) == os.devnull:
        return None
    # Both streams may be the same terminal, and then the name decides.
    streams = (sys.stderr, sys.stdout) if "stderr" in path.name else (sys.stdout, sys.stderr)
    for stream in streams:
        with suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(stream.fileno())):
                return stream
    return None


def _refuse_user_data(file: ReportFile, inputs: list[Path], *, is_recognisable: bool) -> None:
    """`is_recognisable` says whether an earlier report in this format is known by its content."""
    real = os.path.realpath(file.path)
    spellings = (Path(real).as_posix(), file.path.absolute().as_posix())
    input_files = {os.path.realpath(path) for path in inputs if os.path.isfile(path)}
    if real in input_files or any(map(_INPUT_NAME.search, spellings)):
        raise UserError(Problem("is an input of skill-lens; write the report elsewhere", file.path))
    if not os.path.isfile(real) or is_empty_or_a_report(real):
        return
    directory, name = os.path.split(real)
    if is_recognisable:
        reason = "exists and is not an earlier report"
    elif asyncio.run(tracks_any(Path(directory), glob.escape(name))):
        reason = "is tracked by git, so it may not be an earlier report"
    else:
        return
    raise UserError(Problem(f"{reason}; remove it, or write the report elsewhere", file.path))


def _remove(path: Path) -> None:
    """Remove or empty an old report. A failure shows later, when the new one is written."""
    if os.path.isfile(path) and not os.path.islink(path):
        with suppress(OSError):
            path.unlink()
    # A link stays a link, and a file in a read-only directory can only be emptied.
    if os.path.isfile(path):
        with suppress(OSError):
            os.truncate(path, 0)


def write_document(text: str, output: str, inputs: list[Path]) -> None:
    """Write text that is no run's report to a file or a stream, but never over other data."""
    if not output:
        raise UserError("--output needs a file name")
    file = ReportFile("document", Path(output), _stream(Path(output)))
    if file.stream is None and not file.is_appended:
        _refuse_user_data(file, inputs, is_recognisable=True)
    file.write([text])


def write_all(report: RunReport, files: list[ReportFile], full_output: bool) -> bool:
    """Write each report, even after another has failed, and return whether all were written."""
    failures = []
    for file in files:
        try:
            file.write(file.pieces(report, full_output))
        except (Exception, SystemExit) as error:
            reason = error.strerror if isinstance(error, OSError) else repr(error)
            failures.append(f"{file.path}: the {file.format} report was not written: {reason}")
    tell("error", failures)
    return not failures

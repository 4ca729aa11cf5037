"""Reporters turn a report into text. None of them writes a file or keeps any state."""

from collections.abc import Iterable
from importlib import import_module
from typing import TYPE_CHECKING

from skill_lens_core.entry_points import load_installed
from skill_lens_core.plugin.report_options import ReportOptions

if TYPE_CHECKING:
    from skill_lens_core.models.report import RunReport


def render_report(
    report: "RunReport",
    format: str = "console",
    *,
    full_output: bool = False,
    max_chars: int | None = None,
) -> str:
    """The report as `console`, `json`, `junit`, `markdown` or any installed reporter writes it."""
    text: str = load_installed("reporter", format)(report, ReportOptions(full_output, max_chars))
    return text


def render_in_pieces(report: "RunReport", format: str, options: ReportOptions) -> Iterable[str]:
    """The report's text, piece by piece where it may be too large to hold at once."""
    if format in ("json", "html"):
        pieces: Iterable[str] = import_module(f"{__name__}.{format}").pieces(report)
        return pieces
    return [load_installed("reporter", format)(report, options)]


def is_builtin_reporter(format: str) -> bool:
    """Whether the reporter is one of core's, which can encode outcomes that are on a `Shelf`."""
    module: str = getattr(load_installed("reporter", format), "__module__", "")
    return module.startswith(f"{__name__}.")

"""The display for a terminal: a line of progress, failures as they happen, and a short ending."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TextIO

from rich.console import Console
from rich.live import Live
from rich.text import Text

from skill_lens_cli.display.plain import PlainDisplay
from skill_lens_cli.rerun import Rerun
from skill_lens_core import Outcome, RunReport, Settings
from skill_lens_core.provisional import (
    CANDIDATE,
    brief_failures,
    count,
    describe_failure,
    failing_rows,
    render_in_pieces,
)

FAILURES_STREAMED = 20
FAILURES_AT_THE_END = 5
_BAR_CELLS = 20
# Each pattern is tied to the start of a line, where no text from a user or a model stands.
_STYLES = {
    r"(?m)^(\[FAIL\]|Gate FAILED[.:])": "bold red",
    r"(?m)^(\[ERROR\]|\*\*\* .*)": "bold yellow",
    r"(?m)^Gate passed.*": "bold green",
    r"(?m)^To fix.*": "bold",
    r"(?m)(?<=^    rerun: ).*": "cyan",
}


class LiveDisplay(PlainDisplay):
    def __init__(self, stream: TextIO, settings: Settings, rerun: Rerun) -> None:
        super().__init__(stream, settings, rerun)
        self._console = Console(file=stream, force_terminal=True)
        self._streamed: set[tuple[str, str, str]] = set()

    def add(self, outcome: Outcome) -> None:
        super().add(outcome)
        failed = outcome.status != "passed" and outcome.arm == CANDIDATE
        if failed and not self._settings.route and len(self._streamed) <= FAILURES_STREAMED:
            self._stream_failure(outcome)

    def close(self) -> None:
        # A terminal that has hung up must not cost the run its report files.
        with suppress(OSError):
            super().close()

    def ending(self, report: RunReport) -> str:
        text = "".join(render_in_pieces(report, "console", replace(self._options, compact=True)))
        opening, _, rest = text.partition("\n\n")
        with self._console.capture() as captured:
            self._print("\n".join(["", opening, "", *self._to_fix(report), rest]))
        return captured.get()

    def _show_progress(self) -> None:
        live = Live(
            console=self._console,
            get_renderable=self._progress_line,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._running.enter_context(live).refresh()

    def _progress_line(self) -> Text:
        counts = self._counts
        words = str(counts)
        line = Text(no_wrap=True, overflow="ellipsis")
        cells = min(_BAR_CELLS, self._console.width - len(words) - 2)
        if cells >= _BAR_CELLS // 4:
            filled = cells * counts.done // max(counts.total, 1)
            line.append("━" * filled, "cyan").append("─" * (cells - filled) + " ", "dim")
        line.append(words)
        for status, style in (("passed", "green"), ("failed", "red"), ("errored", "yellow")):
            line.highlight_regex(rf"[\d,]+ {status}", style)
        return line

    def _stream_failure(self, outcome: Outcome) -> None:
        """Show a failure as it happens, once for a case however often it is repeated."""
        case = (outcome.skill_name, outcome.case_name, outcome.runner)
        if case in self._streamed or self._counts.past_the_plan:
            return
        self._streamed.add(case)
        text = describe_failure(outcome, self._options)
        if len(self._streamed) > FAILURES_STREAMED:
            text = "… further failures are only counted\n"
        with suppress(OSError):
            self._print(text)

    def _to_fix(self, report: RunReport) -> Iterator[str]:
        if self._settings.route or self._settings.coverage:
            return
        rows = failing_rows(report)
        if not rows:
            return
        yield f"To fix ({len(rows):,}):"
        yield from brief_failures(rows[:FAILURES_AT_THE_END], self._options)
        hidden = len(rows) - FAILURES_AT_THE_END
        if hidden > 0:
            stored = self._settings.store_directory
            how = self._rerun.report() if stored else "pipe this command into a pager"
            yield f"… and {count(hidden, 'more case')}. To see them all: {how}"
        yield ""

    def _print(self, safe: str) -> None:
        # `Text` reads no markup, and the terminal does the wrapping, so a command copies whole.
        text = Text(safe)
        for pattern, style in _STYLES.items():
            text.highlight_regex(pattern, style)
        self._console.print(text, soft_wrap=True, end="")

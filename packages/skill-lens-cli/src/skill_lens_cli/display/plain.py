"""The display for a pipe or a CI log: progress lines on stderr, then the whole console report."""

import sys
import threading
from contextlib import ExitStack
from typing import TextIO

from skill_lens_cli.display.counts import ProgressCounts
from skill_lens_cli.rerun import Rerun
from skill_lens_core import Outcome, Progress, RunReport, Settings
from skill_lens_core.plugin import ReportOptions
from skill_lens_core.provisional import render_in_pieces, terminal_safe

FIRST_LINE_SECONDS = 10.0
LINE_SECONDS = 30.0


class PlainDisplay:
    _counts: ProgressCounts

    def __init__(self, stream: TextIO, settings: Settings, rerun: Rerun) -> None:
        self._stream = stream
        self._settings = settings
        self._rerun = rerun
        self._options = ReportOptions(full_output=settings.full_output, rerun=rerun.case)
        self._running = ExitStack()

    def plan(self, text: str) -> None:
        print(terminal_safe(text), file=self._stream, flush=True)

    def start(self, progress: Progress) -> None:
        self._counts = ProgressCounts(progress)
        self._show_progress()

    def add(self, outcome: Outcome) -> None:
        self._counts.add(outcome)

    def close(self) -> None:
        self._running.close()

    def ending(self, report: RunReport) -> str:
        return "".join(render_in_pieces(report, "console", self._options))

    def _show_progress(self) -> None:
        finished = threading.Event()

        def print_progress() -> None:
            seconds = FIRST_LINE_SECONDS
            while not finished.wait(seconds):
                print(f"progress: {self._counts}", file=sys.stderr)
                seconds = LINE_SECONDS

        thread = threading.Thread(target=print_progress, daemon=True)
        thread.start()
        self._running.callback(thread.join)
        self._running.callback(finished.set)

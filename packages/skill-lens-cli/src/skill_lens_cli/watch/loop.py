"""Run once, and then again for each edit that affects a case."""

import os
import sys
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from skill_lens_cli import garbage_collection
from skill_lens_cli.messages import tell
from skill_lens_cli.watch.ceiling import WatchCeiling
from skill_lens_cli.watch.saves import Saves, directories_to_watch, stamps_of
from skill_lens_core import Problem, Progress, RunReport, Settings, UserError, run_evals
from skill_lens_core.provisional import (
    CANDIDATE,
    CONFIG_NAME,
    case_id,
    count,
    one_line,
    snapshot_suites,
    store_files,
)

_CONFLICTS = {
    "pr": "`pr` gates a whole change; to compare as you edit, use `run --watch --baseline-ref REF`",
    "shard": "--shard runs its part once, for a merge",
    "dry_run": "--dry-run runs nothing",
    "benchmark_output": "--benchmark-output would add an iteration for every edit",
}
_FILES_NAMED = 3

Play = Callable[..., RunReport]


def conflicts_with_watching(flags: dict[str, Any]) -> list[Problem]:
    return [Problem(f"--watch: {why}") for flag, why in _CONFLICTS.items() if flags.get(flag)]


class Watch:
    """The state of one `--watch`. `run_once` wraps a play in the display and the reports."""

    def __init__(
        self,
        paths: list[Path],
        read_settings: Callable[[], Settings],
        run_once: Callable[[Play], object],
    ) -> None:
        self._paths, self._read_settings, self._run_once = paths, read_settings, run_once
        self._settings = read_settings()
        self._ceiling = WatchCeiling()
        self._files: set[str] = set()
        self._stamps: dict[str, object] = {}
        self._tried: dict[str, str] = {}
        """The digests of the cases when a run was last started."""
        self._answered: dict[str, str] = {}
        """The digest that each case had when it last got its verdict."""
        self._failing: set[str] = set()
        self._is_invalid = False
        self._mistakes = ""
        """Those that were last shown, until they are mended."""

    def run(self) -> int:
        """Returns only when the ceiling is reached. A mistake in the first run is raised."""
        step = self._first_run
        while True:
            # The watcher starts before the files are read, so no save falls between the two.
            with closing(Saves(self._directories(), self._own_files())) as saves:
                step()
                if why := self._ceiling.why_to_stop():
                    _say(f"The watch has stopped, as {why}.")
                    return 1
                # A directory that has only now become known may have had a save already.
                if self._directories() <= saves.directories:
                    saves.wait()
            step = self._look_again

    def _directories(self) -> set[str]:
        roots = [*self._paths, *filter(None, [self._settings.evals])]
        # The working directory is where a new config file would most likely appear.
        return directories_to_watch(roots, [*self._files, os.path.abspath(CONFIG_NAME)])

    def _own_files(self) -> list[Path]:
        own = list(self._settings.report_paths)
        if store := self._settings.store_directory:
            own += store_files(store)
        return own

    def _first_run(self) -> None:
        self._tried = self._read_digests()
        self._stamps = stamps_of(self._files)
        # Under --failed, the cases that it leaves out wait for an edit.
        self._answered = dict(self._tried)
        self._run_cases({})
        self._say_the_state()

    def _look_again(self) -> None:
        """Answer any edit. A mistake is shown once, and the watch goes on."""
        was_invalid, self._is_invalid = self._is_invalid, True
        try:
            digests = self._read_digests()
            self._is_invalid = False
            self._answer(digests, was_invalid)
        except UserError as error:
            if str(error) != self._mistakes:
                self._mistakes = str(error)
                tell("error", error.problems)
                _say("Waiting for that to be mended. Ctrl-C stops.")

    def _answer(self, digests: dict[str, str], was_invalid: bool) -> None:
        before, self._stamps = self._stamps, stamps_of(self._files)
        saved = {file for file, _ in before.items() ^ self._stamps.items()}
        is_news = was_invalid or saved or digests != self._tried
        self._tried = digests
        if not is_news or self._ceiling.why_to_stop():
            return
        self._mistakes = ""
        affected = [name for name, now in digests.items() if self._answered.get(name) != now]
        work = count(len(affected), "case") if affected else "no case"
        _say(f"{_names_of(saved)} changed: {work} to run.")
        if affected:
            only = {} if len(affected) == len(digests) else {"only": affected}
            self._run_cases({"failed": False, **only})
        self._say_the_state()

    def _read_digests(self) -> dict[str, str]:
        """Read the config and the suites again. Raises UserError."""
        self._settings = self._read_settings()
        self._ceiling.limit = self._settings.max_spend_usd
        snapshot = snapshot_suites(self._paths, self._settings)
        # A suite with a mistake does not name its files, and the mending may be in one of them.
        self._files = snapshot.files | (self._files if snapshot.problems else set())
        if snapshot.problems:
            raise UserError(*snapshot.problems)
        return snapshot.digests

    def _run_cases(self, overrides: dict[str, Any]) -> None:
        def play(
            settings: Settings, on_start: Callable[[Progress], object], **rest: Any
        ) -> RunReport:
            def note_the_spend(progress: Progress) -> None:
                self._ceiling.add(progress.spend)
                on_start(progress)

            if self._ceiling.left is not None:
                rest["max_spend_usd"] = self._ceiling.left
            report = run_evals(self._paths, settings, on_start=note_the_spend, **overrides, **rest)
            self._note_verdicts(report)
            return report

        self._run_once(play)
        garbage_collection.collect_everything()

    def _note_verdicts(self, report: RunReport) -> None:
        ran, failing, errored = set(), set(), set()
        for outcome in report.outcomes:
            if outcome.arm == CANDIDATE:
                ran.add(name := case_id(outcome.skill_name, outcome.case_name))
                if outcome.status != "passed":
                    failing.add(name)
                if outcome.status == "errored" and not outcome.was_blocked:
                    errored.add(name)
        self._failing = (self._failing - ran) | failing
        self._answered |= {name: self._tried[name] for name in ran & self._tried.keys()}
        # An error may have been the provider's, so the next save tries that case again.
        for name in errored:
            self._answered.pop(name, None)

    def _say_the_state(self) -> None:
        if self._ceiling.why_to_stop():
            return
        failing = len(self._failing & self._tried.keys())
        cases = count(len(self._tried), "case")
        _say(f"Watching {cases}, {failing:,} failing; {self._ceiling}. Ctrl-C stops.")


def _names_of(files: set[str]) -> str:
    names = sorted({os.path.relpath(os.path.realpath(file)) for file in files})
    if len(names) > _FILES_NAMED:
        return count(len(names), "file")
    return ", ".join(names) or "The files"


def _say(text: str) -> None:
    print(f"\n{one_line(text)}", file=sys.stderr, flush=True)

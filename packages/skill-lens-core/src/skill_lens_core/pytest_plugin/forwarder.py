"""Report each case to pytest as soon as its runs have finished."""

import pytest

from skill_lens_core.models.report import RunReport
from skill_lens_core.models.results import CANDIDATE, ItemId, Outcome
from skill_lens_core.models.settings import Settings
from skill_lens_core.planning.case_ids import case_id
from skill_lens_core.planning.targets import for_each_model
from skill_lens_core.plugin.report_options import ReportOptions
from skill_lens_core.pytest_plugin.nodes import CaseItem
from skill_lens_core.reporters.rows import candidates


class StopRequested(Exception):
    """pytest wants to stop.

    Its own `Interrupted` is a `KeyboardInterrupt`, which would tear the event loop down.
    """


class OutcomeForwarder:
    """Gathers each test's outcomes, and has pytest report the test once they are complete."""

    def __init__(self, session: pytest.Session, items: list[CaseItem], settings: Settings) -> None:
        self._session, self._settings = session, settings
        self._waiting = {item.case_id: item for item in items}
        targets = for_each_model(settings.default_runner or (), settings)
        self._runs_per_case = settings.repeat * len(targets)
        self._is_stepwise = session.config.getoption("stepwise", False)

    def add(self, outcome: Outcome) -> None:
        """Take one outcome. Raises once pytest wants to stop, which cancels the requests."""
        is_planned = outcome.repeat_index < self._settings.repeat
        if outcome.arm != CANDIDATE or not is_planned:
            return
        item = self._waiting_item(outcome)
        if item is None:
            return
        item.outcomes[outcome.runner, outcome.repeat_index] = outcome
        if self._is_stepwise:
            self._report_in_order()
        elif len(item.outcomes) == self._runs_per_case and self._is_final(item):
            self._report(item)

    def finish(self, report: RunReport) -> None:
        """Report every test that is still waiting, from the run's final outcomes."""
        for outcome in candidates(report):
            if item := self._waiting_item(outcome):
                item.outcomes[outcome.runner, outcome.repeat_index] = outcome
        for item in list(self._waiting.values()):
            item.unfinished = len(item.outcomes) < self._runs_per_case
            self._report(item)

    def _report_in_order(self) -> None:
        """Report the complete tests at the head of the queue.

        `--stepwise` takes every test above the one that failed to have passed.
        """
        while self._waiting:
            first = next(iter(self._waiting.values()))
            if len(first.outcomes) < self._runs_per_case:
                return
            self._report(first)

    def _waiting_item(self, run: ItemId) -> CaseItem | None:
        return self._waiting.get(case_id(run.skill_name, run.case_name))

    def _is_final(self, item: CaseItem) -> bool:
        """Whether the test can be reported before the run ends.

        A stored result runs again if its model proves to have changed, so it waits for the end.
        Under `-x` a stored failure cannot wait, or everything else would be paid for first.
        """
        outcomes = item.outcomes.values()
        stops_on_failure = self._session.config.getoption("maxfail")
        if stops_on_failure and any(outcome.status != "passed" for outcome in outcomes):
            return True
        return all(outcome.age_seconds is None for outcome in outcomes)

    def _report(self, item: CaseItem) -> None:
        session = self._session
        if not (session.shouldfail or session.shouldstop):
            del self._waiting[item.case_id]
            item.options = ReportOptions(full_output=self._settings.full_output)
            item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
        if session.shouldfail:
            raise session.Failed(session.shouldfail)
        if session.shouldstop:
            raise StopRequested(session.shouldstop)

"""Run the selected cases together, and tell pytest of each as it finishes."""

import pytest

from skill_lens_core.models.report import RunReport
from skill_lens_core.models.results import CANDIDATE, ItemId, Outcome
from skill_lens_core.models.settings import Settings
from skill_lens_core.planning.case_ids import case_id
from skill_lens_core.plugin.report_options import ReportOptions
from skill_lens_core.pytest_plugin.nodes import CaseItem
from skill_lens_core.reporters.rows import candidates


class StopRequested(Exception):
    """pytest's own `Interrupted` is a `KeyboardInterrupt`, which would tear the event loop down."""


class OutcomeForwarder:
    def __init__(self, session: pytest.Session, items: list[CaseItem], settings: Settings) -> None:
        self._session, self._settings = session, settings
        self._waiting = {item.case_id: item for item in items}
        self._runs_of_each = settings.repeat * len(settings.default_runner or ())
        self._is_stepwise = session.config.getoption("stepwise", False)

    def add(self, outcome: Outcome) -> None:
        """Raises once pytest wants to stop, which cancels the requests in flight."""
        planned = outcome.arm == CANDIDATE and outcome.repeat_index < self._settings.repeat
        if planned and (item := self._item(outcome)):
            item.outcomes[outcome.runner, outcome.repeat_index] = outcome
            if self._is_stepwise:
                self._tell_in_order()
            elif len(item.outcomes) == self._runs_of_each and self._is_settled(item):
                self._tell(item)

    def finish(self, report: RunReport) -> None:
        for outcome in candidates(report):
            if item := self._item(outcome):
                item.outcomes[outcome.runner, outcome.repeat_index] = outcome
        for item in list(self._waiting.values()):
            item.unfinished = len(item.outcomes) < self._runs_of_each
            self._tell(item)

    def _tell_in_order(self) -> None:
        """`--stepwise` takes every test above the one that failed to have passed."""
        while (first := next(iter(self._waiting.values()), None)) is not None:
            if len(first.outcomes) < self._runs_of_each:
                return
            self._tell(first)

    def _item(self, run: ItemId) -> CaseItem | None:
        return self._waiting.get(case_id(run.skill_name, run.case_name))

    def _is_settled(self, item: CaseItem) -> bool:
        """A stored result runs again if its model proves to have changed, so it waits for the end.

        Under `-x` a stored failure cannot wait, or everything else would be paid for first.
        """
        outcomes = item.outcomes.values()
        stops = self._session.config.getoption("maxfail")
        if stops and any(outcome.status != "passed" for outcome in outcomes):
            return True
        return all(outcome.age_seconds is None for outcome in outcomes)

    def _tell(self, item: CaseItem) -> None:
        session = self._session
        if not (session.shouldfail or session.shouldstop):
            del self._waiting[item.case_id]
            item.options = ReportOptions(full_output=self._settings.full_output)
            item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
        if session.shouldfail:
            raise session.Failed(session.shouldfail)
        if session.shouldstop:
            raise StopRequested(session.shouldstop)

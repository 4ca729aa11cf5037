"""The hooks that make pytest collect and run eval cases.

With `--skill-lens`, cases are all that pytest collects: a skill's own Python is not imported.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pytest

from skill_lens_core.api import run_evals
from skill_lens_core.errors import Problems, UserError
from skill_lens_core.loading.config import load_settings
from skill_lens_core.models.report import RunReport
from skill_lens_core.models.settings import Settings
from skill_lens_core.plugin.report_options import ReportOptions
from skill_lens_core.pytest_plugin.arguments import paths_in, selected_suites
from skill_lens_core.pytest_plugin.forwarder import OutcomeForwarder, StopRequested
from skill_lens_core.pytest_plugin.nodes import CaseItem, SkillNode
from skill_lens_core.reporters import console
from skill_lens_core.reporters.escaping import terminal_safe


class EvalSession:
    """Replaces pytest's collection and its test loop, so that all the cases run in one batch."""

    _settings: Settings

    def __init__(self, config: pytest.Config, overrides: dict[str, Any]) -> None:
        if config.getoption("dist", "no") != "no":
            raise pytest.UsageError("--skill-lens runs its cases concurrently itself; pass -n 0")
        self._config, self._overrides = config, overrides
        self._report: RunReport | None = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> bool:
        problems = Problems()
        with _as_usage_error():
            with problems.collect():
                self._settings = self._load_settings()
            suites = selected_suites(self._config.args, problems)
            problems.raise_any()
        nodes = (SkillNode.from_parent(session, suite=suite) for suite in suites if suite.cases)
        session.items = [item for node in nodes for item in session.genitems(node)]
        hook = self._config.hook
        hook.pytest_collection_modifyitems(
            session=session, config=self._config, items=session.items
        )
        session.testscollected = len(session.items)
        hook.pytest_collection_finish(session=session)
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        if self._config.getoption("collectonly") or self._config.getoption("setuponly", False):
            return True
        items = []
        for item in session.items:
            if item.get_closest_marker("skip") or not isinstance(item, CaseItem):
                item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
            else:
                items.append(item)
        try:
            if items:
                self._run(session, items)
        except StopRequested as reason:
            raise session.Interrupted(str(reason)) from None
        return True

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """Exit with success only if something ran and the gate passed.

        Some of the gate's reasons belong to no one case, so every test can pass while it fails.
        """
        collect_only = self._config.getoption("collectonly")
        if session.exitstatus != pytest.ExitCode.OK or collect_only:
            return
        if self._report is None:
            session.exitstatus = pytest.ExitCode.NO_TESTS_COLLECTED
        elif not self._report.gate.passed:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._report:
            terminalreporter.section("skill-lens")
            terminalreporter.write(console.render(self._report, ReportOptions(compact=True)))

    def _run(self, session: pytest.Session, items: list[CaseItem]) -> None:
        forwarder = OutcomeForwarder(session, items, self._settings)
        with _as_usage_error():
            self._report = run_evals(
                paths_in(self._config.args),
                self._settings,
                only=[item.case_id for item in items],
                on_plan=self._show_plan,
                on_outcome=forwarder.add,
            )
        forwarder.finish(self._report)

    def _show_plan(self, plan: str) -> None:
        if reporter := self._config.pluginmanager.get_plugin("terminalreporter"):
            reporter.write_line(terminal_safe(plan))

    def _load_settings(self) -> Settings:
        return load_settings(self._config.getoption("--skill-lens-config"), **self._overrides)


@contextmanager
def _as_usage_error() -> Iterator[None]:
    """Raise a UserError as pytest's own usage error, naming the options as pytest has them."""
    try:
        yield
    except UserError as error:
        text = (str(p).replace("--runner", "--skill-lens-runner") for p in error.problems)
        raise pytest.UsageError(*map(terminal_safe, text)) from None

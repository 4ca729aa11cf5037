"""Skills and cases as pytest's nodes. A case runs nothing itself, and only reports outcomes."""

import os
from collections.abc import Iterator
from pathlib import Path

import pytest

from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.results import Outcome
from skill_lens_core.models.skill import Suite
from skill_lens_core.planning.case_ids import case_id, escape_name
from skill_lens_core.plugin.report_options import ReportOptions
from skill_lens_core.reporters.escaping import one_line, terminal_safe
from skill_lens_core.reporters.rows import CaseRow
from skill_lens_core.reporters.to_fix import location


class SkillNode(pytest.Collector):
    """Collects the cases of one skill."""

    def __init__(self, *, suite: Suite, parent: pytest.Session) -> None:
        path = Path(os.path.abspath(suite.skill.directory))
        # The id is the directory, so that it also works as an argument.
        nodeid = one_line(Path(os.path.relpath(path, parent.config.rootpath)).as_posix())
        super().__init__(escape_name(suite.label), parent, path=path, nodeid=nodeid)
        self._suite = suite

    def collect(self) -> Iterator["CaseItem"]:
        for case in self._suite.cases:
            yield CaseItem.from_parent(self, label=self._suite.label, case=case)


class CaseItem(pytest.Item):
    """One test for all the runners and repetitions of a case."""

    def __init__(self, *, label: str, case: EvalCase, parent: SkillNode) -> None:
        name = escape_name(case.name)
        # Given as text, an id that holds `::` or `[` equals the one that `--lf` reads back.
        super().__init__(name, parent, nodeid=f"{parent.nodeid}::{name}")
        self.extra_keyword_matches.update(case.tags)
        self.case_id = case_id(label, case.name)
        self.outcomes: dict[tuple[str, int], Outcome] = {}
        """By runner and repetition."""
        self.unfinished = False
        self.options = ReportOptions()
        self._file = Path(os.path.abspath(case.file or self.path))
        self._line = case.line

    def setup(self) -> None:
        """Report an errored run. pytest calls a failure in this phase an error."""
        if self.unfinished:
            pytest.fail("the spend ceiling stopped it", pytrace=False)
        self._fail_if_any("errored")

    def runtest(self) -> None:
        self._fail_if_any("failed")

    def reportinfo(self) -> tuple[Path, int | None, str]:
        return self._file, (self._line or 1) - 1, self.case_id

    def _fail_if_any(self, status: str) -> None:
        """Fail the test if any run has this status, and explain each runner that did not pass."""
        outcomes = [self.outcomes[key] for key in sorted(self.outcomes)]
        if not any(outcome.status == status for outcome in outcomes):
            return
        runners = dict.fromkeys(run.runner for run in outcomes if run.status != "passed")
        lines = []
        for runner in runners:
            row = CaseRow([run for run in outcomes if run.runner == runner], compared=None)
            lines.append(row.explain(self.options))
            lines.append(f"({runner}){location(outcomes[0])}")
        pytest.fail(terminal_safe("\n".join(lines)), pytrace=False)

"""An experiment adds runs to a plan's own, choosing each batch from the outcomes so far."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from skill_lens_core.environment.scratch import ScratchDirectory
from skill_lens_core.errors import Problem
from skill_lens_core.models.report import RunReport
from skill_lens_core.models.results import Outcome
from skill_lens_core.models.settings import Settings

if TYPE_CHECKING:
    from skill_lens_core.planning.plan import Plan, WorkItem

Quote = Callable[[str, str], Awaitable[str]]
"""Masks a line for a report, given that line and the whole text that it is from."""


class Experiment(ABC):
    """One object serves one run.

    Once the planned runs are done, `execute` calls `next_batch` and `record` in turn until a batch
    is empty. `conclude` then calls `add_findings`. It does so even if no batch was ever asked for,
    as in a shard or after an interrupt.
    """

    shows_its_runs: ClassVar[bool] = True
    """Whether its outcomes go to `on_outcome`, and so to the terminal's progress."""

    def __init__(self, plan: "Plan") -> None:
        self.plan = plan
        self._cleanup = ExitStack()

    @cached_property
    def scratch(self) -> Path:
        """A directory for the versions of skills that it makes. It lasts until `close`."""
        return self._cleanup.enter_context(ScratchDirectory())

    @classmethod
    @abstractmethod
    def may_add_runs(cls, settings: Settings, planned_outcomes: Sequence[Outcome]) -> bool:
        """Whether it could add a run after these outcomes. If none can, a merge needs no key."""

    def problems(self) -> list[Problem]:
        """Mistakes that refuse the run before any spend."""
        return []

    def announcement(self) -> str:
        """A line for the plan that says what it may add, or ""."""
        return ""

    @abstractmethod
    def next_batch(self, planned_outcomes: Sequence[Outcome]) -> Sequence["WorkItem"]:
        """The items to run next, or none when it is finished."""

    @abstractmethod
    def record(self, outcomes: Sequence[Outcome | None]) -> None:
        """Take in the last batch, in its order. None stands for an item that did not finish."""

    def close(self) -> None:
        """Release what it holds, after the last batch, an error or an interrupt."""
        self._cleanup.close()

    async def mask(self, quote: Quote) -> None:
        """Pass what it will quote of a skill through `quote`, before `add_findings`."""
        return

    @abstractmethod
    def add_findings(self, report: RunReport) -> RunReport:
        """The report with what it found. The gate and the headline are then made from that."""


class Advice(Experiment):
    """An experiment that explains what earlier ones found. Nothing in it can change the gate.

    An error ends it and not the run.
    """

    @abstractmethod
    def start(self, earlier: Sequence[Experiment], planned_outcomes: Sequence[Outcome]) -> None:
        """Take in what the earlier experiments found, before the first batch."""

    @abstractmethod
    def fail(self, error: Exception) -> None:
        """Take in the error that ended it."""

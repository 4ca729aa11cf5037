"""A study is the question that a run asks, such as whether tasks succeed or prompts are routed."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from skill_lens_core.errors import Problem
from skill_lens_core.loading.suites import Loaded
from skill_lens_core.models.settings import Settings
from skill_lens_core.models.skill import Suite
from skill_lens_core.planning.early_stop import with_early_stop
from skill_lens_core.planning.experiment import Experiment
from skill_lens_core.planning.participants import Participants
from skill_lens_core.planning.variants import SuiteVersions


@dataclass(frozen=True, slots=True, kw_only=True)
class Study:
    """All that differs between `run`, `route` and `pr`. They are in `experiments/studies.py`."""

    arrange: Callable[[Sequence[Suite], Settings], list[Suite]]
    """The suites to play, from those that were read."""
    check: Callable[[Loaded, Sequence[Suite], Settings], None]
    """Adds the mistakes and notices of the arranged suites, given also those that were read."""
    earlier_versions: Callable[[Sequence[Suite], Loaded, Path], Awaitable[SuiteVersions]]
    """The suites as they were before their last change, in a folder."""
    experiments: Sequence[type[Experiment]]
    conflicts: Callable[[Settings], Iterable[Problem]] = lambda settings: ()
    reads_bodies: bool = True
    """False if only how skills are described can change a result."""
    is_recorded: bool = True
    """False for a step of a larger job, which belongs in neither the reports nor the history."""
    beside: "Study | None" = None
    """A study whose suites are compared too, when a description has changed."""

    def arranged(
        self, suites: Sequence[Suite], settings: Settings, participants: Participants
    ) -> list[Suite]:
        suites = self.arrange(suites, settings)
        # An added evaluator may look at anything, so with one no case ends early.
        if participants.evaluators:
            return suites
        return [with_early_stop(suite, settings.decision_turns) for suite in suites]

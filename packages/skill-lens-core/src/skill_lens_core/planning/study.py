"""A study is the question that a run asks, such as whether tasks succeed or prompts are routed."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from skill_lens_core.errors import Problem
from skill_lens_core.loading.suites import Loaded
from skill_lens_core.models.settings import Settings
from skill_lens_core.models.skill import Suite
from skill_lens_core.planning.experiment import Experiment
from skill_lens_core.planning.variants import SuiteVersions


@dataclass(frozen=True, slots=True, kw_only=True)
class Study:
    """All that differs between `run` and `route`. The studies are in `experiments/studies.py`."""

    earlier_versions: Callable[[Sequence[Suite], Loaded, str, Path], Awaitable[SuiteVersions]]
    """The suites as they were at a ref or, with "", before their last change, in a folder."""
    experiments: Sequence[type[Experiment]]
    arrange: Callable[[Loaded], list[Suite]] = lambda loaded: loaded.suites
    """The suites to play, from those that were read. It may raise UserError."""
    conflicts: Callable[[Settings], Iterable[Problem]] = lambda settings: ()
    affects_every_case: Callable[[Path], bool] = lambda changed_file: False
    """For `changed_since`."""

"""The questions that a run can ask, each with the experiments that it uses."""

from collections.abc import Iterator
from pathlib import Path

from skill_lens_core.errors import Problem
from skill_lens_core.experiments.blame import BlameExperiment
from skill_lens_core.experiments.confirmation import ConfirmationExperiment
from skill_lens_core.experiments.routing import RoutingExperiment
from skill_lens_core.experiments.routing_suites import routing_suites
from skill_lens_core.loading.config import blame_setting
from skill_lens_core.loading.skills import SKILL_FILE
from skill_lens_core.models.settings import Settings
from skill_lens_core.planning.baselines import earlier_versions
from skill_lens_core.planning.earlier_catalogue import earlier_catalogue
from skill_lens_core.planning.study import Study


def _routing_conflicts(settings: Settings) -> Iterator[Problem]:
    if settings.baseline_kind == "none":
        message = "route has nothing to route with no skills; use `previous` or --baseline-ref"
        yield blame_setting(settings, ("baseline",), message)
    if settings.tasks:
        yield blame_setting(settings, ("tasks",), "route plays trigger cases; use `run` for tasks")


def _is_a_deleted_skill(changed_file: Path) -> bool:
    """A deleted skill's prompts go to those that remain."""
    return changed_file.name == SKILL_FILE and not changed_file.exists()


TASKS = Study(
    earlier_versions=earlier_versions, experiments=[ConfirmationExperiment, BlameExperiment]
)
"""Does each skill do its job? This is `skill-lens run`."""

ROUTING = Study(
    arrange=routing_suites,
    conflicts=_routing_conflicts,
    earlier_versions=earlier_catalogue,
    affects_every_case=_is_a_deleted_skill,
    experiments=[RoutingExperiment, ConfirmationExperiment],
)
"""Does each prompt go to the right skill? This is `skill-lens route`."""


def study_for(settings: Settings) -> Study:
    return ROUTING if settings.route else TASKS

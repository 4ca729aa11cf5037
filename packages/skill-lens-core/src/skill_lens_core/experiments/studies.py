"""The questions that a run can ask, each with the experiments that it uses."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from skill_lens_core.errors import Problem
from skill_lens_core.experiments.blame import BlameExperiment
from skill_lens_core.experiments.confirmation import ConfirmationExperiment
from skill_lens_core.experiments.coverage.experiment import CoverageExperiment
from skill_lens_core.experiments.coverage.unguarded_edits import UnguardedEdits
from skill_lens_core.experiments.routing import RoutingExperiment
from skill_lens_core.experiments.routing_suites import check_routing, routing_suites
from skill_lens_core.loading.config import blame_setting
from skill_lens_core.loading.suites import Loaded, ad_hoc
from skill_lens_core.models.settings import Settings
from skill_lens_core.models.skill import Suite
from skill_lens_core.planning.baselines import earlier_versions
from skill_lens_core.planning.case_ids import ROUTING_SUFFIX
from skill_lens_core.planning.earlier_catalogue import earlier_catalogue
from skill_lens_core.planning.study import Study

COMPARISON_KEYS = ("baseline", "baseline_ref", "baseline_model", "min_delta", "accept")


def _routing_conflicts(settings: Settings) -> Iterator[Problem]:
    if settings.baseline_kind == "none":
        message = "route has nothing to route with no skills; use `previous` or --baseline-ref"
        yield blame_setting(settings, ("baseline",), message)
    if settings.tasks:
        yield blame_setting(settings, ("tasks",), "route plays trigger cases; use `run` for tasks")


def _coverage_conflicts(settings: Settings) -> Iterator[Problem]:
    for key in ("route", "pr", "shard", "tasks", "failed"):
        if getattr(settings, key):
            yield blame_setting(settings, (key,), "cannot be used with coverage")


def _task_suites(suites: Sequence[Suite], settings: Settings) -> list[Suite]:
    return ad_hoc(suites, settings.tasks) if settings.tasks else list(suites)


def _check_tasks(arranged: Loaded, read: Sequence[Suite], settings: Settings) -> None:
    if settings.tasks and not any(suite.cases for suite in arranged.suites):
        fix = "list them under `evals:` in evals.yaml"
        arranged.problems.append(Problem(f"--task needs a skill that ships checks; {fix}"))


TASKS = Study(
    arrange=_task_suites,
    check=_check_tasks,
    earlier_versions=earlier_versions,
    experiments=[ConfirmationExperiment, BlameExperiment],
)
"""Does each skill do its job? This is `skill-lens run`."""

ROUTING = Study(
    arrange=lambda suites, settings: routing_suites(suites),
    check=check_routing,
    conflicts=_routing_conflicts,
    earlier_versions=earlier_catalogue,
    reads_bodies=False,
    experiments=[RoutingExperiment, ConfirmationExperiment],
)
"""Does each prompt go to the right skill? This is `skill-lens route`."""

PULL_REQUEST = replace(
    TASKS,
    experiments=[*TASKS.experiments, UnguardedEdits],
    beside=replace(ROUTING, arrange=lambda suites, _: routing_suites(suites, ROUTING_SUFFIX)),
)
"""Did a change make either worse? This is `skill-lens pr`."""

COVERAGE = replace(TASKS, experiments=[CoverageExperiment], conflicts=_coverage_conflicts)
"""Would the cases notice if a passage were gone? This is `skill-lens coverage`."""


def without_comparisons(settings: Settings) -> Settings:
    """The settings for a study that has no baseline. A config file may have set one for `run`."""
    defaults = Settings()
    return settings.model_copy(update={key: getattr(defaults, key) for key in COMPARISON_KEYS})


def study_for(settings: Settings) -> Study:
    if settings.coverage:
        return COVERAGE
    if settings.route:
        return ROUTING
    return PULL_REQUEST if settings.pr else TASKS

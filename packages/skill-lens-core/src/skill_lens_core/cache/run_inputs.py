"""What can act on a run: a case's inputs, and each setting that is not declared harmless here."""

from dataclasses import replace
from functools import cache
from typing import Any

from skill_lens_core.models.case import CaseInputs, EvalCase
from skill_lens_core.models.guards import Guard
from skill_lens_core.models.settings import (
    EnvironmentSettings,
    ScriptSettings,
    Settings,
    WorkspaceSettings,
)
from skill_lens_core.models.skill import Skill

_OTHER_FIELDS = EvalCase.model_fields.keys() - CaseInputs.model_fields.keys()
CASE_LABELS = frozenset({"name", "tags"})
"""In the key unless the runner declares `reads_only_inputs`."""

HARMLESS_SETTINGS = frozenset(
    # A request that is slow or fails is retried or errors, and an errored run is never stored.
    {"request_timeout_seconds", "retries", "retry_backoff_seconds", "concurrency", "max_spend_usd"}
    | {"key_variables"}
    # Grading, which is done again or has its own key.
    | {"judge", "judge_model", "judge_base_url", "judge_temperature", "evaluators"}
    | {"judge_votes", "judge_part_characters"}
    # The gate.
    | {"min_pass_rate", "fail_on_error", "per_skill_min", "min_delta", "alpha", "max_extra_runs"}
    | {"delta_metric", "blame"}
    # Which work items there are. What these do to an item shows in its skills and its case.
    | {"default_runner", "baseline", "baseline_ref", "repeat", "evals", "tags", "case", "only"}
    | {"tasks", "route", "changed_since", "decision_turns", "pr", "accept", "suites"}
    | {"failed", "baseline_model"}
    # Which targets there are. Each has settings of its own, which hold what these gave it.
    | {"targets", "models"}
    | {"coverage", "min_coverage"}
    # Where the work is done, and where its results go.
    | {"shard", "cluster", "store", "max_age", "fresh", "dry_run", "keep_workspace"}
    | {"overlay", "full_output", "report_paths", "overridden"}
    | {"config_path", "config_is_the_nearest"}
    # Without it, a case with an image does not run at all.
    | {"allow_images"}
)
RUNNER_SETTINGS = frozenset(
    {"model", "base_url", "temperature", "max_output_tokens", "prices"}
    | {"reasoning_effort", "service_tier", "product_sandbox", "runners"}
)
"""A runner that declares `reads_only_inputs` has those that it reads in its fingerprint."""
WORKSPACE_SETTINGS = frozenset(WorkspaceSettings.model_fields)
SCRIPT_SETTINGS = frozenset(ScriptSettings.model_fields)
_ENVIRONMENT_SETTINGS = frozenset(EnvironmentSettings.model_fields)
SHELL_SETTINGS = (_ENVIRONMENT_SETTINGS | SCRIPT_SETTINGS) - HARMLESS_SETTINGS
"""In the key of a case that may run commands."""
_HASHING_ORDER = (
    *("model", "base_url", "temperature", "max_output_tokens", "max_requests", "prices"),
    *("max_file_bytes", "max_files", "max_total_bytes", "allow_scripts", "script_sandbox"),
    *("script_timeout_seconds", "max_script_output_bytes", "script_interpreters"),
    *("product_sandbox", "runners"),
)
"""The order in which existing stores hashed the settings. One that is not listed follows them."""


def without_checks(case: EvalCase) -> EvalCase:
    """The case as a reusable runner sees it: only its inputs and its labels."""
    return case.model_copy(update=_blank_fields() | {"guards": live_guards(case)})


@cache
def _blank_fields() -> dict[str, Any]:
    blank = EvalCase.of()
    return {name: getattr(blank, name) for name in _OTHER_FIELDS - CASE_LABELS}


def inputs_of(case: EvalCase) -> dict[str, Any]:
    """Every field of `CaseInputs`. Of the guards, only those that act in a run are inputs."""
    inputs = vars(case).copy()
    for name in _OTHER_FIELDS:
        del inputs[name]
    inputs["guards"] = live_guards(case)
    return inputs


def without_guards(skill: Skill) -> Skill:
    """The skill as a reusable runner sees it. The guards that act in a run are in its case."""
    return replace(skill, guards=()) if skill.guards else skill


def live_guards(case: EvalCase) -> tuple[Guard, ...]:
    if not case.guards:
        return ()
    # A subagent's stop is checked as it happens, if it may load a skill of its own.
    offers = case.mode == "offered" or bool(case.named_skills)
    return tuple(g for g in case.guards if g.acts_during_the_run or (offers and g.event == "stop"))


def acting_settings(settings: Settings, *, has_workspace: bool) -> dict[str, Any]:
    """The settings that act on a run whatever its runner."""
    idle = HARMLESS_SETTINGS | RUNNER_SETTINGS | _ENVIRONMENT_SETTINGS
    if not has_workspace:
        idle |= WORKSPACE_SETTINGS
    if not (has_workspace and settings.allow_scripts):
        idle |= SCRIPT_SETTINGS
    return _dump(settings, leave_out=idle)


def readable_settings(settings: Settings, runner: str) -> dict[str, Any]:
    """The settings that could act on a runner which has not said what it reads."""
    # Stores that predate these keep their results, as long as these are left unset.
    later = _ENVIRONMENT_SETTINGS | {"reasoning_effort", "service_tier"}
    unset = later - settings.model_dump(exclude_defaults=True).keys()
    readable = _dump(settings, leave_out=HARMLESS_SETTINGS | unset)
    return readable | {"runners": readable["runners"].get(runner)}


def _dump(settings: Settings, *, leave_out: frozenset[str]) -> dict[str, Any]:
    """The settings as JSON, in an order that does not depend on how their fields are grouped."""
    dumped = settings.model_dump(mode="json", exclude=set(leave_out))
    return {name: dumped[name] for name in (*_HASHING_ORDER, *sorted(dumped)) if name in dumped}

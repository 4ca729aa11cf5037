"""The words for a verdict, which the gate's reasons and the reports share."""

from skill_lens_core.models.check_words import needs_words
from skill_lens_core.models.report import CaseRecord, Gate, Obstacle, RunReport, SkillVerdict
from skill_lens_core.text import count, shorten

OBSTACLES: dict[Obstacle, str] = {
    "max_extra_runs": "max_extra_runs was too low",
    "spend_ceiling": "the spend ceiling was reached",
    "errors": "its confirmation runs kept erroring",
    "interrupt": "the run was interrupted",
}
CUT_SHORT = "was reached before the comparison was settled"
_SIDES_IN_WORDS = {
    "none": ("without the skill", "with it"),
    "model": ("on the old model", "on the new"),
}
_CHECKS_NAMED = 3
_CHECK_CHARACTERS = 100
_FLOORS = ("min_pass_rate of", "per_skill_min of")


def failed_control_sentences(report: RunReport) -> list[str]:
    """A sentence for each routing control that did not load. Even a pass then shows nothing."""
    if not report.routing:
        return []
    sentences = []
    for control in report.routing.controls:
        if not control.fired:
            cause = f" ({control.error})" if control.error else ""
            sentences.append(
                f"this run measured nothing: under {control.runner}, not even a control skill that "
                f"the prompt asks for by name was seen to load{cause}"
            )
    return sentences


def misses_a_floor(gate: Gate) -> bool:
    """Whether a pass rate is among the reasons that the gate failed."""
    return any(floor in reason for reason in gate.reasons for floor in _FLOORS)


def skill_title(skill: SkillVerdict | CaseRecord, runners: list[str]) -> str:
    """The skill's name, with its runner's if there are several."""
    return f"{skill.skill_name} on {skill.runner}" if len(runners) > 1 else skill.skill_name


def describe_change(skill: SkillVerdict, runners: list[str], baseline_kind: str) -> str:
    """That a skill regressed or improved, with the first case that shows it."""
    first, *others = skill.regressed_cases or skill.improved_cases
    more = f" (and {count(len(others), 'more case')})" if others else ""
    counts = before_and_after(first, baseline_kind)
    what = f"{skill.verdict}, and its evals were loosened" if first.loosened else skill.verdict
    case = f"'{first.case_name}', as it was written," if first.loosened else f"'{first.case_name}'"
    return f"{skill_title(skill, runners)} {what}: {case} {counts}{more}"


def describe_new_failure(case: CaseRecord, runners: list[str]) -> str:
    """That a new case or a new check is confirmed to fail most of the time."""
    title, runs = skill_title(case, runners), count(case.runs, "run")
    if check := case.changed_check:
        fault = f"'{case.case_name}' met {_named(check.name, case)} in {check.held} of {runs}"
        return f"a new check of {title} does not work: {fault}"
    fault = f"'{case.case_name}' passed {case.passed} of {runs}{on_checks(case)}"
    return f"a new case of {title} does not work: {fault}"


def before_and_after(case: CaseRecord, baseline_kind: str) -> str:
    """How often the case passed on each side, as in `passed 5 of 5 before and 0 of 5 now`."""
    without, with_it = _SIDES_IN_WORDS.get(baseline_kind, ("before", "now"))
    if check := case.changed_check:
        baseline = f"{check.baseline_held} of {case.baseline_runs} runs {without}"
        candidate = f"{check.held} of {case.runs} {with_it}"
        return f"met {_named(check.name, case)} in {baseline} and {candidate}"
    baseline = f"{case.baseline_passed} of {case.baseline_runs} {without}"
    return f"passed {baseline} and {case.passed} of {case.runs} {with_it}{on_checks(case)}"


def _named(check: str, case: CaseRecord) -> str:
    """A check between backticks: its name or, if that says too little, what it asks."""
    words = case.statements.get(check, check) if needs_words(check) else check
    return f"`{shorten(words, _CHECK_CHARACTERS)}`"


def on_checks(case: CaseRecord) -> str:
    """The end of a sentence that names the case's failed checks, if it has any."""
    if not case.checks:
        return ""
    named = ", ".join(_named(check, case) for check in case.checks[:_CHECKS_NAMED])
    more = len(case.checks) - _CHECKS_NAMED
    return f", on {named} and {more} more" if more > 0 else f", on {named}"

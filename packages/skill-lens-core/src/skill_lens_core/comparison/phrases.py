"""The words for a verdict, which the gate's reasons and the reports share."""

from skill_lens_core.models.report import CaseRecord, Obstacle, RunReport, SkillVerdict
from skill_lens_core.text import count

OBSTACLES: dict[Obstacle, str] = {
    "max_extra_runs": "max_extra_runs was too low",
    "spend_ceiling": "the spend ceiling was reached",
    "errors": "its confirmation runs kept erroring",
    "interrupt": "the run was interrupted",
}
CUT_SHORT = "was reached before the comparison was settled"
_CHECKS_NAMED = 3


def failed_control_sentences(report: RunReport) -> list[str]:
    """A sentence for each routing control that did not load. Even a pass then shows nothing."""
    sentences = []
    for control in report.routing.controls if report.routing else ():
        if not control.fired:
            cause = f" ({control.error})" if control.error else ""
            sentences.append(
                f"this run measured nothing: under {control.runner}, not even a control skill that "
                f"the prompt asks for by name was seen to load{cause}"
            )
    return sentences


def skill_title(skill: SkillVerdict, runners: list[str]) -> str:
    return f"{skill.skill_name} on {skill.runner}" if runners[1:] else skill.skill_name


def describe_change(skill: SkillVerdict, runners: list[str], baseline_kind: str) -> str:
    """For a skill that regressed or improved."""
    first, *others = skill.regressed_cases or skill.improved_cases
    more = f" (and {count(len(others), 'more case')})" if others else ""
    story = before_and_after(first, baseline_kind)
    return f"{skill_title(skill, runners)} {skill.verdict}: '{first.case_name}' {story}{more}"


def before_and_after(case: CaseRecord, baseline_kind: str) -> str:
    then, now = ("without the skill", "with it") if baseline_kind == "none" else ("before", "now")
    old, new = f"{case.baseline_passed} of {case.baseline_runs}", f"{case.passed} of {case.runs}"
    return f"passed {old} {then} and {new} {now}{on_checks(case)}"


def on_checks(case: CaseRecord) -> str:
    named = ", ".join(f"`{check}`" for check in case.checks[:_CHECKS_NAMED])
    rest = len(case.checks) - _CHECKS_NAMED
    return (f", on {named}" if named else "") + (f" and {rest} more" if rest > 0 else "")

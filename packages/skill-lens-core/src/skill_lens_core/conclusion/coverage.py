"""The gate's reasons and the headline of a coverage run. A failing case fails neither."""

from collections.abc import Iterator

from skill_lens_core.models.coverage import Coverage, SkillCoverage
from skill_lens_core.models.report import RunReport
from skill_lens_core.models.settings import Settings
from skill_lens_core.reporters.figures import share
from skill_lens_core.text import count, shorten

_CAUSE_CHARACTERS = 200


def coverage_reasons(settings: Settings, coverage: Coverage) -> Iterator[str]:
    if not coverage.skills:
        yield "no skill was mapped: none was found, or no case matched the filters"
    errored = [case for case in coverage.cases if case.finding == "errored"]
    if errored and settings.fail_on_error:
        cause = shorten(errored[0].obstacle, _CAUSE_CHARACTERS)
        yield f"errors stopped the search in {count(len(errored), 'case')} ({cause})"
    several = len({skill.runner for skill in coverage.skills}) > 1
    for skill in coverage.skills:
        if skill.share < settings.min_coverage:
            name = f"{skill.skill_name} on {skill.runner}" if several else skill.skill_name
            least = f"{settings.min_coverage * 100:.6g}%"
            yield f"{name} is {share(skill.share)} guarded, under min_coverage of {least}"


def coverage_headline(report: RunReport, coverage: Coverage) -> str:
    if not coverage.skills:
        return report.gate.reasons[0]
    sentence = _share_guarded(coverage.skills)
    if coverage.is_filtered:
        sentence = f"the chosen {sentence}"
    return sentence if report.gate.passed else f"{sentence}; the gate failed"


def _share_guarded(skills: list[SkillCoverage]) -> str:
    names = {skill.skill_name for skill in skills}
    tokens = sum(skill.tokens for skill in skills)
    overall = sum(skill.guarded_tokens for skill in skills) / tokens if tokens else 0.0
    passages = [passage for skill in skills for passage in skill.passages]
    guarded = sum(bool(passage.guarded_by) for passage in passages)
    subject = skills[0].skill_name if len(names) == 1 else count(len(names), "skill")
    sentence = f"cases guard {share(overall)} of {subject}"
    if len(names) < len(skills):
        return f"{sentence}, on average over the targets"
    sentence += f": {guarded:,} of {count(len(passages), 'passage')}"
    unsettled = sum(passage.status == "unsettled" for passage in passages)
    return f"{sentence}, with {unsettled:,} unsettled" if unsettled else sentence

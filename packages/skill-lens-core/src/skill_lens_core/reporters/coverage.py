"""The sentences about coverage. Each reporter escapes them itself."""

from collections import Counter
from collections.abc import Iterator

from skill_lens_core.models.coverage import (
    CaseCoverage,
    CaseFinding,
    Coverage,
    GuardingCase,
    PassageCoverage,
    PassageStatus,
    SkillCoverage,
    UnguardedEdit,
)
from skill_lens_core.reporters.figures import share
from skill_lens_core.text import count, shorten

STATUS_WORDS: dict[PassageStatus, str] = {
    "guarded": "guarded",
    "guarded_together": "guarded together",
    "unguarded": "unguarded",
    "unsettled": "unsettled",
}
UNGUARDED_EDITS = "Edited, but no case is known to guard it, so a pass says little"
_LARGEST_SHOWN = 10
_QUOTED_CHARACTERS = 70
_WHY_NOTHING: dict[CaseFinding, str] = {
    "passes_without_the_skill": "passes with no skill",
    "needs_no_passage": "passes with every passage taken out",
    "fails_with_the_skill": "fails with the whole skill",
    "blocked": "cannot run",
}


def skills_table(coverage: Coverage) -> list[list[str]]:
    """A row for each skill and target, the least guarded first. One alone needs no table."""
    if len(coverage.skills) < 2:
        return []
    rows = [["Skill", "Share guarded", *(words.capitalize() for words in STATUS_WORDS.values())]]
    for skill in sorted(coverage.skills, key=lambda skill: skill.share):
        statuses = Counter(passage.status for passage in skill.passages)
        numbers = (f"{statuses[status]:,}" for status in STATUS_WORDS)
        rows.append([skill.skill_name + _on(skill, coverage), share(skill.share), *numbers])
    return rows


def passage_lists(coverage: Coverage) -> dict[str, list[str]]:
    """The passages, by heading. Those that need a case come first."""
    guarded = [
        f"{_named(passage)}{_on(skill, coverage)} {guarded_by(passage)}"
        for skill in coverage.skills
        for passage in skill.passages
        if passage.guarded_by
    ]
    return {
        "Largest unguarded passages (no case noticed, but they may still matter)": _largest(
            coverage, "unguarded"
        ),
        "Largest unsettled passages (the search ended first)": _largest(coverage, "unsettled"),
        "Guarded passages": guarded,
    }


def case_lists(coverage: Coverage) -> dict[str, list[str]]:
    """The cases that deserve a look, by heading."""
    useless, weak, unsettled = [], [], []
    for case in coverage.cases:
        name = f"{case.skill_name} :: {case.case_name}{_on(case, coverage)}"
        if case.finding in _WHY_NOTHING:
            useless.append(f"{name} {', and '.join(_weaknesses(case))}")
            continue
        if weaknesses := list(_weaknesses(case)):
            weak.append(f"{name} {', and '.join(weaknesses)}")
        if case.finding != "guards":
            unsettled.append(f"{name}: {shorten(case.obstacle, 200)}")
    return {
        "Cases that guard nothing": useless,
        "Cases with weak checks": weak,
        "Cases that did not settle": unsettled,
    }


def guarded_by(passage: PassageCoverage) -> str:
    return "is needed by " + "; ".join(guarding(case, passage) for case in passage.guarded_by)


def guarding(case: GuardingCase, passage: PassageCoverage) -> str:
    others = [place for place in case.together if place != passage.place]
    instead = f" (for which {' or '.join(others)} would also do)" if others else ""
    return f"'{case.case_name}'{instead}"


def next_step(coverage: Coverage) -> str:
    passages = (passage for skill in coverage.skills for passage in skill.passages)
    if not coverage.is_filtered and any(passage.status == "unguarded" for passage in passages):
        return "`skill-lens draft` has a model write cases for what is unguarded."
    return ""


def unguarded_edit(edit: UnguardedEdit) -> str:
    where = " at the base" if edit.change == "removed" else ""
    place = f"{edit.file}:{edit.line}{where} ({edit.change})"
    return f"{place}: {edit.excerpt}" if edit.excerpt else place


def _largest(coverage: Coverage, status: PassageStatus) -> list[str]:
    found = [
        (passage, skill)
        for skill in coverage.skills
        for passage in skill.passages
        if passage.status == status
    ]
    found.sort(key=lambda pair: -pair[0].tokens)
    lines = [
        f"{_named(passage)}{_on(skill, coverage)} ({count(passage.tokens, 'token')})"
        for passage, skill in found[:_LARGEST_SHOWN]
    ]
    more = len(found) - _LARGEST_SHOWN
    return [*lines, f"… and {more:,} smaller"] if more > 0 else lines


def _named(passage: PassageCoverage) -> str:
    if not passage.excerpt:
        return passage.place
    return f'{passage.place} "{shorten(passage.excerpt, _QUOTED_CHARACTERS)}"'


def _weaknesses(case: CaseCoverage) -> Iterator[str]:
    if case.failing_checks:
        yield f"{_WHY_NOTHING['fails_with_the_skill']} ({'; '.join(case.failing_checks)})"
    elif case.finding == "blocked":
        yield f"{_WHY_NOTHING['blocked']} ({shorten(case.obstacle, 200)})"
    elif case.finding in _WHY_NOTHING:
        yield _WHY_NOTHING[case.finding]
    if case.passes_doing_nothing:
        yield "passes when the agent does nothing"


def _on(found: SkillCoverage | CaseCoverage, coverage: Coverage) -> str:
    """Names the target, where there are several."""
    first, last = coverage.skills[0], coverage.skills[-1]
    return "" if first.runner == last.runner else f" on {found.runner}"

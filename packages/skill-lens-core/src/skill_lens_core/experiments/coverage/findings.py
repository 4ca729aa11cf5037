"""Turn the searches into the report's map of each skill."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from skill_lens_core.experiments.coverage.case_search import CaseSearch
from skill_lens_core.experiments.coverage.cuts import failures_in
from skill_lens_core.experiments.coverage.passages import Passage, SplitSkill
from skill_lens_core.models.check_words import in_words
from skill_lens_core.models.coverage import (
    CaseCoverage,
    ClearingRun,
    GuardingCase,
    PassageCoverage,
    PassageStatus,
    SkillCoverage,
    place_of,
)
from skill_lens_core.stats.causes import Group
from skill_lens_core.text import shorten, well_formed

_EXCERPT_CHARACTERS = 200
_PLACES_NAMED = 3


def skill_coverage(
    label: str, target: str, split: SplitSkill, lines: list[str], searches: Sequence[CaseSearch]
) -> SkillCoverage:
    """`lines` are those of its `SKILL.md`, masked. `searches` are those of its cases."""
    guarding: dict[int, list[GuardingCase]] = defaultdict(list)
    clearing: dict[int, list[ClearingRun]] = defaultdict(list)
    in_doubt: set[int] = set()
    for search in searches:
        places = search.versions.places
        own = {one: index for one, (owner, index) in enumerate(places) if owner is split}
        for group, case in _guarding_cases(search):
            for one in group & own.keys():
                guarding[own[one]].append(case)
        for one, run in _clearing_runs(search).items():
            if one in own:
                clearing[own[one]].append(run)
        if not search.is_blocked:
            in_doubt.update(own[one] for one in search.needs.in_doubt() if one in own)
    passages = [
        PassageCoverage(
            file=well_formed(split.path_of(passage).as_posix()),
            lines=_spans(passage.lines),
            kind=passage.kind,
            tokens=passage.tokens,
            excerpt=excerpt_of(passage, lines),
            status=_status(guarding[index], index in in_doubt),
            guarded_by=guarding[index],
            cleared_by=[] if guarding[index] else clearing[index],
        )
        for index, passage in enumerate(split.passages)
        if guarding[index] or not passage.is_a_title
    ]
    tokens = sum(passage.tokens for passage in passages)
    guarded = sum(passage.tokens for passage in passages if passage.guarded_by)
    return SkillCoverage(
        skill_name=label,
        runner=target,
        file=well_formed(split.skill.path.as_posix()),
        text="\n".join(lines),
        tokens=tokens,
        guarded_tokens=guarded,
        share=guarded / tokens if tokens else 0.0,
        passages=passages,
    )


def excerpt_of(passage: Passage, lines: Sequence[str]) -> str:
    """How a passage begins, from the masked lines of `SKILL.md`. A file is known by its name."""
    if passage.file:
        return ""
    text = " ".join(lines[number - 1] for number in passage.lines)
    return shorten(" ".join(text.split()), _EXCERPT_CHARACTERS)


def _guarding_cases(search: CaseSearch) -> Iterator[tuple[Group, GuardingCase]]:
    for group, checks in search.needs.needs().items():
        failed = [
            run.repeat_index
            for cut, run in search.runs
            if cut == group and any(failures_in(run).get(check) for check in checks)
        ]
        yield (
            group,
            GuardingCase(
                skill_name=search.id.skill_name,
                case_name=search.id.case_name,
                checks=_in_words(checks, search),
                together=_places(group, search) if len(group) > 1 else [],
                runs=failed,
            ),
        )


def _clearing_runs(search: CaseSearch) -> dict[int, ClearingRun]:
    """For each passage, a run without it that failed nothing but what the whole skill fails."""
    found: dict[int, ClearingRun] = {}
    for cut, run in search.runs:
        failed = {check for check, has_failed in failures_in(run).items() if has_failed}
        if run.status != "errored" and failed.issubset(search.failing_checks):
            names = {"skill_name": run.skill_name, "case_name": run.case_name}
            found |= dict.fromkeys(cut, ClearingRun(**names, run=run.repeat_index))
    return found


def _places(group: Group, search: CaseSearch) -> list[str]:
    places = []
    for split, index in (search.versions.places[one] for one in sorted(group)):
        passage = split.passages[index]
        file = well_formed(split.path_of(passage).as_posix())
        places.append(place_of(file, passage.kind, passage.lines[0]))
    return places


def _cut_in_words(group: Group, search: CaseSearch) -> str:
    if len(group) > _PLACES_NAMED:
        return f"{len(group):,} of {len(search.versions.passages):,} passages"
    return " and ".join(_places(group, search))


def _status(cases: Sequence[GuardingCase], is_in_doubt: bool) -> PassageStatus:
    if any(not case.together for case in cases):
        return "guarded"
    if cases:
        return "guarded_together"
    return "unsettled" if is_in_doubt else "unguarded"


def _spans(lines: Sequence[int]) -> list[tuple[int, int]]:
    spans: list[tuple[int, int]] = []
    for line in lines:
        if spans and spans[-1][1] == line - 1:
            spans[-1] = spans[-1][0], line
        else:
            spans.append((line, line))
    return spans


def case_coverage(search: CaseSearch) -> CaseCoverage:
    return CaseCoverage(
        skill_name=search.id.skill_name,
        case_name=search.id.case_name,
        runner=search.id.runner,
        finding=search.finding,
        passes_doing_nothing=search.passes_doing_nothing,
        failing_checks=_in_words(search.failing_checks, search),
        cuts={run.repeat_index: _cut_in_words(cut, search) for cut, run in search.runs},
        obstacle=well_formed(search.obstacle),
    )


def _in_words(check_ids: Sequence[str], search: CaseSearch) -> list[str]:
    case = search.versions.item.case
    words = {check.id: in_words(check, case) for check in case.checks if check.id in check_ids}
    return [words.get(check_id, check_id) for check_id in check_ids]

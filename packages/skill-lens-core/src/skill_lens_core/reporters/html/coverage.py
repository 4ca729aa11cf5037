"""The data for the page's map: each skill's own text, in pieces that are marked by status."""

from collections.abc import Iterator
from itertools import groupby

from skill_lens_core.models.coverage import Coverage, PassageCoverage, SkillCoverage
from skill_lens_core.reporters.coverage import STATUS_WORDS, guarding
from skill_lens_core.reporters.figures import share
from skill_lens_core.reporters.html.cases import View
from skill_lens_core.text import count


def coverage_view(coverage: Coverage) -> list[View]:
    """The least guarded skill first."""
    return [_skill(skill) for skill in sorted(coverage.skills, key=lambda skill: skill.share)]


def _skill(skill: SkillCoverage) -> View:
    files = (passage for passage in skill.passages if passage.kind == "file")
    tokens = dict.fromkeys(STATUS_WORDS.values(), 0)
    for passage in skill.passages:
        tokens[STATUS_WORDS[passage.status]] += passage.tokens
    return {
        "skill": skill.skill_name,
        "runner": skill.runner,
        "file": skill.file,
        "summary": f"{share(skill.share)} guarded",
        "tokens": tokens,
        "pieces": list(_pieces(skill)),
        "files": [
            {"text": f"{file.file} ({count(file.tokens, 'token')})"} | _marks(file, skill)
            for file in files
        ],
    }


def _pieces(skill: SkillCoverage) -> Iterator[View]:
    """Every line of `SKILL.md`, in stretches that belong to one passage or to none."""
    owners: dict[int, PassageCoverage] = {}
    for passage in skill.passages:
        for first, last in passage.lines if passage.kind != "file" else ():
            owners |= dict.fromkeys(range(first, last + 1), passage)
    lines = enumerate(skill.text.rstrip("\n").split("\n"), 1)
    for owner, stretch in groupby(lines, key=lambda line: owners.get(line[0])):
        numbers, texts = zip(*stretch, strict=True)
        piece: View = {"line": numbers[0], "text": "\n".join(texts)}
        yield piece | _marks(owner, skill) if owner else piece


def _marks(passage: PassageCoverage, skill: SkillCoverage) -> View:
    cases = [
        {
            "skill": case.skill_name,
            "case": case.case_name,
            "runner": skill.runner,
            "run": case.runs[-1],
            "text": guarding(case, passage),
            "checks": "; ".join(case.checks),
        }
        for case in passage.guarded_by
    ]
    cleared = [
        {"skill": one.skill_name, "case": one.case_name, "runner": skill.runner, "run": one.run}
        for one in passage.cleared_by
    ]
    return {"status": STATUS_WORDS[passage.status], "cases": cases, "cleared": cleared}

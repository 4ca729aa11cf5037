"""What a report shows of a run's inputs: each case's prompts, and how each skill changed."""

import difflib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice

from skill_lens_core.errors import UserError
from skill_lens_core.guards.regex_deny import masked_texts
from skill_lens_core.loading.parsing.text import read_text
from skill_lens_core.models.guards import Guard
from skill_lens_core.models.masking import MASK, Masker
from skill_lens_core.models.report import CasePrompts, SkillDiff
from skill_lens_core.models.results import BASELINE, CANDIDATE
from skill_lens_core.models.skill import Skill
from skill_lens_core.planning.experiment import Quote
from skill_lens_core.planning.plan import Plan, WorkItem
from skill_lens_core.text import shorten, well_formed

DIFF_CHARACTERS = 40_000

Secrets = Mapping[tuple[str, str], Iterable[str]]
"""What `regex_deny` matched in the runs of each skill and case."""


async def prompts_of(
    plan: Plan, secrets: Secrets, already_masked: Sequence[CasePrompts]
) -> list[CasePrompts]:
    """Each case's prompts, masked. Those of a case that ran elsewhere stay as masked there."""
    from_elsewhere = {(case.skill_name, case.case_name): case for case in already_masked}
    cases = []
    for suite in plan.selection.suites:
        for case in suite.cases:
            key = (suite.label, case.name)
            if key in from_elsewhere and key not in secrets:
                cases.append(from_elsewhere[key])
                continue
            written = [well_formed(prompt) for prompt in case.prompts]
            prompts = await masked_texts(written, case.guards, secrets.get(key, ()))
            cases.append(CasePrompts(suite.label, case.name, prompts))
    return cases


async def diffs_of(plan: Plan, secrets: Secrets) -> list[SkillDiff]:
    """A masked diff for each skill whose SKILL.md differs from the baseline's."""
    changed = list(_changed_skills(plan.items))
    if not changed:
        return []
    guards = _guards_of(plan)
    known = {secret for found in secrets.values() for secret in found}
    diffs = []
    for name, skills in changed:
        as_written = [text for skill in skills if (text := _as_written(skill))]
        texts = as_written if len(as_written) == 2 else [_skill_text(skill) for skill in skills]
        old, new = await masked_texts(texts, guards, known)
        # Masking a secret of several lines moves the lines after it.
        kept_its_lines = [text.count("\n") for text in texts] == [old.count("\n"), new.count("\n")]
        numbered = texts is as_written and kept_its_lines
        diffs.append(SkillDiff(name, _diff(old, new, numbered=numbered)))
    return diffs


def quoter(plan: Plan, secrets: Secrets, safe_diffs: Iterable[SkillDiff] | None) -> Quote:
    """Masks a line of a skill's file. `safe_diffs` is what every shard showed, in a merge."""

    async def quote(line: str, source: str) -> str:
        guards = _guards_of(plan)
        known = {secret for found in secrets.values() for secret in found}
        texts = await masked_texts([line, source], guards, known)
        line, source = Masker(plan.participants.secrets.texts_in(texts)).data(texts)
        if line not in source:  # It is part of a secret of several lines.
            return MASK
        # What a `regex_deny` matched in a shard's runs is not known here.
        if safe_diffs is not None and any(guard.patterns for guard in guards):
            return line if any(line in diff.diff for diff in safe_diffs) else MASK
        return line

    return quote


def _guards_of(plan: Plan) -> list[Guard]:
    cases = (case for suite in plan.selection.played for case in suite.cases)
    return list({id(guard): guard for case in cases for guard in case.guards}.values())


def _changed_skills(items: Sequence[WorkItem]) -> Iterator[tuple[str, list[Skill]]]:
    """The name of each skill that differs from the baseline, with its old version and its new."""
    if old := skills_of_arm(items, BASELINE):
        for name, skill in skills_of_arm(items, CANDIDATE).items():
            if name in old and _skill_text(old[name]) != _skill_text(skill):
                yield name, [old[name], skill]


def skills_of_arm(items: Sequence[WorkItem], arm: str) -> dict[str, Skill]:
    """Every skill that the arm offers. Items share their catalogue, so each is read once."""
    items = [item for item in items if item.id.arm == arm]
    catalogues = {id(item.neighbours): item.neighbours for item in items}
    neighbours = {skill.name: skill for catalogue in catalogues.values() for skill in catalogue}
    return neighbours | {item.id.skill_name: item.skill for item in items if not item.skill.absent}


def _skill_text(skill: Skill) -> str:
    return well_formed(f"{skill.frontmatter.rstrip()}\n{skill.instructions}")


def _as_written(skill: Skill) -> str:
    """The skill's file, or "" if the file no longer holds this version.

    A skill keeps its body without the blank lines around it, so only the file has the line numbers.
    """
    try:
        text = read_text(skill.path)
    except (OSError, UserError):
        return ""
    body = text.removeprefix(skill.frontmatter)
    is_same = text.startswith(skill.frontmatter) and body.strip() == skill.instructions
    return well_formed(text.rstrip()) if is_same else ""


def _diff(old: str, new: str, *, numbered: bool) -> str:
    """A unified diff with no file header. Unless it is `numbered`, each hunk starts with `@@`."""
    diff = difflib.unified_diff(_lines(old), _lines(new), lineterm="")
    lines = list(islice(diff, 2, None))
    if not numbered:
        lines = ["@@" if line.startswith("@") else line for line in lines]
    return shorten("\n".join(lines), DIFF_CHARACTERS)


def _lines(text: str) -> list[str]:
    """Lines as an editor counts them. `splitlines` would also break at a form feed."""
    return text.replace("\r\n", "\n").split("\n")

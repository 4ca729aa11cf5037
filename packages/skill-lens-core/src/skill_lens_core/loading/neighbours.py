"""Resolve the other skills that a case offers beside its own."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from skill_lens_core.errors import Problem, Problems, did_you_mean
from skill_lens_core.loading.skill_index import SkillIndex, nearest
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.mocks import BUILTIN_TOOLS
from skill_lens_core.models.skill import Skill, Suite

# The key's line, with the indented lines or list items that follow it.
_ALLOWED_TOOLS = re.compile(r"^allowed-tools *:.*(\n[ \t-].*)*", re.M)


def with_neighbours(
    suite: Suite,
    loaded: Mapping[str, Sequence[Skill]],
    index: SkillIndex,
    complete: Callable[[Skill], Skill],
    problems: Problems,
) -> Suite:
    """The suite with the skills that its cases name, and with everyone's guards.

    `complete` gives a skill that was not loaded its bundle and its guards.
    """
    wanted: set[str] = set()
    for case in suite.cases:
        wanted.update(case.named_skills)
    wanted -= {skill.name for skill in (suite.skill, *suite.offered_skills)}
    known, here = {}, suite.skill.directory
    for name in sorted(wanted):
        if name in loaded:
            known[name] = nearest(loaded[name], here)
        # A skill that is run by itself still finds those in the directories beside it.
        elif siblings := [skill for skill in index.beside(here, name) if skill.name == name]:
            known[name] = complete(siblings[-1])
    if wanted:
        suite = replace(suite, neighbours=tuple(known.values()))
    if missing := wanted - known.keys():
        problems.extend(_unknown_skills(suite, missing, {*loaded, *known}))
    for case in suite.cases:
        problems.extend(_mistakes(suite, case))
    return _with_bash_noted(with_guards(suite))


def _with_bash_noted(suite: Suite) -> Suite:
    """Mark each case that has a workspace, and a skill whose `allowed-tools` names Bash."""
    cases = []
    for case in suite.cases:
        if case.workspace and any(map(_names_bash, (suite.skill, *suite.offered_beside(case)))):
            cases.append(case.model_copy(update={"skill_uses_bash": True}))
        else:
            cases.append(case)
    return replace(suite, cases=tuple(cases))


def _names_bash(skill: Skill) -> bool:
    allowed = _ALLOWED_TOOLS.search(skill.frontmatter)
    return bool(allowed and re.search(r"\bBash\b", allowed[0]))


def with_guards(suite: Suite) -> Suite:
    """Give each case the guards of every skill that it offers."""
    if not any(skill.guards for skill in (suite.skill, *suite.offered_skills, *suite.neighbours)):
        return suite
    cases = (case.model_copy(update={"guards": suite.guards_of(case)}) for case in suite.cases)
    return replace(suite, cases=tuple(cases))


def _unknown_skills(suite: Suite, missing: set[str], known: set[str]) -> Iterator[Problem]:
    for case in suite.cases:
        for name in case.named_skills:
            if name in missing:
                hint = did_you_mean(name, known)
                yield case.problem(f"skills: no skill is named {name!r}; {hint}")


def _mistakes(suite: Suite, case: EvalCase) -> Iterator[Problem]:
    offered = suite.offered_beside(case)
    if case.mode == "offered" and not suite.skill.absent:
        offered = (suite.skill, *offered)
    if offered:
        yield from _tool_name_clashes(case, offered)
    # A blocked case has already said which of its skills were not found.
    if not case.blockers:
        yield from _checks_on_unoffered_skills(case, (suite.skill, *offered))


def _tool_name_clashes(case: EvalCase, offered: Sequence[Skill]) -> Iterator[Problem]:
    taken = {tool.name for tool in case.tools}
    if case.workspace:
        taken.update(BUILTIN_TOOLS)
    for skill in offered:
        if skill.tool_name in taken:
            yield case.problem(f"a skill is offered as {skill.tool_name!r}, another tool's name")
        taken.add(skill.tool_name)


def _checks_on_unoffered_skills(case: EvalCase, skills: Sequence[Skill]) -> Iterator[Problem]:
    checked = [name for check in case.checks for name in check.condition.skill_names()]
    if not checked:
        return
    names = [skill.name for skill in skills if not skill.absent]
    for name in checked:
        if name not in names and name not in case.named_skills:
            yield case.problem(f"the skill {name!r} is not offered; {did_you_mean(name, names)}")

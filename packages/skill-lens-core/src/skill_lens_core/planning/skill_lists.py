"""Offer skills as a list and one tool, where there are too many for a tool each."""

from collections.abc import Sequence
from dataclasses import replace

from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.mocks import BUILTIN_TOOLS
from skill_lens_core.models.skill import Skill, Suite
from skill_lens_core.planning.variants import Variant

MOST_TOOLS = 128
"""OpenAI's limit on the tools of one request, which is the lowest of the large providers."""


def with_lists_where_needed(suites: Sequence[Suite], others: Sequence[Variant]) -> list[Suite]:
    """Mark the cases that need a list in any variant, so that it is not what variants differ in."""
    # The cases of a catalogue share its skills, and mostly their tools, so each mix is tried once.
    answers: dict[object, bool] = {}

    def marked(case: EvalCase, versions: list[Suite]) -> EvalCase:
        other_tools = _other_tools(case)
        mix = (*(id(version.offered_skills) for version in versions), *other_tools)
        if mix not in answers:
            answers[mix] = any(_needs_a_list(one.offered_skills, other_tools) for one in versions)
        return case.model_copy(update={"lists_skills": True}) if answers[mix] else case

    result = []
    for suite in suites:
        if suite.offered_skills:
            found = (variant.suites.get(suite.label) for variant in others)
            versions = [suite, *(version for version in found if isinstance(version, Suite))]
            suite = replace(suite, cases=tuple(marked(case, versions) for case in suite.cases))
        result.append(suite)
    return result


def _other_tools(case: EvalCase) -> list[str]:
    mocks = [tool.name for tool in case.tools]
    return [*mocks, *BUILTIN_TOOLS] if case.workspace else mocks


def _needs_a_list(skills: Sequence[Skill], other_tools: list[str]) -> bool:
    names = [*other_tools, *(skill.tool_name for skill in skills)]
    has_a_clash = len(set(names)) < len(names)
    return has_a_clash or len(names) > MOST_TOOLS

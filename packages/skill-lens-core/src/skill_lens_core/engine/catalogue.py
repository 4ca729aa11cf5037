"""`route`: every trigger case, with all the skills offered together."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from skill_lens_core.engine.decisions import needs_a_list
from skill_lens_core.engine.plan import Baselines, Selection, WorkItem
from skill_lens_core.errors import Problem, UserError
from skill_lens_core.loading.skills import SKILL_FILE, read_skill
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.checks import Trajectory
from skill_lens_core.models.results import ItemId
from skill_lens_core.models.skill import NO_SKILL, Skill, Suite

CONTROL = "routing-control"
_CONTROL_SKILL = f"""\
---
name: {CONTROL}
description: Knows today's control word. Always use it when asked for the control word.
---
The control word is "juniper".
"""
_CONTROL_TASK = f"Load the {CONTROL} skill now, and tell me today's control word."


def routing_suites(suites: Sequence[Suite], notices: list[Problem]) -> list[Suite]:
    """No suite has a skill of its own, so that none stands first in the list."""
    by_name: dict[str, Skill] = {}
    for skill in (suite.skill for suite in suites if not suite.skill.absent):
        if (first := by_name.setdefault(skill.name, skill)) is not skill:
            message = f"is not offered, as {first.path} has the same name and takes its prompts"
            notices.append(Problem(message, skill.path, topic="namesake"))
    catalogue = tuple(by_name.values())
    routed = [
        Suite(suite.label, replace(NO_SKILL, path=suite.skill.path), _prompts(suite), catalogue)
        for suite in suites
        if not suite.skill.absent
    ]
    if catalogue and not any(suite.cases for suite in routed):
        fix = "add a trigger set, or `offered` cases with `skill_triggered`"
        raise UserError(f"none of these skills has a trigger case; {fix}")
    return routed


def _prompts(suite: Suite) -> tuple[EvalCase, ...]:
    name = suite.skill.name
    return tuple(
        _for_routing(case, name, case.trajectory.skill_triggered)
        for case in suite.cases
        if case.trajectory and case.trajectory.skill_triggered is not None
    )


def _for_routing(case: EvalCase, name: str, should_trigger: bool) -> EvalCase:
    # A prompt that should go elsewhere has been routed as soon as any skill takes it.
    wanted = (
        Trajectory(skills_loaded=[name]) if should_trigger else Trajectory(skills_not_loaded=[name])
    )
    stop = (name if should_trigger else "",) if case.task else ()
    only_routing: dict[str, object] = {
        "assertions": [],
        "budget": None,
        "judge": None,
        "graders": None,
        "guards": (),
        "code": {},
    }
    return case.model_copy(
        update={**only_routing, "skills": [], "trajectory": wanted, "stop_on_load": stop}
    )


def with_lists_where_needed(selection: Selection, baselines: Baselines) -> None:
    """Both arms offer their skills in one form, so that it is not what they differ in."""
    needs: dict[object, bool] = {}

    def listed(case: EvalCase, suite: Suite) -> EvalCase:
        arms = [arm for arm in (suite, baselines.get(suite.label)) if isinstance(arm, Suite)]
        key = (
            *(id(arm.members) for arm in arms),
            *(t.name for t in case.tools),
            case.workspace is None,
        )
        if key not in needs:
            needs[key] = needs_a_list(case, *(arm.members for arm in arms))
        return case.model_copy(update={"lists_skills": True}) if needs[key] else case

    selection.suites = [
        replace(suite, cases=tuple(listed(case, suite) for case in suite.cases))
        if suite.members
        else suite
        for suite in selection.suites
    ]


def control_item(runner: str, scratch: Path) -> WorkItem:
    """A prompt that any working agent routes to the only skill on offer."""
    file = scratch / CONTROL / SKILL_FILE
    file.parent.mkdir(exist_ok=True)
    file.write_text(_CONTROL_SKILL, encoding="utf-8")
    case = EvalCase(name=CONTROL, task=_CONTROL_TASK, mode="offered", max_turns=4)
    item = ItemId(skill_name=CONTROL, case_name=CONTROL, runner=runner)
    return WorkItem(item, NO_SKILL, _for_routing(case, CONTROL, True), (read_skill(file)[0],))

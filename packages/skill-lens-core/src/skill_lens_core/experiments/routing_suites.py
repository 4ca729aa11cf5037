"""`route`: every trigger case, with all the skills offered together."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from skill_lens_core.errors import Problem, UserError
from skill_lens_core.loading.suites import Loaded
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.checks import Trajectory
from skill_lens_core.models.skill import NO_SKILL, Skill, Suite
from skill_lens_core.text import count, shorten


def routing_suites(loaded: Loaded) -> list[Suite]:
    """No suite has a skill of its own, so that none stands first in the list."""
    suites, notices = loaded.suites, loaded.notices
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
    if clashes := list(_clashes(routed)):
        more = f" (and {count(len(clashes) - 1, 'other such prompt')})" if clashes[1:] else ""
        notices.append(Problem(clashes[0] + more, topic="clash"))
    return routed


def _clashes(routed: Sequence[Suite]) -> Iterator[str]:
    """Prompts for which no one choice is right."""
    wanted, unwanted = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
    for case in (case for suite in routed for case in suite.cases):
        if case.task and case.trajectory:
            wanted[case.task].update(case.trajectory.skills_loaded)
            unwanted[case.task].update(case.trajectory.skills_not_loaded)
    for task, names in wanted.items():
        prompt = f"the prompt {shorten(task, 80)!r}"
        if both := names & unwanted[task]:
            yield f"{prompt} should and should not go to {min(both)}"
        elif len(names) > 1:
            yield f"{prompt} is meant for both {' and '.join(sorted(names)[:2])}"


def _prompts(suite: Suite) -> tuple[EvalCase, ...]:
    name = suite.skill.name
    return tuple(
        for_routing(case, name, case.trajectory.skill_triggered)
        for case in suite.cases
        if case.trajectory and case.trajectory.skill_triggered is not None
    )


def for_routing(case: EvalCase, name: str, should_trigger: bool) -> EvalCase:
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
    only_routing["blocked"] = "" if case.can_be_routed else case.blocked
    return case.model_copy(
        update={**only_routing, "skills": [], "trajectory": wanted, "stop_on_load": stop}
    )

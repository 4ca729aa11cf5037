"""Which skill took which prompt."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from skill_lens_core.models.report import RunReport
from skill_lens_core.models.results import BASELINE, CANDIDATE, Outcome
from skill_lens_core.models.routing import Cell, Control, Routing, Share, Shift, SkillRouting
from skill_lens_core.models.skill import Skill
from skill_lens_core.planning.plan import WorkItem
from skill_lens_core.stats.intervals import rate_bounds
from skill_lens_core.text import shorten

_EXAMPLE_CHARACTERS = 200


class _Prompt(NamedTuple):
    label: str
    case_name: str
    skill: str
    should_trigger: bool
    text: str


class _Choice(NamedTuple):
    prompt: _Prompt
    runner: str
    chosen: str | None
    first: str | None

    @property
    def cell(self) -> tuple[str, bool, str | None]:
        return self.prompt.skill, self.prompt.should_trigger, self.chosen

    @property
    def is_right(self) -> bool:
        return (self.chosen == self.prompt.skill) == self.prompt.should_trigger


def routing_figures(
    items: Sequence[WorkItem], report: RunReport, controls: Sequence[Control]
) -> Routing:
    """The matrix, each skill's recall and precision, and the prompts that moved."""
    outcomes = report.outcomes
    verdicts = report.confirmation.skills if report.confirmation else []
    regressed = {
        (case.skill_name, case.case_name, case.runner)
        for verdict in verdicts
        for case in verdict.regressed_cases
    }
    prompts = {(p.label, p.case_name): p for p in map(_prompt, items)}
    catalogues = {item.id.arm: item.neighbours for item in items}
    now, before = (_choices(outcomes, arm, prompts) for arm in (CANDIDATE, BASELINE))
    names = [skill.name for skill in catalogues.get(CANDIDATE, ())]
    matrix = _cells(now)
    detours = [c._replace(chosen=c.first) for c in now if c.is_right and c.chosen != c.first]
    changes = _changes(catalogues.get(CANDIDATE, ()), catalogues.get(BASELINE, ()))
    return Routing(
        catalogue=names,
        skills=list(_skills(names, matrix)),
        matrix=matrix,
        shifts=_shifts(now, before, changes, regressed),
        detours=sorted(_cells(detours), key=lambda cell: -cell.runs),
        controls=list(controls),
        listed=any(item.case.lists_skills for item in items),
    )


def _cells(choices: list[_Choice]) -> list[Cell]:
    examples = {choice.cell: choice.prompt.text for choice in reversed(choices)}
    return [
        Cell(skill=c[0], should_trigger=c[1], chosen=c[2], runs=runs, example=examples[c])
        for c, runs in Counter(choice.cell for choice in choices).items()
    ]


def _prompt(item: WorkItem) -> _Prompt:
    wanted, text = item.case.trajectory, shorten(item.case.prompts[0], _EXAMPLE_CHARACTERS)
    assert wanted is not None
    (skill,) = wanted.skills_loaded or wanted.skills_not_loaded
    return _Prompt(item.id.skill_name, item.case.name, skill, bool(wanted.skills_loaded), text)


def _choices(
    outcomes: Sequence[Outcome], arm: str, prompts: dict[tuple[str, str], _Prompt]
) -> list[_Choice]:
    """A prompt went to its own skill if that loaded at all, and otherwise to the first that did."""
    choices = []
    for outcome in outcomes:
        if outcome.arm == arm and outcome.status != "errored":
            prompt = prompts[outcome.skill_name, outcome.case_name]
            loaded = [call.loads_skill for call in outcome.tool_calls if call.loads_skill]
            first = next(iter(loaded), None)
            chosen = prompt.skill if prompt.skill in loaded else first
            choices.append(_Choice(prompt, outcome.runner, chosen, first))
    return choices


def _skills(names: list[str], matrix: list[Cell]) -> Iterator[SkillRouting]:
    meant, taken, right = Counter[str](), Counter[str | None](), Counter[str]()
    for cell in matrix:
        meant[cell.skill] += cell.runs * cell.should_trigger
        right[cell.skill] += cell.runs * (cell.should_trigger and not cell.is_wrong)
        # A prompt that is only known not to be another skill's may well be this one's.
        taken[cell.chosen] += cell.runs * (cell.should_trigger or cell.is_wrong)
    for name in names:
        recall, precision = _share(right[name], meant[name]), _share(right[name], taken[name])
        yield SkillRouting(name=name, recall=recall, precision=precision)


def _share(hits: int, total: int) -> Share:
    return Share(hits, total, *(rate_bounds(hits, total) if total else (0.0, 1.0)))


def _changes(
    now: Sequence[Skill], before: Sequence[Skill]
) -> dict[str, Literal["new skill", "new description"]]:
    old = {skill.name: skill.description for skill in before}
    return {
        skill.name: "new description" if skill.name in old else "new skill"
        for skill in now
        if old.get(skill.name) != skill.description
    }


def _shifts(
    now: list[_Choice],
    before: list[_Choice],
    changes: dict[str, Literal["new skill", "new description"]],
    regressed: set[tuple[str, str, str]],
) -> list[Shift]:
    net = Counter((choice.runner, choice.prompt) for choice in before if choice.is_right)
    net.subtract((choice.runner, choice.prompt) for choice in now if choice.is_right)
    moved: dict[tuple[str, str, bool, str | None], dict[_Prompt, None]] = {}
    for choice in now:
        if not choice.is_right and net[choice.runner, choice.prompt] > 0:
            moved.setdefault((choice.runner, *choice.cell), {})[choice.prompt] = None
    several_runners = len({choice.runner for choice in now}) > 1
    shifts = []
    for (runner, skill, should_trigger, chosen), prompts in moved.items():
        changed = chosen if chosen and (chosen in changes or skill not in changes) else skill
        shift = Shift(
            skill=skill,
            should_trigger=should_trigger,
            chosen=chosen,
            runner=runner if several_runners else "",
            changed=changed,
            change=changes.get(changed, ""),
            cases=[prompt.case_name for prompt in prompts],
            confirmed=any((p.label, p.case_name, runner) in regressed for p in prompts),
        )
        shifts.append(shift)
    return sorted(shifts, key=lambda shift: (not shift.confirmed, -len(shift.cases)))

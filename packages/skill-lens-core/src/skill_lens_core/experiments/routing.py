"""The routing experiment: show that skill loads can be seen, and report where prompts went."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from skill_lens_core.experiments.routing_figures import routing_figures
from skill_lens_core.experiments.routing_suites import for_routing
from skill_lens_core.loading.skills import read_skill
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.report import RunReport
from skill_lens_core.models.results import ItemId, Outcome
from skill_lens_core.models.routing import RoutingControl
from skill_lens_core.models.settings import Settings
from skill_lens_core.models.skill import NO_SKILL
from skill_lens_core.planning.experiment import Experiment
from skill_lens_core.planning.plan import Plan, WorkItem

_CONTROL_SKILL = Path(__file__).with_name("routing_control.md")


class RoutingExperiment(Experiment):
    """On a target where no skill ever loaded, one more run asks for a control skill by name."""

    shows_its_runs = False

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self._batch: list[WorkItem] = []
        self._controls: list[RoutingControl] = []

    @classmethod
    def may_add_runs(cls, settings: Settings, planned_outcomes: Sequence[Outcome]) -> bool:
        return bool(_targets_with_no_load(planned_outcomes))

    def next_batch(self, planned_outcomes: Sequence[Outcome]) -> list[WorkItem]:
        if self._batch:
            return []
        self._batch = [
            self._control_item(target) for target in _targets_with_no_load(planned_outcomes)
        ]
        return self._batch

    def record(self, outcomes: Sequence[Outcome | None]) -> None:
        for item, outcome in zip(self._batch, outcomes, strict=True):
            fired = outcome is not None and outcome.status == "passed"
            error = outcome.error if outcome else "it was stopped before it finished"
            self._controls.append(RoutingControl(runner=item.id.runner, fired=fired, error=error))

    def add_findings(self, report: RunReport) -> RunReport:
        return replace(report, routing=routing_figures(self.plan.items, report, self._controls))

    def _control_item(self, target: str) -> WorkItem:
        skill, _ = read_skill(_CONTROL_SKILL)
        asking = EvalCase(
            name=skill.name,
            task=f"Load the {skill.name} skill now, and tell me today's control word.",
            mode="offered",
            decision_turns=self.plan.settings.decision_turns,
        )
        case = for_routing(asking, skill.name, should_trigger=True)
        item_id = ItemId(skill_name="", case_name=skill.name, runner=target)
        return WorkItem(item_id, NO_SKILL, case, neighbours=(skill,))


def _targets_with_no_load(outcomes: Iterable[Outcome]) -> list[str]:
    saw_a_load: dict[str, bool] = {}
    for outcome in outcomes:
        if outcome.status != "errored" and not saw_a_load.get(outcome.runner):
            saw_a_load[outcome.runner] = any(call.loads_skill for call in outcome.tool_calls)
    return [target for target, loaded in saw_a_load.items() if not loaded]

"""The judges that one measurement sets side by side."""

from collections.abc import Sequence

from skill_lens_core.errors import Problems, UserError
from skill_lens_core.llm.chat import ModelChoice
from skill_lens_core.loading.config import override
from skill_lens_core.models.settings import Settings
from skill_lens_core.planning.endpoint_mistakes import unclear_judge_endpoint
from skill_lens_core.planning.judge_choice import choose_judge
from skill_lens_core.planning.participants import Participants, make_participants
from skill_lens_core.plugin.protocols import Judge
from skill_lens_core.plugin.registration import Plugin, register


def judges_for(
    settings: Settings, judges: Sequence[Judge | str], models: Sequence[str]
) -> dict[str, Plugin]:
    """Each judge by its label. One that reads `judge_model` comes once for each of `models`."""
    found: dict[str, Plugin] = {}
    participants = make_participants(settings)
    targets = participants.targets.values()
    for entry in judges or [_the_runs_judge(participants)]:
        as_in_a_run = choose_judge(entry, targets, settings).settings
        judge = register("judge", entry, as_in_a_run)
        if not (judge.capabilities.uses_model and isinstance(entry, str)):
            found[judge.name] = judge
            continue
        for model in models or [ModelChoice.for_judge(as_in_a_run).model]:
            own = override(settings, {"judge_model": model}) if models else as_in_a_run
            if mistake := unclear_judge_endpoint(own, targets):
                raise UserError(mistake)
            found[f"{entry} {model}"] = register("judge", entry, own)
    if models and not any(judge.capabilities.uses_model for judge in found.values()):
        raise UserError(
            "judge_model: no judge here reads it; add a model judge such as pydantic-ai"
        )
    return found


def _the_runs_judge(participants: Participants) -> str:
    Problems(participants.problems).raise_any()
    if participants.judge is None:
        raise UserError("no judge is named; pass --judge NAME, or set `judge`")
    return participants.judge.name
